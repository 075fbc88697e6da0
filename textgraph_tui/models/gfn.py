"""The Graph Fusion Network: Dai et al. 2022, https://doi.org/10.1016/j.knosys.2021.107659.

For each of four views of the vocabulary (co-occurrence, PPMI, cosine and Euclidean):

    w_e = ReLU(g_e a_e)    h'_j = h_j + max_i w_ij h_i    z = ReLU(dropout(norm(Σ_j h'_j))) W + b

    h   a text's distinct words by the vectors' width, trained
    a_e the view's weight for the edge e        g_e a learnt gate for that pair of words

The four networks are then frozen, and fusion averages three heads, each a weighted sum of their
logits. As in the authors' code every a_e is 1, unless `edge_weights` is set. The residual h_j and
the layer norm are ours. So is Text-Level GNN's public edge for rare pairs: the authors drop a pair
that training never saw, which leaves a new text with far fewer edges than a training text.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import GFNSettings
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.document_graphs import DocumentGraphs
from textgraph_tui.graphs.views import word_views
from textgraph_tui.models.base import Model
from textgraph_tui.models.text_level_gnn import TextLevelBatch
from textgraph_tui.nn.criterion import Loss, criterion_for
from textgraph_tui.nn.embedding import LazyEmbedding
from textgraph_tui.nn.gradient import TorchState, gradient_epoch, start_torch
from textgraph_tui.nn.minibatch import MinibatchMixin
from textgraph_tui.nn.network import Ensemble, Network
from textgraph_tui.nn.pooling import max_aggregate
from textgraph_tui.nn.upload import Upload
from textgraph_tui.ops.matrices import (
    ABSENT,
    find_keys,
    matrix_arrays,
    matrix_from,
    where,
    with_values,
)
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, prefixed, under

VIEWS, HEADS = 4, 3
_FUSION_EPOCHS = 5


class ViewNetwork(Network[DocumentGraphs, TextLevelBatch]):
    constants = ("strong", "pairs", "weights")

    def __init__(self, settings: GFNSettings, classes: int, arrays: Arrays) -> None:
        super().__init__(settings, classes, arrays)
        self.vectors = LazyEmbedding(
            torch.tensor(arrays["vectors"]), settings.embedding_rate_factor
        )
        initial_gates = torch.ones if settings.public_edge else torch.rand
        self.gates = LazyEmbedding(initial_gates(len(arrays["weights"]), 1))
        self.norm = nn.LayerNorm(arrays["vectors"].shape[1], elementwise_affine=False)
        self.output = nn.Linear(arrays["vectors"].shape[1], classes)

    def prepare(self, tokens: Tokens) -> DocumentGraphs:
        """Each document's graph.

        Each edge's value is its index among the view's word pairs. The public edge is last.
        """
        read = tokens.head(self.settings.max_tokens)
        near = DocumentGraphs.nearby(read, self.settings.reach).with_self_loops()
        strong = DocumentGraphs.cut(read, matrix_from(under("strong", self.fixed)))
        graphs = replace(near, edges=near.edges + strong.edges)
        indices = find_keys(self.fixed["pairs"], graphs.word_pairs())
        if self.settings.public_edge:
            indices[indices == ABSENT] = len(self.fixed["pairs"])
        return replace(graphs, edges=where(with_values(graphs.edges, indices), indices != ABSENT))

    def collate(self, graphs: DocumentGraphs, upload: Upload) -> TextLevelBatch:
        return TextLevelBatch.of(graphs, self.fixed["weights"][graphs.edges.data], upload)

    def forward(self, batch: TextLevelBatch) -> Tensor:
        w = torch.relu(self.gates(batch.pairs).view(-1) * batch.adjacency.values)
        h = self.vectors(batch.words)
        messages = max_aggregate(batch.adjacency.weighted(w), h)
        h = h + messages if self.settings.residual else messages
        logits: Tensor = self.output(torch.relu(self.dropout(self.norm(batch.pooling @ h))))
        return logits


class Fusion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.heads = nn.Parameter(torch.full((HEADS, VIEWS), 1 / VIEWS))

    def forward(self, view_logits: Tensor) -> Tensor:
        """Fuse the views' logits, which are documents by views by classes."""
        return (self.heads @ view_logits).mean(dim=1)


class GFN(MinibatchMixin, Model[GFNSettings]):
    network_class = ViewNetwork

    def stages(self, task: Task) -> Iterator[Stage]:
        start_torch(self.context)
        settings, vectors, members = self.settings, task.vectors(), []
        tokens = task.training.batch.tokens.head(settings.max_tokens)
        min_count = 2 if settings.public_edge else 1
        for view in word_views(tokens, vectors, settings.reach, task.report, min_count):
            weights = view.weights if settings.edge_weights else np.ones_like(view.weights)
            if settings.public_edge:
                weights = np.append(weights, weights.mean())
            arrays: Arrays = {"vectors": vectors, "pairs": view.pairs, "weights": weights}
            arrays |= prefixed("strong", matrix_arrays(view.strong))
            yield self.stage(f"{view.name} view", arrays, task.training)
            members.append(self.trained_network())
        self.network = Ensemble(members, self.new_combiner().to(self.context.device))
        yield self._fusion(self.network, task.training)

    def new_combiner(self) -> nn.Module:
        return Fusion()

    def _fusion(self, ensemble: Ensemble, examples: Examples) -> Stage:
        view_logits = ensemble.member_logits(examples.batch.tokens)
        targets = [torch.from_numpy(each).to(view_logits.device) for each in examples.targets()]
        criterion = criterion_for(self.context.label_space)

        def losses() -> Iterator[Loss]:
            yield criterion(ensemble.combiner(view_logits), *targets)

        optimizer = torch.optim.AdamW(ensemble.combiner.parameters(), self.settings.fusion_rate)
        epoch, state = gradient_epoch(losses, optimizer), [TorchState(optimizer)]
        return Stage(
            "fusion", epoch, _FUSION_EPOCHS, _FUSION_EPOCHS, by_accuracy=True, stateful=state
        )
