"""The TensorGCN paper's preliminary model: its graphs merged into one, under a plain TextGCN.

    A = Σ_g M_g ⊙ A_g        A_g: words by words        M_g: learnt, with A_g's sparsity pattern

No code was released. M_g is an exponential, so that it stays positive, with one value for both
directions of an edge, and A is normalised again at every step. `merge` can instead take the fixed
mean or maximum of the A_g. Document edges keep their weights, since a new text could have no learnt
ones, so prediction and explanation are TextGCN's.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np
import torch
from scipy.sparse import csr_array, triu
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import MergedSettings
from textgraph_tui.graphs.builder import EdgeWeigher
from textgraph_tui.models.tensorgcn.three_graphs import OnThreeGraphs
from textgraph_tui.models.textgcn import CachedForward, TextGCN
from textgraph_tui.nn.fold_in import FoldIn
from textgraph_tui.nn.full_graph import FullGraph
from textgraph_tui.nn.gradient import to_array
from textgraph_tui.nn.sparse import LinearOperator, SparseOperator
from textgraph_tui.ops.matrices import find_keys, pair_keys
from textgraph_tui.stages import Context, Stage, Task


class MergedGraph(nn.Module):
    """Â as a differentiable function of the M_g. Word edges are held as an upper triangle."""

    def __init__(self, graphs: list[csr_array], task: Task, context: Context) -> None:
        super().__init__()
        device, tokens, nodes = context.device, task.graph_tokens, task.training.batch.nodes
        triangles = [triu(graph, 1, format="csr") for graph in graphs]
        union = sum(triangles[1:], triangles[0]).sorted_indices()
        self._weigher, self._device = EdgeWeigher.fit(tokens, context.graph), device
        x = self._weigher.edges(tokens, context.threads)
        self._x, self._training_x, self._union = (
            SparseOperator(each, device) for each in (x, x[nodes], union)
        )
        self._nodes, self._entries, self._weights, self._fixed_degrees = (
            torch.from_numpy(each).to(device)
            for each in (
                nodes,
                find_keys(pair_keys(union), np.concatenate(list(map(pair_keys, triangles)))),
                np.concatenate([each.data for each in triangles]),
                1 + np.concatenate([x.sum(axis=1), x.sum(axis=0)])[:, None],
            )
        )
        self.log_gates = nn.Parameter(torch.zeros_like(self._weights))

    def forward(self) -> FullGraph:
        documents, nodes = self._x.pattern.matrix.shape[0], self._nodes
        gated = self._weights * self.log_gates.exp()
        upper = self._union.weighted(
            torch.zeros_like(self._union.values).index_add(0, self._entries, gated)
        )
        of_documents, of_words = self._fixed_degrees[:documents], self._fixed_degrees[documents:]
        ones = torch.ones_like(of_words)
        word_degrees = of_words + upper @ ones + upper.transposed @ ones
        scale = torch.cat([of_documents, word_degrees]).rsqrt()

        def all_rows(dense: Tensor) -> Tensor:
            scaled = dense * scale
            texts, words = scaled[:documents], scaled[documents:]
            to_words = self._x.transposed @ texts + upper @ words + upper.transposed @ words
            return (scaled + torch.cat([self._x @ words, to_words])) * scale

        def training_rows(dense: Tensor) -> Tensor:
            scaled = dense * scale
            return (self._training_x @ scaled[documents:] + scaled[nodes]) * scale[nodes]

        degrees = to_array(word_degrees[:, 0]).astype(np.float64)
        fold_in = FoldIn(self._weigher, degrees, self._device)
        return FullGraph(LinearOperator(all_rows), LinearOperator(training_rows), fold_in)


class MergedGraphModel(TextGCN):
    """The stage on the merged graph, once `word_graphs` has been set."""

    settings: MergedSettings
    word_graphs: dict[str, csr_array]

    def stages(self, task: Task) -> Iterator[Stage]:
        graphs = [self.word_graphs[name] for name in self.settings.graphs]
        network = self.new_network(task)
        if self.settings.merge == "learned":
            merged = MergedGraph(graphs, task, self.context)
            modules = [network, merged]
            yield self.stage("graph", task, modules, lambda: CachedForward(network, merged()))
        else:
            fixed = FullGraph.build(task, self.context, _pooled(graphs, self.settings.merge))
            yield self.stage("graph", task, [network], lambda: CachedForward(network, fixed))


def _pooled(graphs: list[csr_array], merge: str) -> csr_array:
    if merge == "max":
        return reduce(csr_array.maximum, graphs)
    return sum(graphs[1:], graphs[0]) * np.float32(1 / len(graphs))


class MergedTensorGCN(OnThreeGraphs):
    graph_model = MergedGraphModel
