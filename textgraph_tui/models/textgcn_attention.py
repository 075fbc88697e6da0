"""TextGCN whose second layer attends over a document's neighbours, after Veličković et al. 2018.

    m = ReLU(Â W0) W1        z_d = Σ_j α_dj m_j        α_dj ∝ Â_dj exp(LeakyReLU(s · u_j + t · u_d))

    m   nodes by classes        u   m at unit length        s, t   one value for each class

j runs over the document's words and its own node. Each row of α has the sum of that row of Â, and s
and t start at zero, so training starts from TextGCN. The first layer has no attention.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, normalize

from textgraph_tui.corpus.batches import Batch
from textgraph_tui.models.textgcn import GCN, CachedForward, TextGCN
from textgraph_tui.nn.fold_in import DocumentRows
from textgraph_tui.nn.full_graph import FullGraph
from textgraph_tui.nn.gradient import load_module, module_arrays, start_torch
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

_SLOPE = 0.2
_MAX_SCORE = 30.0  # so that a row's sum of exponentials is finite and positive in float32


class NeighborAttention(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.source = nn.Parameter(torch.zeros(classes, 1))
        self.target = nn.Parameter(torch.zeros(classes, 1))

    def forward(
        self, rows: DocumentRows, word_messages: Tensor, own_messages: Tensor
    ) -> tuple[SparseOperator, Tensor]:
        """α over the words, and α_dd m_d."""
        edges, loops, own = rows.operator, rows.loop_weights, normalize(own_messages)
        target = own @ self.target
        scores = (normalize(word_messages) @ self.source)[edges.pattern.columns] + target[
            rows.owners
        ]
        on_words = edges.values * _exp_score(scores)[:, 0]
        on_self = loops * _exp_score(own @ self.source + target)
        ones = word_messages.new_ones(len(word_messages), 1)
        scale = (edges @ ones + loops) / (edges.weighted(on_words) @ ones + on_self)
        return edges.weighted(on_words * scale[rows.owners, 0]), on_self * scale * own_messages


class AttentionForward(CachedForward):
    def __init__(
        self, network: GCN, graph: FullGraph, attention: NeighborAttention, rows: DocumentRows
    ) -> None:
        super().__init__(network, graph)
        self.attention, self.rows = attention, rows

    def training_logits(self) -> Tensor:
        messages = self.training_messages()
        of_words = messages[-self.rows.edges.shape[1] :]
        alpha, own = self.attention(self.rows, of_words, messages[self.rows.node_indices])
        logits: Tensor = alpha @ of_words + own
        return logits


class TextGCNWithAttention(TextGCN):
    _attention: NeighborAttention

    def stages(self, task: Task) -> Iterator[Stage]:
        start_torch(self.context)
        graph, network = FullGraph.build(task, self.context), self.new_network(task)
        rows, attention = graph.fold_in.rows(task.training.batch), self._new_attention()

        def new_forward() -> AttentionForward:
            self._attention = attention
            return AttentionForward(network, graph, attention, rows)

        yield self.stage("training", task, [network, attention], new_forward)

    @torch.no_grad()
    def second_layer(self, batch: Batch) -> tuple[SparseOperator, Tensor]:
        rows, frozen = self._fold_in.rows(batch), self._frozen
        return self._attention.forward(rows, frozen.word_logits, frozen.own_messages(rows))

    def attention(self, document: Batch) -> tuple[Indices, Floats]:
        """One document's words, and its α on each."""
        alpha, _ = self.second_layer(document)
        return alpha.pattern.matrix.indices, alpha.values.cpu().numpy()

    def snapshot(self) -> Callable[[], Arrays]:
        rest, attention = super().snapshot(), prefixed("attention", module_arrays(self._attention))
        return lambda: rest() | attention

    def load_state_dict(self, state: Arrays) -> None:
        super().load_state_dict(state)
        self._attention = self._new_attention()
        load_module(self._attention, under("attention", state))

    def _new_attention(self) -> NeighborAttention:
        return NeighborAttention(self.context.classes).to(self.context.device)


def _exp_score(scores: Tensor) -> Tensor:
    return leaky_relu(scores, _SLOPE).clamp(-_MAX_SCORE, _MAX_SCORE).exp()
