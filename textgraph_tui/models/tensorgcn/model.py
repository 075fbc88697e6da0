"""TensorGCN: Liu et al. 2020, https://arxiv.org/abs/2001.05313.

The graphs g share their nodes and their document edges. Each of the two layers propagates within
each graph, and then between a node's copies:

    P_g = f(Â_g H_g W_g)        H'_g = f(Σ_{k≠g} P_k U_k)        f: leaky ReLU, slope 0.2

    W_g  nodes by hidden (the features are the identity), then hidden by classes
    U_k  hidden by hidden, then classes by classes

The logits are the mean of the last copies. The second layer has no f, so that they are a sum over
words. Each U starts as a multiple of the identity, which makes a copy the mean of the others.

The semantic and syntactic weights are scaled to the PMI graph's total, since as ratios they vanish
beside the document edges. A new text is folded into each graph.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from textgraph_tui.config.hyperparameters import TensorGCNSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.models.tensorgcn.three_graphs import OnThreeGraphs
from textgraph_tui.nn.criterion import Loss
from textgraph_tui.nn.dropout import Dropout
from textgraph_tui.nn.fold_in import DocumentRows, FoldIn
from textgraph_tui.nn.full_graph import FullGraph, Operator, Prior
from textgraph_tui.nn.gradient import TorchState, glorot, gradient_epoch, lazy_arrays, to_array
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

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


class TensorGraphModel(Model[TensorGCNSettings]):
    """TensorGCN's stage on the three graphs. `word_graphs` must be set first."""

    word_graphs: dict[str, csr_array]
    _fold_ins: list[FoldIn]
    _prior: Prior
    _frozen: TensorGCNNetwork  # with only the words' rows of the first W
    _messages: Tensor  # H W of the second layer: graphs by nodes by classes

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, context, documents = self.settings, self.context, len(task.graph_tokens)
        graphs = [FullGraph.build(task, context, self._scaled(name)) for name in settings.graphs]
        adjacencies, training_rows, self._fold_ins = map(list, zip(*graphs, strict=True))
        nodes = documents + task.graph_tokens.vocabulary_size
        network = TensorGCNNetwork.initial(settings, nodes, context.classes).to(context.device)
        self._prior = Prior.fit(task, context)
        objective = self._prior.objective(task, context)

        @cache  # Without input dropout, validation and the next step share the first layer.
        def hidden() -> list[Tensor]:
            return network.eval().first_layer(adjacencies)

        def losses() -> Iterator[Loss]:
            states = (
                network.train().first_layer(adjacencies) if settings.input_dropout else hidden()
            )
            yield objective(network.train().second_layer(training_rows, states))
            hidden.cache_clear()
            inputs, *others = (each.detach() for each in network.parameters())
            self._frozen = TensorGCNNetwork(settings, inputs[:, documents:], *others).eval()
            self._messages = torch.stack(network.messages(hidden())).detach()

        optimizer = torch.optim.Adam(
            [
                {"params": [network.inputs, network.output], "lr": settings.learning_rate},
                {
                    "params": [network.first_between, network.last_between],
                    "lr": settings.between_rate,
                },
            ],
            weight_decay=settings.weight_decay,
            fused=True,
        )
        epoch, state = gradient_epoch(losses, optimizer), [TorchState(optimizer)]
        yield Stage(
            "graphs", epoch, settings.epochs, settings.patience, by_accuracy=True, stateful=state
        )

    @torch.no_grad()
    def logits(self, batch: Batch) -> Floats:
        rows = [each.rows(batch) for each in self._fold_ins]
        intra = list(map(DocumentRows.from_words, rows, self._word_messages))
        return to_array(self._frozen.readout(intra) + self._from_self(rows)) + self._prior.logits

    @torch.no_grad()
    def contributions(self, document: Batch) -> Contributions:
        rows = [each.rows(document) for each in self._fold_ins]
        terms = [a.operator.terms(m) for a, m in zip(rows, self._word_messages, strict=True)]
        return Contributions(
            rows[0].edges.indices,
            to_array(self._frozen.readout(terms)),
            to_array(self._from_self(rows)[0]) + self._prior.logits,
            self._prior.named_with("its own nodes"),
        )

    def state_dict(self) -> Arrays:
        return self.snapshot()()

    def snapshot(self) -> Callable[[], Arrays]:
        weights = lazy_arrays({**self._frozen.state_dict(), "messages": self._messages})
        rest = self._prior.state_dict()
        for number, fold_in in enumerate(self._fold_ins):
            rest |= prefixed(str(number), fold_in.state_dict())
        return lambda: weights() | rest

    def load_state_dict(self, state: Arrays) -> None:
        context, graphs = self.context, range(len(self.settings.graphs))
        self._fold_ins = [FoldIn.restore(context, under(str(each), state)) for each in graphs]
        self._prior = Prior.restore(state)
        *weights, self._messages = (
            torch.from_numpy(state[name]).to(context.device)
            for name in (*TensorGCNNetwork.PARAMETERS, "messages")
        )
        self._frozen = TensorGCNNetwork(self.settings, *weights).eval()

    @property
    def _word_messages(self) -> Tensor:
        return self._messages[:, -self._frozen.inputs.shape[1] :]

    def _from_self(self, rows: list[DocumentRows]) -> Tensor:
        """What the documents' own nodes add to their logits. Self-loops are alike in all graphs."""

        def folded(new: Indices) -> Tensor:
            hidden = self._frozen.first_layer([each.select(new).operator for each in rows])
            return torch.stack(self._frozen.messages(hidden), dim=1)

        own = rows[0].own_states(self._messages.transpose(0, 1), folded)
        return rows[0].loop_weights * self._frozen.readout(own.unbind(dim=1))

    def _scaled(self, name: str) -> csr_array:
        graph, total = self.word_graphs[name], self.word_graphs["sequential"].sum()
        return graph * np.float32(total / graph.sum()) if total and graph.nnz else graph


class TensorGCN(OnThreeGraphs):
    graph_model = TensorGraphModel
