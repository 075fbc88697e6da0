"""TensorGCN's layers: Liu et al. 2020, https://arxiv.org/abs/2001.05313.

The graphs g share their nodes and their document edges. Each of the two layers propagates within
each graph, and then between a node's copies:

    P_g = f(Â_g H_g W_g)        H'_g = f(Σ_{k≠g} P_k U_k)        f: leaky ReLU, slope 0.2

    W_g  nodes by hidden (the features are the identity), then hidden by classes
    U_k  hidden by hidden, then classes by classes

The logits are the mean of the last copies. The second layer has no f, so that they are a sum over
words. Each U starts as a multiple of the identity, which makes a copy the mean of the others.
"""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from textgraph_tui.config.hyperparameters import TensorGCNSettings
from textgraph_tui.nn.dropout import Dropout
from textgraph_tui.nn.full_graph import Operator
from textgraph_tui.nn.gradient import glorot

_SLOPE = 0.2


class TensorGCNNetwork(nn.Module):
    """Each parameter's first axis is the graph. Their names are stored keys."""

    PARAMETERS = ("inputs", "first_between", "output", "last_between")

    def __init__(self, settings: TensorGCNSettings, *weights: Tensor) -> None:
        super().__init__()
        self.settings, self.graphs = settings, len(settings.graphs)
        self.inputs, self.first_between, self.output, self.last_between = map(nn.Parameter, weights)
        self.dropout, self.node_dropout = Dropout(settings.dropout), Dropout(settings.input_dropout)

    @classmethod
    def initial(cls, settings: TensorGCNSettings, nodes: int, classes: int) -> Self:
        graphs, hidden = len(settings.graphs), settings.hidden

        def w(rows: int, columns: int) -> Tensor:
            copies = 1 if settings.shared_weights else graphs
            return torch.stack([glorot(rows, columns).detach() for _ in range(copies)])

        def u(width: int) -> Tensor:
            return torch.eye(width).repeat(graphs, 1, 1) / (graphs - 1)

        return cls(settings, w(nodes, hidden), u(hidden), w(hidden, classes), u(classes))

    def forward(self, adjacencies: Sequence[Operator]) -> Tensor:
        """Every node's logits."""
        return self.second_layer(adjacencies, self.first_layer(adjacencies))

    def first_layer(self, adjacencies: Sequence[Operator]) -> list[Tensor]:
        """Each graph's hidden rows."""
        w: Tensor = self.inputs
        if self.training and self.settings.input_dropout:  # of identity features: whole rows of W
            w = w * self.node_dropout(w.new_ones(*w.shape[:2], 1))
        intra = [
            leaky_relu(a @ w_g, _SLOPE) for a, w_g in zip(adjacencies, self._each(w), strict=True)
        ]
        if not self.settings.inter_graph:
            return intra
        return [leaky_relu(each, _SLOPE) for each in _inter_graph(intra, self.first_between)]

    def second_layer(self, adjacencies: Sequence[Operator], hidden: Sequence[Tensor]) -> Tensor:
        messages = self.messages([self.dropout(each) for each in hidden])
        return self.readout([a @ each for a, each in zip(adjacencies, messages, strict=True)])

    def messages(self, hidden: Sequence[Tensor]) -> list[Tensor]:
        """H_g W_g of the second layer."""
        return [h @ w for h, w in zip(hidden, self._each(self.output), strict=True)]

    def readout(self, intra: Sequence[Tensor]) -> Tensor:
        """The logits, as a linear function of each graph's Â_g H_g W_g."""
        copies = _inter_graph(intra, self.last_between) if self.settings.inter_graph else intra
        return torch.stack(list(copies)).mean(dim=0)

    def _each(self, weights: Tensor) -> Sequence[Tensor]:
        return weights.expand(self.graphs, -1, -1).unbind()


def _inter_graph(intra: Sequence[Tensor], weights: Tensor) -> list[Tensor]:
    """Σ_{k≠g} intra_k U_k, for each g."""
    sent = [each @ u for each, u in zip(intra, weights, strict=True)]
    others = (sent[:g] + sent[g + 1 :] for g in range(len(sent)))
    return [sum(rest, first) for first, *rest in others]
