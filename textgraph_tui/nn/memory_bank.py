"""BertGCN's memory bank of document vectors, and the two graph layers that read it.

Documents have an encoder's vectors as features, and words have zeros. After one layer a word holds
its documents' messages, and a document holds only its own. So a document's logits need its own
vector and its words' hidden rows, and word-word edges count only in the degrees.
"""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from textgraph_tui.nn.dropout import Dropout
from textgraph_tui.nn.fold_in import DocumentRows
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Indices


class Neighborhoods:
    """A minibatch's rows of Â on the device, dense over just the words that it has."""

    def __init__(self, rows: DocumentRows, upload: Upload) -> None:
        edges = rows.edges
        words, columns = np.unique(edges.indices, return_inverse=True)
        narrow = csr_array((edges.data, columns, edges.indptr), (len(rows.nodes), len(words)))
        self.nodes, self.words = upload(rows.nodes), upload(words.astype(np.int64))
        self.edges, self.loops = upload(narrow.toarray()), upload(rows.loops)


class MemoryBank:
    """Every document's last computed vector, with the document-word block of Â."""

    def __init__(self, rows: DocumentRows, word_links: Indices) -> None:
        """`word_links` counts each word's edges to words, its self-loop included."""
        self.rows, self.by_word = rows, rows.edges.T.tocsr()
        self.to_words = SparseOperator(self.by_word, rows.device).with_transpose()
        self.word_links = Upload(rows.device)(word_links[:, None].astype(np.float32))
        self.vectors = torch.empty(0)

    @classmethod
    def of(cls, adjacency: csr_array, documents: int, device: str) -> Self:
        """An empty bank for Â, whose first nodes are this many documents."""
        edges, loops = adjacency[:documents, documents:], adjacency.diagonal()[:documents, None]
        to_documents = np.bincount(edges.indices, minlength=edges.shape[1])
        links = np.diff(adjacency.indptr)[documents:] - to_documents
        return cls(DocumentRows(edges, loops, np.arange(documents), device), links)

    def fill(self, vectors: Tensor) -> None:
        """Replace every document's vector."""
        self.vectors = vectors

    def write(self, vectors: Tensor, around: Neighborhoods) -> None:
        """Replace a minibatch's vectors."""
        self.vectors[around.nodes] = vectors.detach()

    def around(self, nodes: Indices, upload: Upload) -> Neighborhoods:
        return Neighborhoods(self.rows.select(nodes), upload)


class GraphLayers(nn.Module, ABC):
    """Two graph layers. `forward` is the paper's form, and the rest compute only what is needed.

    They are split at the words' second-layer messages, which is where a trained model is frozen.
    """

    bank_class: type[MemoryBank] = MemoryBank

    def __init__(self, settings: Any, width: int, classes: int) -> None:
        super().__init__()
        self.dropout = Dropout(settings.dropout)

    @abstractmethod
    def forward(self, adjacency: Any, features: Tensor) -> Tensor:
        """Every node's logits, from Â and the features: the bank, then zeros for the words."""

    @property
    @abstractmethod
    def output_bias(self) -> Tensor: ...

    @abstractmethod
    def all_messages(self, bank: Any) -> Tensor:
        """Each word's message in the second layer: words by classes."""

    @abstractmethod
    def messages(self, bank: Any, vectors: Tensor, around: Neighborhoods) -> Tensor:
        """The same for a minibatch's words, with `vectors` in place of its rows of the bank."""

    @abstractmethod
    def document_logits(self, vectors: Tensor, around: Neighborhoods, messages: Tensor) -> Tensor:
        """A minibatch's logits, from its vectors and its words' messages."""

    def step(self, bank: MemoryBank, vectors: Tensor, around: Neighborhoods) -> Tensor:
        """A minibatch's logits, differentiable in its new vectors, which the bank then keeps."""
        logits = self.document_logits(vectors, around, self.messages(bank, vectors, around))
        bank.write(vectors, around)
        return logits
