"""TensorGCN: Liu et al. 2020, https://arxiv.org/abs/2001.05313.

Three graphs share their nodes and their document edges. Each of the two layers propagates within
each graph, and then between a node's three copies:

    P_g = f(Â_g H_g W_g)        H'_g = f(Σ_{k≠g} P_k U_k)        f: leaky ReLU, slope 0.2

The logits are the mean of the last three copies. We normalise Â_g and give it self-loops, as the
paper does: the authors' code does neither, and needs a rate of 2e-5 and a thousand epochs. Their
code also puts the second layer's class scores through f. We leave those to the softmax, which keeps
the words' contributions exact.

Each U starts as half the identity, so that a copy begins as the mean of the other two. It takes far
smaller steps than W, whose rate would blow it up. The semantic and syntactic weights are scaled to
the PMI graph's total, since as ratios they vanish beside the document edges. A new text is folded
into each graph as for TextGCN.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import block_array, csr_array, eye_array
from torch import Tensor
from torch.nn.functional import leaky_relu

from textgraph_tui.config.hyperparameters import TensorGCNSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.graphs.builder import EdgeWeigher, normalize
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.models.tensorgcn.three_graphs import OnThreeGraphs
from textgraph_tui.nn.dropout import dropout
from textgraph_tui.nn.fold_in import FrozenGraph
from textgraph_tui.nn.gradient import Loss, classification_loss, glorot, gradient_epoch, to_array
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.stages import Stage, Task
from textgraph_tui.nn.torch_state import TorchState
from textgraph_tui.utils.arrays import Arrays, prefixed, under

GRAPHS = 3
_SLOPE = 0.2


class _Weights(NamedTuple):
    """The first axis of each is the graph."""

    inputs: Tensor  # W of the first layer; once trained, only the words' rows
    first_between: Tensor
    output: Tensor  # W of the second layer
    last_between: Tensor


def _between(within: list[Tensor], weights: Tensor) -> list[Tensor]:
    """Σ_{k≠g} within_k U_k, for each g."""
    a, b, c = (each @ u for each, u in zip(within, weights, strict=True))
    return [b + c, a + c, a + b]


def _hidden(within: list[Tensor], weights: _Weights) -> list[Tensor]:
    mixed = _between([leaky_relu(each, _SLOPE) for each in within], weights.first_between)
    return [leaky_relu(each, _SLOPE) for each in mixed]


def _logits(within: list[Tensor], weights: _Weights) -> Tensor:
    return torch.stack(_between(within, weights.last_between)).mean(dim=0)


class TensorNetwork(Model[TensorGCNSettings]):
    word_graphs: list[csr_array]
    _graphs: list[FrozenGraph]
    _weights: _Weights
    _messages: Tensor  # H W of the second layer, for every node

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, device, classes = self.settings, self.context.device, self.context.classes
        documents = len(task.graph_tokens)
        adjacencies = self._normalized_graphs(task)
        to_all = [SparseOperator(each, device, symmetric=True) for each in adjacencies]
        to_training = [
            SparseOperator(each[task.training.batch.nodes], device) for each in adjacencies
        ]
        labels = torch.from_numpy(task.training.labels).to(device)

        def three(rows: int, columns: int) -> Tensor:
            return torch.stack([glorot(rows, columns, device).detach() for _ in range(GRAPHS)])

        def halves(width: int) -> Tensor:
            return torch.eye(width, device=device).repeat(GRAPHS, 1, 1) / 2

        weights = _Weights(
            three(adjacencies[0].shape[0], settings.hidden).requires_grad_(),
            halves(settings.hidden).requires_grad_(),
            three(settings.hidden, classes).requires_grad_(),
            halves(classes).requires_grad_(),
        )

        @cache
        def hidden() -> list[Tensor]:
            return _hidden([a @ w for a, w in zip(to_all, weights.inputs, strict=True)], weights)

        def losses() -> Iterator[Loss]:
            within = [
                a @ (dropout(h, settings.dropout) @ w)
                for a, h, w in zip(to_training, hidden(), weights.output, strict=True)
            ]
            yield classification_loss(_logits(within, weights), labels)
            hidden.cache_clear()
            trained = _Weights(*(each.detach() for each in weights))
            self._weights = trained._replace(inputs=trained.inputs[:, documents:])
            self._messages = torch.stack(
                [h.detach() @ w for h, w in zip(hidden(), trained.output, strict=True)]
            )

        optimizer = torch.optim.Adam(
            [
                {"params": [weights.inputs, weights.output], "lr": settings.learning_rate},
                {
                    "params": [weights.first_between, weights.last_between],
                    "lr": settings.between_rate,
                },
            ],
            weight_decay=settings.weight_decay,
            fused=True,
        )
        epoch, memory = gradient_epoch(losses, optimizer), [TorchState(optimizer)]
        yield Stage(
            "graphs", epoch, settings.epochs, settings.patience, by_accuracy=True, stateful=memory
        )

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        edges, from_itself = self._neighborhoods(batch)
        within = [
            SparseOperator(each, self.context.device) @ messages[-each.shape[1] :]
            for each, messages in zip(edges, self._messages, strict=True)
        ]
        return (_logits(within, self._weights) + from_itself).cpu().numpy()

    def contributions(self, document: Batch) -> Contributions:
        edges, from_itself = self._neighborhoods(document)
        words = edges[0].indices
        within = [
            torch.from_numpy(each.data[:, None]).to(messages) * messages[-each.shape[1] :][words]
            for each, messages in zip(edges, self._messages, strict=True)
        ]
        values = to_array(_logits(within, self._weights))
        return Contributions(words, values, to_array(from_itself[0]), "its own nodes")

    def state_dict(self) -> Arrays:
        state = {name: to_array(each) for name, each in self._weights._asdict().items()}
        for number, graph in enumerate(self._graphs):
            state |= prefixed(str(number), graph.state_dict())
        return state | {"messages": to_array(self._messages)}

    def load_state_dict(self, state: Arrays) -> None:
        self._graphs = [
            FrozenGraph.restore(self.context, under(str(number), state)) for number in range(GRAPHS)
        ]
        *weights, self._messages = (
            torch.from_numpy(state[name]).to(self.context.device)
            for name in (*_Weights._fields, "messages")
        )
        self._weights = _Weights(*weights)

    def _neighborhoods(self, batch: Batch) -> tuple[list[csr_array], Tensor]:
        """The documents' rows of each Â over the words, and what their own nodes add."""
        device, weights = self.context.device, self._weights
        rows = [graph.rows(batch.tokens) for graph in self._graphs]
        edges, loops = [each for each, _ in rows], torch.from_numpy(rows[0][1]).to(device)
        own = self._messages[:, torch.from_numpy(batch.nodes).to(device)]
        if len(new := np.flatnonzero(batch.nodes == NO_NODE)):
            within = [
                SparseOperator(each[new], device) @ w
                for each, w in zip(edges, weights.inputs, strict=True)
            ]
            folded = torch.stack(_hidden(within, weights)) @ weights.output
            own[:, torch.from_numpy(new).to(device)] = folded
        return edges, _logits(list(own * loops), weights)

    def _normalized_graphs(self, task: Task) -> list[csr_array]:
        tokens, threads = task.graph_tokens, self.context.threads
        weigher = EdgeWeigher.fit(tokens, self.context.graph)
        x = weigher.edges(tokens, threads)
        loops = eye_array(sum(x.shape), dtype=np.float32, format="csr")
        adjacencies, self._graphs = [], []
        total = self.word_graphs[0].sum()
        for graph in self.word_graphs:
            between_words = (
                graph * np.float32(total / graph.sum()) if total and graph.nnz else graph
            )
            whole = block_array([[None, x], [x.T, between_words]], format="csr") + loops
            adjacency, degrees = normalize(whole, threads)
            adjacencies.append(adjacency)
            self._graphs.append(FrozenGraph(weigher, degrees[len(tokens) :]))
        return adjacencies


class TensorGCN(OnThreeGraphs):
    graph_model = TensorNetwork
