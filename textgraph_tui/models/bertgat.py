"""BertGAT: BertGCN with two layers of graph attention (Veličković et al. 2018) for its graph.

    z = drop(X) W      α_ij = softmax_j LeakyReLU(s · z_j + t · z_i)      h_i = Σ_j α_ij z_j + b

over a node's neighbours and itself, whatever the edges weigh. The first layer has several heads
and an ELU, and the second one head. A word's z is zero in the first layer, so all the words that a
node hears have one score and send nothing: only their number is needed.

The paper's heads are 200 wide. Ours are 32 unless `hidden` says otherwise, since every step
projects the whole bank. A batch's documents get one draw of dropout as senders and another as
receivers.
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
_HIGHEST_SCORE = 60.0


class Attention(GraphLayers):
    def __init__(self, settings: Any, width: int, classes: int) -> None:
        super().__init__(settings, width, classes)
        heads, hidden = settings.heads, settings.hidden

        def weights(rows: int, columns: int) -> nn.Parameter:
            return nn.Parameter(glorot(rows, columns, "cpu"))

        self.first, self.second = weights(width, heads * hidden), weights(heads * hidden, classes)
        self.first_source, self.first_target = weights(heads, hidden), weights(heads, hidden)
        self.second_source, self.second_target = weights(classes, 1), weights(classes, 1)
        self.first_bias = nn.Parameter(torch.zeros(heads * hidden))
        self.second_bias = nn.Parameter(torch.zeros(classes))

    def all_messages(self, bank: MemoryBank) -> Tensor:
        return self._word_messages(bank.vectors, bank.to_words, bank.word_links)

    def messages(self, bank: MemoryBank, vectors: Tensor, around: Neighborhoods) -> Tensor:
        vectors, words = bank.vectors.index_copy(0, around.nodes, vectors), around.words
        if vectors.is_cuda:  # all the words' edges are there already
            return self._word_messages(vectors, bank.to_words, bank.word_links)[words]
        edges = SparseOperator(bank.by_word[words.numpy()], "cpu")
        return self._word_messages(vectors, edges, bank.word_links[words])

    def forward(self, vectors: Tensor, around: Neighborhoods, messages: Tensor) -> Tensor:
        is_linked, z = around.edges > 0, self._projected(vectors)
        source, target = (z * self.first_source).sum(dim=2), (z * self.first_target).sum(dim=2)
        of_words = leaky_relu(target, _SLOPE) + is_linked.sum(dim=1, keepdim=True).log()
        on_itself = torch.sigmoid(leaky_relu(source + target, _SLOPE) - of_words)
        own = self._sent(self.drop(on_itself)[..., None] * z)

        sources = torch.cat(
            [own @ self.second_source, (messages @ self.second_source).T.expand(len(own), -1)], 1
        )
        scores = leaky_relu(sources + own @ self.second_target, _SLOPE)
        is_heard = torch.cat([is_linked.new_ones(len(own), 1), is_linked], dim=1)
        shares = self.drop(scores.masked_fill(~is_heard, -torch.inf).softmax(dim=1))
        return shares[:, :1] * own + shares[:, 1:] @ messages + self.second_bias

    def _word_messages(self, vectors: Tensor, edges: SparseOperator, word_links: Tensor) -> Tensor:
        z = self._projected(vectors)
        scores = leaky_relu((z * self.first_source).sum(dim=2), _SLOPE)
        strengths, ones = scores.clamp(max=_HIGHEST_SCORE).exp(), torch.ones_like(edges.values)
        totals = edges.weighted(ones) @ strengths + word_links
        heads = [edges.weighted(self.drop(ones)) @ x for x in (strengths[..., None] * z).unbind(1)]
        return self._sent(torch.stack(heads, dim=1) / totals[..., None])

    def _projected(self, vectors: Tensor) -> Tensor:
        """Documents by heads by width."""
        return (self.drop(vectors) @ self.first).view(len(vectors), *self.first_source.shape)

    def _sent(self, heads: Tensor) -> Tensor:
        return self.drop(elu(heads.flatten(1) + self.first_bias)) @ self.second


class BertGAT(EncoderWithGraph[BertGATSettings]):
    kind = Attention
