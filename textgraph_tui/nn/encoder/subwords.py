"""From texts to an encoder's subword ids, in windows and in batches. It needs no torch."""

import json
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from textgraph_tui.errors import InputError
from textgraph_tui.utils.arrays import Arrays, text_of_array

Pieces = NDArray[np.int64]  # the subword ids of one text, or of one window of it

# Tokenising a long text only to leave most of it unread is slow, and no piece is near this long.
_CHARACTERS_A_PIECE = 50
_TEXTS_A_TASK = 256


class PassSize(NamedTuple):
    """The most subwords in one pass through a network, and the most of them that are padding."""

    pieces: int
    padding: int


# A CPU is fastest while a pass fits in its cache, and one more pass costs about as much as this
# padding. A GPU idles unless a pass is large.
PASS_SIZES = {"cpu": PassSize(512, 16), "cuda": PassSize(16_384, 16_384)}


class Subwords:
    """An encoder's tokeniser, with its prefix.

    Args:
        definition: The tokeniser's JSON. The length that it truncates to is that of a window.
        prefix: Begins every window.
        budget: The most subwords that are read of a text. Default: one window.
    """

    def __init__(self, definition: str, prefix: str = "", budget: int | None = None) -> None:
        self.definition, self.prefix, self.budget = definition, prefix, budget
        self.tokenizer = tokenizer = Tokenizer.from_str(definition)
        self.window: int = (tokenizer.truncation or {})["max_length"]
        self._most_windows = max(1, (budget or 0) // self.window)
        tokenizer.no_truncation()
        # Each window repeats the prefix, and the special tokens at either end.
        is_special = [each is None for each in tokenizer.encode("a").sequence_ids]
        leading = is_special.index(False) if False in is_special else 0
        prefixed = tokenizer.encode(_well_formed(prefix.rstrip()), add_special_tokens=False)
        self._head, self._tail = leading + len(prefixed), sum(is_special) - leading
        if self._head + self._tail >= self.window:
            raise InputError(
                f"The prefix fills all {self.window} subwords that are read at once. "
                "Give a shorter prefix, or a higher max_tokens."
            )

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        """Those of a stored encoder."""
        options = json.loads(text_of_array(state["options"]))
        definition = text_of_array(state["tokenizer"])
        return cls(definition, options.get("prefix", ""), options.get("budget"))

    @property
    def prefix_length(self) -> int:
        """The positions that sentence-transformers leaves out, to pool without the prefix."""
        if not self.prefix:
            return 0
        encoding = self.tokenizer.encode(_well_formed(self.prefix))
        return len(encoding) - sum(encoding.special_tokens_mask[-1:])

    def windows(self, texts: Sequence[str], threads: int) -> list[list[Pieces]]:
        """Each text's windows.

        The tokeniser's own pool is sized once, by the environment, for the whole process. A batch
        of one text is not handed to that pool, and unlike `encode` it releases the GIL.
        """

        def tokenize(start: int) -> list[list[Pieces]]:
            return [self._windows(each) for each in texts[start : start + _TEXTS_A_TASK]]

        with ThreadPoolExecutor(threads) as pool:
            chunks = pool.map(tokenize, range(0, len(texts), _TEXTS_A_TASK))
            return [each for chunk in chunks for each in chunk]

    def _windows(self, text: str) -> list[Pieces]:
        if len(text) > (reach := _CHARACTERS_A_PIECE * self.window) * self._most_windows:
            text = " ".join(text[part] for part in _spread(len(text), reach, self._most_windows))
        (encoding,) = self.tokenizer.encode_batch_fast([_well_formed(self.prefix + text)])
        ids = np.array(encoding.ids, np.int64)
        if len(ids) <= self.window:
            return [ids]
        head, body, tail = np.split(ids, [self._head, len(ids) - self._tail])
        parts = _spread(len(body), self.window - len(head) - len(tail), self._most_windows)
        return [np.concatenate([head, body[part], tail]) for part in parts]


def _spread(length: int, size: int, most: int) -> list[slice]:
    """At most `most` slices of up to `size`: even shares of the whole, or else evenly spaced."""
    if (count := -(-length // size)) <= most:
        return [slice(length * at // count, length * (at + 1) // count) for at in range(count)]
    starts = np.linspace(0, length - size, most).astype(int).tolist()
    return [slice(start, start + size) for start in starts]


def _well_formed(text: str) -> str:
    """Replace any half of a surrogate pair, which the tokeniser would refuse."""
    return text.encode(errors="replace").decode()


def longest_first(texts: Sequence[Pieces]) -> tuple[list[Pieces], list[int]]:
    """The distinct texts by falling length, and the place of each given one among them."""
    distinct = sorted({each.tobytes(): each for each in texts}.values(), key=len, reverse=True)
    places = {each.tobytes(): place for place, each in enumerate(distinct)}
    return distinct, [places[each.tobytes()] for each in texts]


def passes(texts: Sequence[Pieces], size: PassSize) -> Iterator[slice]:
    """Cut texts of falling length into the batches of one pass each."""
    start, padding = 0, 0
    for at, text in enumerate(texts):
        longest = max(1, len(texts[start]))
        padding += longest - len(text)
        if at > start and ((at + 1 - start) * longest > size.pieces or padding > size.padding):
            yield slice(start, at)
            start, padding = at, 0
    if texts:
        yield slice(start, len(texts))


def padded(texts: Sequence[Pieces], pad_id: int, length: int = 0) -> tuple[Pieces, Pieces]:
    """The ids and their mask, padded on the right to the longest text or to `length`."""
    lengths = np.array(list(map(len, texts)))
    mask = np.arange(max(1, length, lengths.max())) < lengths[:, None]
    ids = np.full(mask.shape, pad_id, np.int64)
    ids[mask] = np.concatenate(texts)
    mask[:, 0] = True  # for a tokeniser that gives an empty text no piece
    return ids, mask.astype(np.int64)
