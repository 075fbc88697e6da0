"""TextGCN: Yao, Mao and Luo 2019, https://arxiv.org/abs/1809.05679.

    Z = Â ReLU(Â W0) W1        Â = D^-1/2 A D^-1/2

    Â   nodes by nodes: the documents and then the words, with TF-IDF and PMI edges
    W0  nodes by hidden, since the features are the identity
    W1  hidden by classes

There are no biases, and as in the authors' code only the hidden layer H has dropout.

With a_w and d as in `nn.fold_in`, and h its own hidden row, a document's logits are

    z = Σ_w a_w (H W1)[w] + (h W1) / d

That sum is the exact explanation. It also labels new text, which the paper cannot: a new document
is folded into the frozen graph, with h = ReLU(Σ_w a_w W0[w]).
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import TextGCNSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.nn.criterion import Loss
from textgraph_tui.nn.dropout import Dropout, relu_dropout_linear
from textgraph_tui.nn.fold_in import DocumentRows, FoldIn
from textgraph_tui.nn.full_graph import FullGraph, Operator, Prior, bytes_to_propagate
from textgraph_tui.nn.gradient import (
    TorchState,
    glorot,
    gradient_epoch,
    lazy_arrays,
    start_torch,
    to_array,
)
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, Floats


class GCN(nn.Module):
    """A two-layer graph convolutional network on identity features."""

    def __init__(self, settings: TextGCNSettings, nodes: int, classes: int) -> None:
        super().__init__()
        self.w0 = glorot(nodes, settings.hidden)
        self.w1 = glorot(settings.hidden, classes)
        self.dropout = Dropout(settings.dropout)

    def forward(self, adjacency: Operator) -> Tensor:
        """Every node's logits."""
        hidden = torch.relu(adjacency @ self.w0)
        return adjacency @ (self.dropout(hidden) @ self.w1)


class FrozenGCN(NamedTuple):
    """What prediction needs of a trained `GCN`. The field names are stored keys."""

    word_inputs: Tensor  # the words' rows of W0
    output: Tensor  # W1
    word_logits: Tensor  # the words' rows of H W1
    own_logits: Tensor  # the documents' rows of H W1

    def hidden(self, rows: DocumentRows) -> Tensor:
        """The documents' hidden rows, as new texts."""
        return torch.relu(rows.from_words(self.word_inputs))

    def own_messages(self, rows: DocumentRows) -> Tensor:
        """h W1, for each document."""
        return rows.own_states(
            self.own_logits, lambda new: self.hidden(rows.select(new)) @ self.output
        )


class CachedForward:
    """`GCN.forward` made fast, for one value of the weights.

    No dropout reaches Â W0, so validation and the next training step share that product.
    """

    def __init__(self, network: GCN, graph: FullGraph) -> None:
        self.network, self.graph = network, graph

    def training_logits(self) -> Tensor:
        return self.graph.training_rows @ self.training_messages()

    def training_messages(self) -> Tensor:
        """dropout(H) W1, for every node."""
        return relu_dropout_linear(self._first_layer, self.network.dropout.p, self.network.w1)

    def frozen(self) -> FrozenGCN:
        # In place, since the next step's ReLU gives the same either way.
        hidden = self._first_layer.detach().relu_()
        w0, w1 = self.network.w0.detach(), self.network.w1.detach()
        messages = hidden @ w1.T.contiguous().T  # MKL is faster with W1 stored by columns
        documents = len(w0) - len(self.graph.fold_in.word_degrees)
        return FrozenGCN(w0[documents:], w1, messages[documents:], messages[:documents])

    @cached_property
    def _first_layer(self) -> Tensor:
        return self.graph.adjacency @ self.network.w0


class TextGCN(Model[TextGCNSettings]):
    _fold_in: FoldIn
    _frozen: FrozenGCN
    _prior: Prior

    def bytes_needed(self, size: GraphSize) -> float:
        return bytes_to_propagate(size, self.settings.hidden, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        start_torch(self.context)
        graph, network = FullGraph.build(task, self.context), self.new_network(task)
        yield self.stage("training", task, [network], lambda: CachedForward(network, graph))

    def new_network(self, task: Task) -> GCN:
        nodes = len(task.graph_tokens) + task.graph_tokens.vocabulary_size
        return GCN(self.settings, nodes, self.context.classes).to(self.context.device)

    def stage(
        self,
        name: str,
        task: Task,
        modules: Sequence[nn.Module],
        new_forward: Callable[[], CachedForward],
    ) -> Stage:
        """Full-batch Adam on the modules' parameters. `new_forward` is called after each step."""
        settings, self._prior = self.settings, Prior.fit(task, self.context)
        objective, forward = self._prior.objective(task, self.context), None

        def losses() -> Iterator[Loss]:
            nonlocal forward
            yield objective((forward or new_forward()).training_logits())
            forward = new_forward()
            self._fold_in, self._frozen = forward.graph.fold_in, forward.frozen()

        optimizer = torch.optim.Adam(
            nn.ModuleList(modules).parameters(),
            settings.learning_rate,
            weight_decay=settings.weight_decay,
            fused=True,
        )
        epoch, state = gradient_epoch(losses, optimizer), [TorchState(optimizer)]
        return Stage(name, epoch, settings.epochs, settings.patience, stateful=state)

    def second_layer(self, batch: Batch) -> tuple[SparseOperator, Tensor]:
        """The documents' weights a_w on their words, and their own nodes' terms (h W1) / d."""
        rows = self._fold_in.rows(batch)
        return rows.operator, rows.loop_weights * self._frozen.own_messages(rows)

    def logits(self, batch: Batch) -> Floats:
        edges, own = self.second_layer(batch)
        return to_array(edges @ self._frozen.word_logits + own) + self._prior.logits

    def contributions(self, document: Batch) -> Contributions:
        edges, own = self.second_layer(document)
        return Contributions(
            edges.pattern.matrix.indices,
            to_array(edges.terms(self._frozen.word_logits)),
            to_array(own[0]) + self._prior.logits,
            self._prior.named_with("its own node"),
        )

    def word_vectors(self) -> Floats:
        return to_array(self._frozen.word_inputs)

    def document_vectors(self, batch: Batch) -> Floats:
        return to_array(self._frozen.hidden(self._fold_in.rows(batch)))

    def state_dict(self) -> Arrays:
        return self.snapshot()()

    def snapshot(self) -> Callable[[], Arrays]:
        weights = lazy_arrays(self._frozen._asdict())
        rest = self._fold_in.state_dict() | self._prior.state_dict()
        return lambda: weights() | rest

    def load_state_dict(self, state: Arrays) -> None:
        self._fold_in = FoldIn.restore(self.context, state)
        self._prior = Prior.restore(state)
        self._frozen = FrozenGCN(
            *(torch.from_numpy(state[name]).to(self.context.device) for name in FrozenGCN._fields)
        )
