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

from textgraph_tui.corpus.tokens import Indices
from textgraph_tui.models.dropout import Dropping


class Neighborhoods:
    """Some documents' rows of Â, dense over just the words that they have."""

    def __init__(self, edges: csr_array, loops: NDArray[np.float32], device: torch.device) -> None:
        self.words, columns = np.unique(edges.indices, return_inverse=True)
        narrow = csr_array((edges.data, columns, edges.indptr), (len(loops), len(self.words)))
        self.edges = torch.from_numpy(narrow.toarray()).to(device)
        self.loops = torch.from_numpy(loops).to(device)


class Bank:
    """Every document's vector as last computed, with the part of Â that joins words to them."""

    def __init__(self, edges: csr_array, loops: NDArray[np.float32], word_links: Indices) -> None:
        """`word_links` counts each word's edges to words, its loop included."""
        self.edges, self.loops, self.by_word = edges, loops, edges.T.tocsr()
        self.word_links = word_links
        self.vectors = torch.empty(0)

    @classmethod
    def of(cls, adjacency: csr_array, documents: int) -> Self:
        edges = adjacency[:documents, documents:]
        to_documents = np.bincount(edges.indices, minlength=edges.shape[1])
        links = np.diff(adjacency.indptr)[documents:] - to_documents
        return cls(edges, adjacency.diagonal()[:documents, None], links)

    def fill(self, vectors: Tensor) -> None:
        self.vectors = vectors

    def write(self, nodes: Indices, vectors: Tensor, around: Neighborhoods) -> None:
        self.vectors[nodes] = vectors.detach()

    def around(self, nodes: Indices) -> Neighborhoods:
        return Neighborhoods(self.edges[nodes], self.loops[nodes], self.vectors.device)


class GraphLayers(Dropping):
    """Two layers, parted where a trained model can be frozen: at the words' messages."""

    bank_kind: type[Bank] = Bank

    def __init__(self, settings: Any, width: int, classes: int) -> None:
        super().__init__(settings)

    def all_messages(self, bank: Any) -> Tensor:
        """What each word sends in the second layer: words by classes."""
        raise NotImplementedError

    def messages(self, bank: Any, nodes: Indices, vectors: Tensor, around: Neighborhoods) -> Tensor:
        """The same for these documents' words, with `vectors` for their rows of the bank."""
        raise NotImplementedError

    def forward(self, vectors: Tensor, around: Neighborhoods, messages: Tensor) -> Tensor:
        """The documents' logits."""
        raise NotImplementedError

    def step(self, bank: Bank, nodes: Indices, vectors: Tensor) -> Tensor:
        """These documents' logits, with gradients for their new vectors, which the bank keeps."""
        around = bank.around(nodes)
        logits: Tensor = self(vectors, around, self.messages(bank, nodes, vectors, around))
        bank.write(nodes, vectors, around)
        return logits
