"""A frozen encoder: from texts to unit rows. Importing this module does not import torch."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, Progress, silent
from textgraph_tui.stages import Context, EncoderDetails
from textgraph_tui.utils.arrays import Arrays, Floats, prefixed, under
from textgraph_tui.utils.cache import cached_arrays, cached_by_text

if TYPE_CHECKING:
    from textgraph_tui.nn.encoder.encoder import Encoder
    from textgraph_tui.nn.encoder.exported import ExportedEncoder

_BATCH_SIZE = 512
# A model's state has its encoders' arrays under this prefix, or under longer ones.
_PREFIX = "encoder."


class FrozenEncoder:
    """An encoder that is never trained. Call it with texts for their embeddings.

    A long text's embedding is the mean of its windows'.
    """

    def __init__(
        self, encoder: "Encoder | ExportedEncoder", threads: int, cache: str | None = None
    ) -> None:
        self._encoder, self._threads, self._cache = encoder, threads, cache
        self.width: int = encoder.width
        self.details: EncoderDetails = encoder.details
        self.tokenizer = encoder.subwords.tokenizer

    @classmethod
    def pretrained(cls, name: str, settings: GraphLinearSettings, context: Context) -> Self:
        """Load an encoder by its name or folder. Its embeddings are cached on disk."""
        from textgraph_tui.nn.encoder.encoder import Encoder
        from textgraph_tui.nn.gradient import start_torch

        start_torch(context)
        encoder = Encoder.pretrained(
            name, settings.max_tokens, settings.pooling, settings.prefix, in_windows=True
        )
        cache = f"embeddings-{_fingerprint(encoder.to_arrays())}"
        return cls(encoder.to(context.device), context.threads, cache)

    @classmethod
    def restore(cls, state: Arrays, context: Context) -> Self:
        """From `to_arrays` or `exported_encoders`. It needs no download, and caches nothing."""
        if "graph" in state:
            from textgraph_tui.nn.encoder.exported import ExportedEncoder

            return cls(ExportedEncoder(state, context.threads), context.threads)

        from textgraph_tui.nn.encoder.encoder import Encoder
        from textgraph_tui.nn.gradient import start_torch

        start_torch(context)
        return cls(Encoder.restore(state).to(context.device), context.threads)

    def to_arrays(self) -> Arrays:
        return self._encoder.to_arrays()

    def __call__(self, texts: Sequence[str], report: Listener = silent) -> Floats:
        """Texts by `width`. A row has unit length, or is zero if a static encoder read nothing."""
        if self._cache is None:
            return self.embed(texts)
        rows = cached_by_text(
            self._cache,
            texts,
            lambda batch: [row.tobytes() for row in self.embed(batch).astype("<f4")],
            batch_size=_BATCH_SIZE,
            task="Encoding every document",
            report=report,
        )
        return np.frombuffer(bytearray().join(rows), "<f4").reshape(len(texts), self.width)

    def embed(self, texts: Sequence[str]) -> Floats:
        """The embeddings, computed afresh."""
        by_text = self._encoder.subwords.windows(texts, self._threads)
        windows = [window for each in by_text for window in each]
        lengths = np.array([max(1, len(each)) for each in windows], np.float32)[:, None]
        starts = np.cumsum([0, *map(len, by_text)])[:-1]
        sums = np.add.reduceat(lengths * self._encoder.embed(windows), starts)
        norms = np.linalg.norm(sums, axis=1, keepdims=True)
        return np.asarray(sums / np.where(norms > 0, norms, 1))


def has_torch_encoder(weights: Arrays) -> bool:
    """Whether a model's state has an encoder that was not exported."""
    return any(name.startswith(_PREFIX) and name.endswith(".config") for name in weights)


def exported_encoders(weights: Arrays, quantize: bool, threads: int, report: Listener) -> Arrays:
    """The arrays of a model's frozen encoders, with each as an ONNX graph if it can be one.

    Raises:
        InputError: One that is to be quantised cannot be exported.
    """
    found: Arrays = {}
    for name in weights:
        if name.startswith(_PREFIX) and name.endswith(".tokenizer"):
            prefix = name.removesuffix(".tokenizer")
            found |= prefixed(prefix, _exported(under(prefix, weights), quantize, threads, report))
    return found


def with_encoders(weights: Arrays, encoders: Arrays) -> Arrays:
    """A model's state, with those of `exported_encoders` in place of its own."""
    places = tuple(
        name.removesuffix("tokenizer") for name in encoders if name.endswith("tokenizer")
    )
    return {name: each for name, each in weights.items() if not name.startswith(places)} | encoders


def _exported(state: Arrays, quantize: bool, threads: int, report: Listener) -> Arrays:
    report(Progress("Exporting the encoder"))
    from textgraph_tui.nn.encoder.exported import onnxruntime
    from textgraph_tui.nn.encoder.onnx_export import NotExportableError, export

    try:
        inputs = _fingerprint(state), str(quantize), onnxruntime.__version__
        return cached_arrays("onnx", inputs, lambda: export(state, quantize, threads))
    except NotExportableError as error:
        failure = f"The encoder cannot be exported to ONNX ({error})"
        if quantize:
            raise InputError(f"{failure}. Leave out --quantize-encoder.") from error
        report(Notice(f"{failure}, so this file needs torch."))
        return state


def _fingerprint(arrays: Arrays) -> str:
    """A hash of the weights, the tokeniser and the settings. A folder's name would not do."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:32]
