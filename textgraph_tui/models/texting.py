"""TextING: Zhang et al. 2020, https://arxiv.org/abs/2004.13826.

    h = tanh(x W_e + b_e)        S = D^-1/2 A D^-1/2, over a text's distinct words
    a = S h                      z = σ(a W_z + h U_z + b_z)       r = σ(a W_r + h U_r + b_r)
    g = tanh(a W_h + (r ⊙ h) U_h + b_h)                           h ← z ⊙ g + (1 - z) ⊙ h
    u = σ(f1(h)) · tanh(f2(h))   logits = (mean u + max u) W + b

    x   a text's nodes by the vectors' width, frozen        h, u   nodes by hidden

We follow the authors' code, since it gave the published scores: it has the projection W_e and no
message weight, its edges are unweighted and without self-loops, and dropout acts on x, on S's
entries and on the document's vector.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import TextINGSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import normalize
from textgraph_tui.graphs.document_graphs import DocumentGraphs
from textgraph_tui.models.base import Model
from textgraph_tui.nn.minibatch import MinibatchMixin
from textgraph_tui.nn.network import Ensemble, Network, rounded_up
from textgraph_tui.nn.pooling import max_aggregate, pooling_matrix
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.upload import Upload
from textgraph_tui.ops.matrices import matrix_from
from textgraph_tui.stages import Task
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, under


class TextINGBatch(NamedTuple):
    nodes: Tensor  # their word ids, padded at the end
    adjacency: SparseOperator  # S
    pooling: SparseOperator
    sizes: Tensor  # of the graphs, as a column


class TextINGNetwork(Network[DocumentGraphs, TextINGBatch]):
    """Gated graph steps over each document's words, and an attentive readout.

    Given a corpus-wide "graph", a text's graph is the subgraph that its words induce.
    """

    constants = ("vectors", "graph")
    vectors: Tensor

    def __init__(self, settings: TextINGSettings, classes: int, arrays: Arrays) -> None:
        super().__init__(settings, classes, arrays)
        self.register_buffer("vectors", torch.from_numpy(arrays["vectors"]), persistent=False)
        hidden = settings.hidden
        self.project = nn.Linear(arrays["vectors"].shape[1], hidden)
        self.gates = nn.Linear(2 * hidden, 2 * hidden)  # z and r, from a and h
        self.candidate = nn.Linear(2 * hidden, hidden)
        self.attention = nn.Linear(hidden, 1)
        self.features = nn.Linear(hidden, hidden)
        self.output = nn.Linear(hidden, classes)
        for layer in self.children():
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)

    def prepare(self, tokens: Tokens) -> DocumentGraphs:
        read = tokens.head(self.settings.max_tokens)
        if graph := under("graph", self.fixed):
            graphs = DocumentGraphs.cut(read, matrix_from(graph))
        else:
            graphs = DocumentGraphs.nearby(read, self.settings.reach)
        return replace(graphs, edges=normalize(graphs.edges, threads=1)[0])

    def collate(self, graphs: DocumentGraphs, upload: Upload) -> TextINGBatch:
        nodes, edges = rounded_up(len(graphs.nodes.ids)), graphs.edges.copy()
        edges.resize(nodes, nodes)
        return TextINGBatch(
            upload(np.resize(graphs.nodes.ids, nodes)),
            SparseOperator(edges, upload).with_transpose(),
            pooling_matrix(graphs.nodes, upload),
            upload(np.maximum(graphs.nodes.lengths, 1)[:, None]),
        )

    def node_features(self, nodes: Tensor) -> Tensor:
        return self.vectors.index_select(0, nodes)

    def node_states(self, batch: TextINGBatch) -> Tensor:
        """h, after the gated steps."""
        adjacency = batch.adjacency
        precision = torch.bfloat16 if torch.is_autocast_enabled("cpu") else torch.float32
        x = self.node_features(batch.nodes).to(precision)
        if self.training and (rate := self.settings.word_dropout):
            # Not rescaled: each node is projected alone, and must look as it will when scored.
            x = x * (torch.rand(len(x), 1, device=x.device) >= rate)
        h = torch.tanh(self.project(self.dropout(x)))
        for _ in range(self.settings.steps):
            a = (adjacency.weighted(self.dropout(adjacency.values)) @ h).to(h.dtype)
            z, r = torch.sigmoid(self.gates(torch.cat([a, h], dim=1))).chunk(2, dim=1)
            h = torch.lerp(h, torch.tanh(self.candidate(torch.cat([a, r * h], dim=1))), z)
        return h

    def forward(self, batch: TextINGBatch) -> Tensor:
        h, pooling, sizes = self.node_states(batch), batch.pooling, batch.sizes
        u = torch.sigmoid(self.attention(h)) * torch.tanh(self.features(h))
        u = u[: len(pooling.values)].float()
        pooled = pooling @ u / sizes + max_aggregate(pooling, u)
        logits: Tensor = self.output(self.dropout(pooled))
        return logits


class TextING(MinibatchMixin, Model[TextINGSettings]):
    network_class = TextINGNetwork

    def initial_arrays(self, task: Task) -> Arrays:
        return {"vectors": task.vectors().astype(np.float16)}

    @torch.no_grad()
    def attention(self, document: Batch) -> tuple[Indices, Floats]:
        """One document's words, and the readout's σ(f1(h)) for each, in the first channel."""
        network = self.network.members[0] if isinstance(self.network, Ensemble) else self.network
        assert isinstance(network, TextINGNetwork)
        graph = network.prepare(document.tokens)
        gates = network.attention(network.node_states(network.minibatch(graph))).sigmoid()
        return graph.nodes.ids, gates[: len(graph.nodes.ids), 0].cpu().numpy()
