"""Text-Level GNN: Huang et al. 2019, https://arxiv.org/abs/1910.02356.

    M_n = max_a e_an r_a                 over the words a within p tokens of n, and n itself
    r'_n = (1 - η_n) M_n + η_n r_n       z = dropout(ReLU(norm(Σ_n r'_n))) W + b

    r   the vocabulary by the vectors' width        η   one for each word
    e   one for each ordered pair of words; pairs seen under k times share one "public" weight

All three are trained, and shared by all texts. As in the authors' code, nodes are distinct words
and the ReLU comes before the last layer. The layer norm is ours: without it (`layer_norm=false`)
the logits grow with a text's length. So is the higher learning rate of r (`embedding_rate_factor`).
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import TextLevelSettings
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.document_graphs import DocumentGraphs, pair_counts
from textgraph_tui.models.base import Model
from textgraph_tui.nn.embedding import LazyEmbedding, Lookup
from textgraph_tui.nn.minibatch import MinibatchMixin
from textgraph_tui.nn.network import Network
from textgraph_tui.nn.pooling import max_aggregate, pooling_matrix
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.upload import Upload
from textgraph_tui.ops.matrices import ABSENT, find_keys, pair_keys, with_values
from textgraph_tui.stages import Task
from textgraph_tui.utils.arrays import Arrays, Floats

PUBLIC_EDGE = 0


class TextLevelBatch(NamedTuple):
    words: Lookup  # of the nodes
    pairs: Lookup  # of the edges
    adjacency: SparseOperator
    pooling: SparseOperator

    @classmethod
    def of(cls, graphs: DocumentGraphs, weights: Floats, upload: Upload) -> Self:
        """From graphs whose edge values are rows of a table of word pairs."""
        return cls(
            Lookup.of(graphs.nodes.ids, upload),
            Lookup.of(graphs.edges.data, upload),
            SparseOperator(with_values(graphs.edges, weights), upload),
            pooling_matrix(graphs.nodes, upload),
        )


class TextLevelNetwork(Network[DocumentGraphs, TextLevelBatch]):
    constants = ("pairs",)

    def __init__(self, settings: TextLevelSettings, classes: int, arrays: Arrays) -> None:
        super().__init__(settings, classes, arrays)
        self.vectors = LazyEmbedding(
            torch.tensor(arrays["vectors"]), settings.embedding_rate_factor
        )
        self.edge_weights = LazyEmbedding(torch.ones(1 + len(arrays["pairs"]), 1))
        self.own_shares = LazyEmbedding(torch.full((len(arrays["vectors"]), 1), 0.5))  # η
        norm = nn.LayerNorm if settings.layer_norm else nn.Identity
        self.norm = norm(arrays["vectors"].shape[1], elementwise_affine=False)
        self.output = nn.Linear(arrays["vectors"].shape[1], classes)

    def prepare(self, tokens: Tokens) -> DocumentGraphs:
        """Each document's graph. An edge's value is its row in the table of edge weights."""
        read = tokens.head(self.settings.max_tokens)
        graphs = DocumentGraphs.nearby(read, self.settings.reach).with_self_loops()
        indices = find_keys(self.fixed["pairs"], graphs.word_pairs())
        rows = np.where(indices == ABSENT, PUBLIC_EDGE, 1 + indices)
        return replace(graphs, edges=with_values(graphs.edges, rows))

    def collate(self, graphs: DocumentGraphs, upload: Upload) -> TextLevelBatch:
        return TextLevelBatch.of(graphs, np.ones(graphs.edges.nnz, np.float32), upload)

    def forward(self, batch: TextLevelBatch) -> Tensor:
        r, e = self.vectors(batch.words), self.edge_weights(batch.pairs).view(-1)
        messages = max_aggregate(batch.adjacency.weighted(e), r)
        r = torch.lerp(messages, r, self.own_shares(batch.words))
        logits: Tensor = self.output(self.dropout(torch.relu(self.norm(batch.pooling @ r))))
        return logits


class TextLevelGNN(MinibatchMixin, Model[TextLevelSettings]):
    network_class = TextLevelNetwork

    def initial_arrays(self, task: Task) -> Arrays:
        tokens, settings = task.training.batch.tokens, self.settings
        counts = pair_counts(tokens.head(settings.max_tokens), settings.reach)
        # Every token is within reach of itself.
        counts.setdiag(np.bincount(tokens.ids, minlength=tokens.vocabulary_size))
        counts.sort_indices()
        pairs = pair_keys(counts)[counts.data >= settings.min_pair_count]
        return {"vectors": task.vectors(), "pairs": pairs}
