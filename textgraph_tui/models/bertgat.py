"""BertGAT: BertGCN with two layers of graph attention (Veličković et al. 2018) for its graph.

    z = drop(X) W      α_ij = softmax_j LeakyReLU(s · z_j + t · z_i)      h_i = Σ_j α_ij z_j + b

    X   nodes by the encoder's width        W   that width by hidden, for each head

The sums are over a node's neighbours and itself, and ignore the edges' weights. The first layer has
several heads and an ELU, and the second one head.

A word's z is zero in the first layer, so all of a node's neighbouring words have one score and send
nothing: the fast form needs only their number.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, leaky_relu

from textgraph_tui.config.hyperparameters import BertGATSettings
from textgraph_tui.models.bertgcn.joint import EncoderWithGraph
from textgraph_tui.nn.gradient import glorot
from textgraph_tui.nn.memory_bank import GraphLayers, MemoryBank, Neighborhoods
from textgraph_tui.nn.sparse import SparseOperator

_SLOPE = 0.2
# Its exponential, summed over any number of documents, still fits in float32.
_MAX_SCORE = 60.0


class Attention(GraphLayers):
    def __init__(self, settings: Any, width: int, classes: int) -> None:
        super().__init__(settings, width, classes)
        heads, hidden = settings.heads, settings.hidden

        self.first, self.second = glorot(width, heads * hidden), glorot(heads * hidden, classes)
        self.first_source, self.first_target = glorot(heads, hidden), glorot(heads, hidden)
        self.second_source, self.second_target = glorot(classes, 1), glorot(classes, 1)
        self.first_bias = nn.Parameter(torch.zeros(heads * hidden))
        self.second_bias = nn.Parameter(torch.zeros(classes))

    def forward(self, adjacency: Tensor, features: Tensor) -> Tensor:
        """Every node's logits, by the paper's equations. Â must be dense."""

        def attend(z: Tensor, source: Tensor, target: Tensor) -> Tensor:
            scores = leaky_relu((z @ source)[None, :] + (z @ target)[:, None], _SLOPE)
            alpha = self.dropout(scores.masked_fill(adjacency == 0, -torch.inf).softmax(1))
            return alpha @ z

        heads = map(
            attend, self._projected(features).unbind(1), self.first_source, self.first_target
        )
        z = self._message(torch.stack(list(heads), dim=1))
        return attend(z, self.second_source[:, 0], self.second_target[:, 0]) + self.second_bias

    @property
    def output_bias(self) -> Tensor:
        return self.second_bias

    def all_messages(self, bank: MemoryBank) -> Tensor:
        return self._word_messages(bank.vectors, bank.to_words, bank.word_links)

    def messages(self, bank: MemoryBank, vectors: Tensor, around: Neighborhoods) -> Tensor:
        vectors, words = bank.vectors.index_copy(0, around.nodes, vectors), around.words
        if vectors.is_cuda:  # the device has all the words' edges already
            return self._word_messages(vectors, bank.to_words, bank.word_links)[words]
        edges = SparseOperator(bank.by_word[words.numpy()], "cpu")
        return self._word_messages(vectors, edges, bank.word_links[words])

    def document_logits(self, vectors: Tensor, around: Neighborhoods, messages: Tensor) -> Tensor:
        is_linked, z = around.edges > 0, self._projected(vectors)
        source, target = (z * self.first_source).sum(dim=2), (z * self.first_target).sum(dim=2)
        of_words = leaky_relu(target, _SLOPE) + is_linked.sum(dim=1, keepdim=True).log()
        on_itself = torch.sigmoid(leaky_relu(source + target, _SLOPE) - of_words)
        own = self._message(self.dropout(on_itself)[..., None] * z)

        sources = torch.cat(
            [own @ self.second_source, (messages @ self.second_source).T.expand(len(own), -1)], 1
        )
        scores = leaky_relu(sources + own @ self.second_target, _SLOPE)
        is_neighbor = torch.cat([is_linked.new_ones(len(own), 1), is_linked], dim=1)
        alpha = self.dropout(scores.masked_fill(~is_neighbor, -torch.inf).softmax(dim=1))
        return alpha[:, :1] * own + alpha[:, 1:] @ messages + self.second_bias

    def _word_messages(self, vectors: Tensor, edges: SparseOperator, word_links: Tensor) -> Tensor:
        z = self._projected(vectors)
        scores = leaky_relu((z * self.first_source).sum(dim=2), _SLOPE)
        exp_scores, ones = scores.clamp(max=_MAX_SCORE).exp(), torch.ones_like(edges.values)
        totals = edges.weighted(ones) @ exp_scores + word_links
        heads = [
            edges.weighted(self.dropout(ones)) @ x for x in (exp_scores[..., None] * z).unbind(1)
        ]
        return self._message(torch.stack(heads, dim=1) / totals[..., None])

    def _projected(self, vectors: Tensor) -> Tensor:
        """Nodes by heads by hidden."""
        return (self.dropout(vectors) @ self.first).view(len(vectors), *self.first_source.shape)

    def _message(self, heads: Tensor) -> Tensor:
        """The second layer's z, from the first layer's heads."""
        return self.dropout(elu(heads.flatten(1) + self.first_bias)) @ self.second


class BertGAT(EncoderWithGraph[BertGATSettings]):
    layers_class = Attention
