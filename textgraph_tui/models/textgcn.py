"""TextGCN: Yao, Mao and Luo 2019, https://arxiv.org/abs/1809.05679.

    H = ReLU(Â W0)      W0: (documents + words) x hidden, since the features are the identity
    Z = Â H W1          W1: hidden x classes;  Â = D^-1/2 A D^-1/2;  no biases

As in the authors' code, only the hidden layer is dropped out. We stop as the paper says, after ten
epochs without a lower validation loss, and keep the best weights. Their code stops when that loss
passes its recent mean, and keeps the last.

With a and d as in `folding`, and h its own hidden row, a document's logits are

    z = Σ_w a_w (H W1)[w] + (h W1) / d

That is the exact explanation. It also labels new text, which the paper cannot: a new document is
folded into the frozen graph, with the edges that it would have had there and
h = ReLU(Σ_w a_w W0[w]).

With several labels, each logit also gets its label's log odds in training. Otherwise the hidden
layer spends itself on saying that most labels are rare, and learns nothing else.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from textgraph_tui.config.hyperparameters import TextGCNSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.nn.dropout import rectified_layer
from textgraph_tui.nn.fold_in import FrozenGraph, bytes_to_propagate, normalized_graph
from textgraph_tui.nn.gradient import (
    Loss,
    classification_loss,
    glorot,
    gradient_epoch,
    start_torch,
    to_array,
)
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.stages import Stage, Task
from textgraph_tui.nn.torch_state import TorchState
from textgraph_tui.utils.arrays import Arrays


class _Frozen(NamedTuple):
    """What labelling needs of the trained network. The graph itself is not kept."""

    word_inputs: Tensor  # the words' rows of W0
    output: Tensor  # W1
    word_logits: Tensor  # the words' rows of H W1
    own_logits: Tensor  # the documents' rows of H W1


class _Rows(NamedTuple):
    """Some documents' rows of Â."""

    batch: Batch
    graph: FrozenGraph
    edges: csr_array  # over the words
    operator: SparseOperator  # the same
    nodes: Tensor
    loops: Tensor


class TextGCN(Model[TextGCNSettings]):
    _graph: FrozenGraph
    _frozen: _Frozen
    _offsets: NDArray[np.float32] | None = None
    _last_rows: _Rows | None = None

    def bytes_needed(self, size: GraphSize) -> float:
        return bytes_to_propagate(size, self.settings.hidden, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, device = self.settings, self.context.device
        start_torch(self.context)
        adjacency, graph = normalized_graph(task, self.context)
        propagate = SparseOperator(adjacency, device, symmetric=True)
        propagate_to_training = SparseOperator(adjacency[task.training.batch.nodes], device)
        labels = torch.from_numpy(task.training.labels).to(device)

        offsets = torch.zeros(self.context.classes, device=device)
        if self.context.label_space.is_multiple:
            offsets = ((labels.sum(dim=0) + 0.5) / (len(labels) + 1)).logit()
            self._offsets = to_array(offsets)

        w0 = glorot(adjacency.shape[0], settings.hidden, device)
        w1 = glorot(settings.hidden, self.context.classes, device)

        @cache  # No dropout reaches this product, so validation and the next epoch share it.
        def gathered() -> Tensor:
            return propagate @ w0

        def losses() -> Iterator[Loss]:
            logits = propagate_to_training @ rectified_layer(gathered(), settings.dropout, w1)
            yield classification_loss(logits + offsets, labels)
            gathered.cache_clear()
            # In place, since the next epoch's ReLU gives the same either way.
            self.freeze(graph, w0, gathered().detach().relu_(), w1)

        optimizer = torch.optim.Adam(
            [w0, w1], settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )
        epoch, memory = gradient_epoch(losses, optimizer), [TorchState(optimizer)]
        yield Stage("training", epoch, settings.epochs, settings.patience, stateful=memory)

    def freeze(self, graph: FrozenGraph, w0: Tensor, hidden: Tensor, w1: Tensor) -> None:
        """Label by these weights from now on."""
        documents = len(w0) - len(graph.word_degrees)
        messages = hidden.detach() @ w1.detach().T.contiguous().T  # MKL is quicker by columns
        self._graph = graph
        self._frozen = _Frozen(
            w0.detach()[documents:], w1.detach(), messages[documents:], messages[:documents]
        )

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        rows = self._rows_of(batch)
        return (rows.operator @ self._frozen.word_logits + self._own(rows)).cpu().numpy()

    def contributions(self, document: Batch) -> Contributions:
        rows = self._rows_of(document)
        edges, own = rows.edges, self._own(rows)
        values = edges.data[:, None] * self._frozen.word_logits.cpu().numpy()[edges.indices]
        rest = "its own node" + " with the label's odds" * (self._offsets is not None)
        return Contributions(edges.indices, values, own[0].cpu().numpy(), rest)

    def word_vectors(self) -> NDArray[np.float32]:
        return to_array(self._frozen.word_inputs)

    def document_vectors(self, batch: Batch) -> NDArray[np.float32]:
        return to_array(self._folded(self._graph.rows(batch.tokens)[0]))

    def state_dict(self) -> Arrays:
        return self.snapshot()()

    def snapshot(self) -> Callable[[], Arrays]:
        weights = {name: tensor.clone() for name, tensor in self._frozen._asdict().items()}
        rest = self._graph.state_dict() | (
            {} if self._offsets is None else {"offsets": self._offsets}
        )
        return lambda: {name: tensor.cpu().numpy() for name, tensor in weights.items()} | rest

    def load_state_dict(self, state: Arrays) -> None:
        self._graph = FrozenGraph.restore(self.context, state)
        self._offsets = state.get("offsets")
        self._frozen = _Frozen(
            *(torch.from_numpy(state[name]).to(self.context.device) for name in _Frozen._fields)
        )

    def _folded(self, edges: csr_array) -> Tensor:
        return torch.relu(SparseOperator(edges, self.context.device) @ self._frozen.word_inputs)

    def _rows_of(self, batch: Batch) -> _Rows:
        """Validation asks for the same ones after every epoch, and they stay on the device."""
        rows, device = self._last_rows, self.context.device
        if rows is None or rows.batch is not batch or rows.graph is not self._graph:
            edges, loops = self._graph.rows(batch.tokens)
            nodes, loop_weights = (
                torch.from_numpy(each).to(device) for each in (batch.nodes, loops)
            )
            operator = SparseOperator(edges, device)
            self._last_rows = rows = _Rows(batch, self._graph, edges, operator, nodes, loop_weights)
        return rows

    def _own(self, rows: _Rows) -> Tensor:
        """What the documents' own nodes add to their logits."""
        own = self._frozen.own_logits[rows.nodes]
        if len(new := np.flatnonzero(rows.batch.nodes == NO_NODE)):
            own[torch.from_numpy(new).to(own.device)] = (
                self._folded(rows.edges[new]) @ self._frozen.output
            )
        own = own * rows.loops
        if self._offsets is not None:
            own += torch.from_numpy(self._offsets).to(own)
        return own
