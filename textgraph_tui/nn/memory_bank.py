"""The memory bank, and the two graph layers that read it.

Documents have an encoder's vectors and words have zeros. After one layer a word holds what its
documents sent, and a document holds only its own vector. So a document's logits need its own vector
and its words' hidden rows, and edges between words carry nothing: they count only in the degrees.
"""

from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from textgraph_tui.nn.dropout import Dropping
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Indices


class Neighborhoods:
    """Some documents' rows of Â, dense over just the words that they have."""

    def __init__(
        self, nodes: Indices, edges: csr_array, loops: NDArray[np.float32], upload: Upload
    ) -> None:
        words, columns = np.unique(edges.indices, return_inverse=True)
        narrow = csr_array((edges.data, columns, edges.indptr), (len(loops), len(words)))
        self.nodes, self.words = upload(nodes), upload(words.astype(np.int64))
        self.edges, self.loops = upload(narrow.toarray()), upload(loops)


class MemoryBank:
    """Every document's vector as last computed, with the part of Â that joins words to them."""

    def __init__(
        self, edges: csr_array, loops: NDArray[np.float32], word_links: Indices, device: str
    ) -> None:
        """`word_links` counts each word's edges to words, its loop included."""
        self.edges, self.loops, self.by_word = edges, loops, edges.T.tocsr()
        self.to_words = SparseOperator(self.by_word, device)
        self.word_links = Upload(device)(word_links[:, None].astype(np.float32))
        self.vectors = torch.empty(0)

    @classmethod
    def of(cls, adjacency: csr_array, documents: int, device: str) -> Self:
        edges = adjacency[:documents, documents:]
        to_documents = np.bincount(edges.indices, minlength=edges.shape[1])
        links = np.diff(adjacency.indptr)[documents:] - to_documents
        return cls(edges, adjacency.diagonal()[:documents, None], links, device)

    def fill(self, vectors: Tensor) -> None:
        self.vectors = vectors

    def write(self, vectors: Tensor, around: Neighborhoods) -> None:
        self.vectors[around.nodes] = vectors.detach()

    def around(self, nodes: Indices, upload: Upload) -> Neighborhoods:
        return Neighborhoods(nodes, self.edges[nodes], self.loops[nodes], upload)


class GraphLayers(Dropping):
    """Two layers, parted where a trained model can be frozen: at the words' messages."""

    bank_kind: type[MemoryBank] = MemoryBank

    def __init__(self, settings: Any, width: int, classes: int) -> None:
        super().__init__(settings)

    def all_messages(self, bank: Any) -> Tensor:
        """What each word sends in the second layer: words by classes."""
        raise NotImplementedError

    def messages(self, bank: Any, vectors: Tensor, around: Neighborhoods) -> Tensor:
        """The same for these documents' words, with `vectors` for their rows of the bank."""
        raise NotImplementedError

    def forward(self, vectors: Tensor, around: Neighborhoods, messages: Tensor) -> Tensor:
        """The documents' logits."""
        raise NotImplementedError

    def step(self, bank: MemoryBank, vectors: Tensor, around: Neighborhoods) -> Tensor:
        """These documents' logits, with gradients for their new vectors, which the bank keeps."""
        logits: Tensor = self(vectors, around, self.messages(bank, vectors, around))
        bank.write(vectors, around)
        return logits
