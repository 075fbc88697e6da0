"""What can be told of an encoder's worth from the texts alone: their language, and its script."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 200, 300
# A short text is often taken for a kindred language, so even English ones fall short of all.
_MOSTLY = 2 / 3
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_SYLLABLE = regex.compile(r"[\p{Han}\p{Hangul}]")
_UNKNOWN_TOKENS = "[UNK]", "<unk>"


def are_english(texts: Sequence[str]) -> bool:
    """Whether most of the text is English, by langid.py (Lui and Baldwin 2012)."""
    import py3langid

    lengths = Counter[str]()
    for text in filter(None, _sample(texts)):
        lengths[py3langid.classify(text)[0]] += len(text)
    return lengths["en"] >= _MOSTLY * lengths.total()


def legible_share(tokenizer: "Tokenizer", texts: Sequence[str]) -> float:
    """The share of the letters that a tokeniser has subwords for.

    One that was not trained on a script has its letters as unknown, or spells them out one by one.
    """
    unknown = set(map(tokenizer.token_to_id, _UNKNOWN_TOKENS))
    legible = letters = 0
    for text in _sample(texts):
        encoding = tokenizer.encode(text, add_special_tokens=False)
        # A character may be cut into its bytes, or a Korean syllable into its letters.
        pieces_at = Counter(at for span in encoding.offsets for at in range(*span))
        for piece, (start, end) in zip(encoding.ids, encoding.offsets, strict=True):
            whole = "".join(text[at] for at in range(start, end) if pieces_at[at] == 1).strip()
            if piece not in unknown and (len(whole) > 1 or _SYLLABLE.match(whole)):
                legible += len(whole)
        letters += len(text.replace(" ", ""))
    return legible / letters if letters else 1.0


def _sample(texts: Sequence[str]) -> list[str]:
    """The opening words of evenly spaced texts, with no number or punctuation."""
    chosen = texts[:: 1 + len(texts) // _SAMPLED_TEXTS]
    return [" ".join(_WORD.findall(text[:_SAMPLED_CHARACTERS])) for text in chosen]
