"""The Graph Fusion Network: Dai et al. 2022, https://doi.org/10.1016/j.knosys.2021.107659.

For each of four views of the vocabulary (co-occurrence, PPMI, cosine and Euclidean):

    w_e = ReLU(g_e a_e)      h'_j = max_i w_ij h_i      z = ReLU(dropout(norm(Σ_j h'_j))) W + b

with a_e the view's weight and g_e a learnt gate. The four are then frozen, and three heads, each a
weighted sum of their logits, are averaged.

We follow the paper in using all four views and their weights: the authors' code uses two, and sets
every a_e to 1. That code also picks its checkpoints by test accuracy. We pick on validation.
The norm is ours, as in Text-Level GNN, and we keep to Adam where their code changes to SGD.
"""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import GFNSettings
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.document_graphs import DocumentGraphs
from textgraph_tui.graphs.views import word_views
from textgraph_tui.models.text_level_gnn import Graphs
from textgraph_tui.nn.embedding import LazyEmbedding
from textgraph_tui.nn.gradient import Loss, classification_loss, gradient_epoch, start_torch
from textgraph_tui.nn.minibatch import MinibatchModel
from textgraph_tui.nn.network import Ensemble, Network
from textgraph_tui.nn.pooling import max_aggregate
from textgraph_tui.nn.stages import Stage, Task
from textgraph_tui.nn.torch_state import TorchState
from textgraph_tui.nn.upload import Upload
from textgraph_tui.ops.matrices import (
    ABSENT,
    find_keys,
    matrix_arrays,
    matrix_from,
    where,
    with_values,
)
from textgraph_tui.utils.arrays import Arrays, prefixed, under

VIEWS, HEADS = 4, 3
_FUSION_EPOCHS = 5


class ViewNetwork(Network[DocumentGraphs, Graphs]):
    constants = ("strong", "pairs", "weights")

    def __init__(self, settings: GFNSettings, classes: int, arrays: Arrays) -> None:
        super().__init__(settings, classes, arrays)
        self.vectors = LazyEmbedding(torch.tensor(arrays["vectors"]))
        self.gates = LazyEmbedding(torch.rand(len(arrays["pairs"]), 1))
        self.norm = nn.LayerNorm(arrays["vectors"].shape[1], elementwise_affine=False)
        self.output = nn.Linear(arrays["vectors"].shape[1], classes)

    def prepare(self, tokens: Tokens) -> DocumentGraphs:
        """Each edge holds its place among the view's pairs."""
        read = tokens.head(self.settings.max_tokens)
        near = DocumentGraphs.nearby(read, self.settings.reach).with_self_loops()
        strong = DocumentGraphs.cut(read, matrix_from(under("strong", self.fixed)))
        graphs = replace(near, edges=near.edges + strong.edges)
        places = find_keys(self.fixed["pairs"], graphs.word_pairs())
        return replace(graphs, edges=where(with_values(graphs.edges, places), places != ABSENT))

    def collate(self, graphs: DocumentGraphs, upload: Upload) -> Graphs:
        return Graphs.of(graphs, self.fixed["weights"][graphs.edges.data], upload)

    def forward(self, batch: Graphs) -> Tensor:
        w = torch.relu(self.gates(batch.pairs).view(-1) * batch.adjacency.values)
        h = max_aggregate(batch.adjacency.weighted(w), self.vectors(batch.words))
        logits: Tensor = self.output(torch.relu(self.drop(self.norm(batch.pooling @ h))))
        return logits


class Fusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.heads = nn.Parameter(torch.full((HEADS, VIEWS), 1 / VIEWS))

    def forward(self, opinions: Tensor) -> Tensor:
        return (self.heads @ opinions).mean(dim=1)


class GFN(MinibatchModel[GFNSettings]):
    kind = ViewNetwork

    def stages(self, task: Task) -> Iterator[Stage]:
        start_torch(self.context)
        vectors, members = task.vectors(), []
        tokens = task.training.batch.tokens.head(self.settings.max_tokens)
        for view in word_views(tokens, vectors, self.settings.reach, task.report):
            arrays: Arrays = {"vectors": vectors, "pairs": view.pairs, "weights": view.weights}
            arrays |= prefixed("strong", matrix_arrays(view.strong))
            yield self.stage(f"{view.name} view", arrays, task.training)
            members.append(self.trained_network())
        self.network = Ensemble(members, self.new_rule().to(self.context.device))
        yield self._fusion(self.network, task.training)

    def new_rule(self) -> nn.Module:
        return Fusion()

    def _fusion(self, committee: Ensemble, examples: Examples) -> Stage:
        opinions = committee.opinions(examples.batch.tokens)
        labels = torch.from_numpy(examples.labels).to(opinions.device)

        def losses() -> Iterator[Loss]:
            yield classification_loss(committee.rule(opinions), labels)

        optimizer = torch.optim.AdamW(committee.rule.parameters(), self.settings.fusion_rate)
        epoch, memory = gradient_epoch(losses, optimizer), [TorchState(optimizer)]
        return Stage(
            "fusion", epoch, _FUSION_EPOCHS, _FUSION_EPOCHS, by_accuracy=True, stateful=memory
        )
