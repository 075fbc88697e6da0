"""A frozen encoder's unit-length text embeddings, with or without the disk cache."""

import hashlib
from collections.abc import Sequence

import numpy as np

from textgraph_tui.events import Listener, silent
from textgraph_tui.nn.encoder.encoder import Encoder
from textgraph_tui.utils.arrays import Floats
from textgraph_tui.utils.cache import cached_by_text

_BATCH_SIZE = 512


def embed(encoder: Encoder, texts: Sequence[str]) -> Floats:
    """Texts by the encoder's width. Each row has unit length."""
    vectors = encoder.vectors(encoder.pieces(texts))
    return np.asarray((vectors / vectors.norm(dim=1, keepdim=True)).cpu().numpy())


class CachedEmbeddings:
    """`embed`, which runs the encoder only on texts that it has never embedded on this machine."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self.name = f"embeddings-{_fingerprint(encoder)}"

    def __call__(self, texts: Sequence[str], report: Listener = silent) -> Floats:
        rows = cached_by_text(
            self.name,
            texts,
            lambda batch: [row.tobytes() for row in embed(self._encoder, batch).astype("<f4")],
            batch_size=_BATCH_SIZE,
            task="Encoding every document",
            report=report,
        )
        joined = np.frombuffer(bytearray().join(rows), "<f4")
        return joined.reshape(len(texts), self._encoder.width)


def _fingerprint(encoder: Encoder) -> str:
    """A hash of the weights, the tokeniser and the settings. A folder's name would not do."""
    arrays, digest = encoder.to_arrays(), hashlib.sha256()
    for name in sorted(arrays):
        digest.update(np.ascontiguousarray(arrays[name]).data)
    return digest.hexdigest()[:32]
