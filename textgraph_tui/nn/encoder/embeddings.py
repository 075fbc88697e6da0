"""A frozen encoder: from texts to unit rows. Importing this module does not import torch."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.events import Listener, silent
from textgraph_tui.stages import Context, EncoderDetails
from textgraph_tui.utils.arrays import Arrays, Floats
from textgraph_tui.utils.cache import cached_by_text

if TYPE_CHECKING:
    from textgraph_tui.nn.encoder.encoder import Encoder

_BATCH_SIZE = 512


class FrozenEncoder:
    """An encoder that is never trained. Call it with texts for their embeddings.

    A long text's embedding is the mean of its windows'.
    """

    def __init__(self, encoder: "Encoder", threads: int, cache: str | None = None) -> None:
        self._encoder, self._threads, self._cache = encoder, threads, cache
        self.width: int = encoder.width
        self.details: EncoderDetails = encoder.details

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
        """The inverse of `to_arrays`. It needs no download, and caches nothing."""
        from textgraph_tui.nn.encoder.encoder import Encoder
        from textgraph_tui.nn.gradient import start_torch

        start_torch(context)
        return cls(Encoder.restore(state).to(context.device), context.threads)

    def to_arrays(self) -> Arrays:
        return self._encoder.to_arrays()

    def __call__(self, texts: Sequence[str], report: Listener = silent) -> Floats:
        """Texts by `width`. A row has unit length, or is zero if a static encoder read nothing."""
        if self._cache is None:
            return self._embed(texts)
        rows = cached_by_text(
            self._cache,
            texts,
            lambda batch: [row.tobytes() for row in self._embed(batch).astype("<f4")],
            batch_size=_BATCH_SIZE,
            task="Encoding every document",
            report=report,
        )
        return np.frombuffer(bytearray().join(rows), "<f4").reshape(len(texts), self.width)

    def _embed(self, texts: Sequence[str]) -> Floats:
        by_text = self._encoder.subwords.windows(texts, self._threads)
        windows = [window for each in by_text for window in each]
        lengths = np.array([max(1, len(each)) for each in windows], np.float32)[:, None]
        starts = np.cumsum([0, *map(len, by_text)])[:-1]
        sums = np.add.reduceat(lengths * self._encoder.embed(windows), starts)
        norms = np.linalg.norm(sums, axis=1, keepdims=True)
        return np.asarray(sums / np.where(norms > 0, norms, 1))


def _fingerprint(arrays: Arrays) -> str:
    """A hash of the weights, the tokeniser and the settings. A folder's name would not do."""
    digest = hashlib.sha256()
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:32]
