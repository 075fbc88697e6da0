"""A Hugging Face encoder and its tokeniser: from texts to a vector each."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from textgraph_tui.config.hyperparameters import OWN_POOLING, spaced_prefix
from textgraph_tui.errors import InputError
from textgraph_tui.nn.encoder.hub import (
    Snapshot,
    download_encoder,
    empty_encoder,
    explaining_faults,
)
from textgraph_tui.nn.encoder.sentence_vectors import (
    PoolingConfig,
    pool,
    prefix_by_name,
    read_pooling,
    read_prompt,
)
from textgraph_tui.nn.gradient import has_bfloat16, load_module, module_arrays
from textgraph_tui.nn.network import rounded_up
from textgraph_tui.nn.upload import Upload
from textgraph_tui.stages import EncoderDetails
from textgraph_tui.utils.arrays import Arrays, array_of_text, prefixed, text_of_array, under

Pieces = NDArray[np.int64]  # one text's subword ids

# A CPU is fastest while a pass fits in its cache, and a GPU idles unless a pass is large.
_PIECES_AT_ONCE = {"cpu": 2048, "cuda": 16_384}
# Tokenising a long text only to cut it short is slow, and no piece is near this long.
_CHARACTERS_A_PIECE = 50
_TEXTS_A_TASK = 256

# The model types whose only mask is that of the padding.
FULL_ATTENTION = ("bert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta")


class PaddedBatch(NamedTuple):
    """A batch of subword ids with its mask, each of shape (texts, positions)."""

    ids: Tensor
    mask: Tensor  # 1 for text, 0 for padding


class Encoder(nn.Module):
    bfloat16_inference = False

    def __init__(
        self,
        network: Any,
        tokenizer: Tokenizer,
        pooling: PoolingConfig | str,
        prefix: str = "",
        revision: str | None = None,
    ) -> None:
        super().__init__()
        pooling = PoolingConfig([pooling]) if isinstance(pooling, str) else pooling
        self.network, self._tokenizer, self._pooling = network, tokenizer, pooling
        self.details = EncoderDetails(revision, "+".join(pooling.modes), prefix)
        self.width: int = network.config.hidden_size * len(pooling.modes)
        self._most_pieces: int = (tokenizer.truncation or {})["max_length"]
        self._skipped = 0
        if prefix:
            encoding = tokenizer.encode(_well_formed(prefix))
            if len(encoding) >= self._most_pieces:
                raise InputError(
                    f"The prefix fills all {self._most_pieces} subwords that are read of a text. "
                    "Give a shorter prefix, or a higher max_tokens."
                )
            if not pooling.include_prefix:
                self._skipped = len(encoding) - sum(encoding.special_tokens_mask[-1:])

    @classmethod
    def pretrained(
        cls, name: str, max_tokens: int, pooling: str = OWN_POOLING, prefix: str | None = None
    ) -> Self:
        """Load an encoder from a folder, NAME or NAME@REVISION.

        Pooling and prefix default to the model's own.
        """
        assumed: dict[str, str] = {}
        config = PoolingConfig([pooling])
        with explaining_faults(name):
            snapshot = Snapshot.resolve(name)
            network, tokenizer = download_encoder(snapshot.name, max_tokens, snapshot.revision)
            if pooling == OWN_POOLING:
                try:
                    config = read_pooling(snapshot)
                except LocalEntryNotFoundError:
                    config, assumed["pooling"] = PoolingConfig(["mean"]), "mean"
            if prefix is None:
                try:
                    prefix = read_prompt(snapshot) or prefix_by_name(snapshot.name)
                except LocalEntryNotFoundError:
                    prefix = assumed["prefix"] = prefix_by_name(snapshot.name)
            else:
                prefix = spaced_prefix(prefix)
            encoder = cls(network, tokenizer, config, prefix, snapshot.revision)
        encoder.details = replace(encoder.details, assumed=assumed)
        return encoder

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        """The inverse of `to_arrays`. It needs no download."""
        network = empty_encoder(json.loads(text_of_array(state["config"])))
        tokenizer = Tokenizer.from_str(text_of_array(state["tokenizer"]))
        options = json.loads(text_of_array(state["options"]))
        encoder = cls(network, tokenizer, PoolingConfig(**options.pop("pooling")), **options)
        encoder.load_weights(state)
        return encoder

    def to_arrays(self) -> Arrays:
        options = {
            "pooling": asdict(self._pooling),
            "prefix": self.details.prefix,
            "revision": self.details.revision,
        }
        config = json.loads(self.network.config.to_json_string(use_diff=False))
        texts = {
            "config": json.dumps(config | {"_name_or_path": ""}),  # which may be a private path
            "tokenizer": self._tokenizer.to_str(),
            "options": json.dumps(options),
        }
        weights = prefixed("weights", module_arrays(self.network))
        return weights | {k: array_of_text(v) for k, v in texts.items()}

    def load_weights(self, state: Arrays) -> None:
        load_module(self.network, under("weights", state))

    def pieces(self, texts: Sequence[str]) -> list[Pieces]:
        """Each text's subword ids, tokenised on as many threads as torch has.

        The tokeniser's own pool is sized once, by the environment, for the whole process. A batch
        of one text is not handed to that pool, and unlike `encode` it releases the GIL.
        """
        longest, prefix = _CHARACTERS_A_PIECE * self._most_pieces, self.details.prefix

        def tokenize(start: int) -> list[Pieces]:
            end = start + _TEXTS_A_TASK
            cut = (_well_formed(prefix + each[:longest]) for each in texts[start:end])
            return [
                np.array(self._tokenizer.encode_batch_fast([each])[0].ids, np.int64) for each in cut
            ]

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:
            chunks = threads.map(tokenize, range(0, len(texts), _TEXTS_A_TASK))
            return [each for chunk in chunks for each in chunk]

    def collate(self, texts: Sequence[Pieces], upload: Upload) -> PaddedBatch:
        lengths = np.array(list(map(len, texts)))
        padded = min(rounded_up(max(1, int(lengths.max()))), self._most_pieces)
        mask = np.arange(padded) < lengths[:, None]
        ids = np.full(mask.shape, self.network.config.pad_token_id, np.int64)
        ids[mask] = np.concatenate(texts)
        mask[:, 0] = True  # for a tokeniser that gives an empty text no piece
        return PaddedBatch(upload(ids), upload(mask.astype(np.int64)))

    def forward(self, batch: PaddedBatch) -> Tensor:
        """Each text's pooled vector, of shape (texts, `width`)."""
        return pool(self._last_layer(batch), batch.mask, self._pooling.modes, self._skipped)

    def _last_layer(self, batch: PaddedBatch) -> Tensor:
        ids, mask = batch
        attention_mask = mask
        if mask.is_cuda and self.network.config.model_type in FULL_ATTENTION:
            # transformers reads a 2D mask back, to see if it is needed. It takes a 4D one as it is.
            attention_mask = mask[:, None, None].log()
        output = self.network(input_ids=ids, attention_mask=attention_mask)
        states: Tensor = output.last_hidden_state.float()
        return states

    @torch.no_grad()
    def vectors(
        self, texts: Sequence[Pieces], progress: Callable[[float], None] = lambda share: None
    ) -> Tensor:
        """Encode the texts without dropout, to shape (texts, `width`).

        Duplicates are encoded once.
        """
        self.eval()
        distinct = {each.tobytes(): each for each in texts}
        waiting = sorted(distinct.values(), key=len, reverse=True)
        rows = {each.tobytes(): row for row, each in enumerate(waiting)}
        found = torch.empty((len(waiting), self.width), device=self.network.device)
        for chunk, batch in self._batches(waiting):
            progress(chunk.start / len(waiting))
            with self._inference_precision():
                found[chunk] = self(batch)
        return found[[rows[each.tobytes()] for each in texts]]

    @torch.no_grad()
    def token_states(self, texts: Sequence[Pieces]) -> list[NDArray[np.float16]]:
        """Each text's last-layer states: its tokens by the encoder's width."""
        self.eval()
        order = sorted(range(len(texts)), key=lambda at: -len(texts[at]))
        states = {}
        for chunk, batch in self._batches([texts[at] for at in order]):
            with self._inference_precision():
                padded = self._last_layer(batch).half().cpu().numpy()
            for at, each in zip(order[chunk], padded, strict=True):
                states[at] = each[: len(texts[at])]
        return [states[at] for at in range(len(texts))]

    def _inference_precision(self) -> AbstractContextManager[None]:
        device = str(self.network.device)
        return mixed_precision(device) if self.bfloat16_inference else nullcontext()

    def _batches(self, longest_first: Sequence[Pieces]) -> Iterator[tuple[slice, PaddedBatch]]:
        start, pieces = 0, _PIECES_AT_ONCE[self.network.device.type]
        while start < len(longest_first):
            end = start + max(1, pieces // rounded_up(max(1, len(longest_first[start]))))
            with Upload(self.network.device) as upload:
                batch = self.collate(longest_first[start:end], upload)
            yield slice(start, end), batch
            start = end


def _well_formed(text: str) -> str:
    """Replace any half of a surrogate pair, which the tokeniser would refuse."""
    return text.encode(errors="replace").decode()


@contextmanager
def mixed_precision(device: str) -> Iterator[None]:
    """Autocast to bfloat16, where the device has it."""
    kind, enabled = torch.device(device).type, has_bfloat16(device)
    with torch.autocast(kind, torch.bfloat16, enabled), ExitStack() as stack:
        if enabled and kind == "cpu":
            # The fused attention is slow in bfloat16, above all its backward pass. The flag, which
            # is not only CUDA's, keeps the plain attention from upcasting to float32.
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
            allow = torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp
            stack.callback(allow, torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed())
            allow(True)
        elif enabled:
            # On recent GPUs torch would choose cuDNN, which plans anew for every shape of batch.
            stack.enter_context(sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]))
        yield
