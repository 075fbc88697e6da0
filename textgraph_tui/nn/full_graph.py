"""What the models that train on the whole word-document graph at once have in common."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np
import torch
from scipy.sparse import block_array, csr_array, eye_array
from torch import Tensor

from textgraph_tui.graphs.builder import EdgeWeigher, build_graph, normalize, shared
from textgraph_tui.graphs.sizes import ENTRY_BYTES, GraphSize
from textgraph_tui.nn.criterion import Loss, criterion_for
from textgraph_tui.nn.fold_in import FoldIn
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.stages import Context, Task
from textgraph_tui.utils.arrays import Arrays, Floats


class Operator(Protocol):
    """A matrix, dense or sparse."""

    def __matmul__(self, dense: Tensor, /) -> Tensor: ...


class FullGraph(NamedTuple):
    """Â on the model's device. Its nodes are the documents and then the words."""

    adjacency: Operator
    training_rows: Operator  # the labelled documents' rows, which are all that the loss needs
    fold_in: FoldIn

    @classmethod
    def build(cls, task: Task, context: Context, word_graph: csr_array | None = None) -> Self:
        """Put the result of `normalized_adjacency`, whose arguments these are, on the device."""
        adjacency, fold_in = normalized_adjacency(task, context, word_graph)
        return cls(
            SparseOperator(adjacency, context.device, symmetric=True),
            SparseOperator(adjacency[task.training.batch.nodes], context.device),
            fold_in,
        )


def normalized_adjacency(
    task: Task, context: Context, word_graph: csr_array | None = None
) -> tuple[csr_array, FoldIn]:
    """Â = D^-1/2 A D^-1/2 and its fold-in. `word_graph` replaces TextGCN's PMI edges in A."""
    tokens, settings, threads = task.graph_tokens, context.graph, context.threads
    weigher = EdgeWeigher.fit(tokens, settings)
    if word_graph is None:
        raw = shared(
            "adjacency",
            tokens,
            settings,
            lambda: build_graph(tokens, settings, threads, task.report).adjacency,
        )
    else:
        x = weigher.edges(tokens, threads)
        loops = eye_array(sum(x.shape), dtype=np.float32, format="csr")
        raw = block_array([[None, x], [x.T, word_graph]], format="csr") + loops
    adjacency, degrees = normalize(raw, threads)
    return adjacency, FoldIn(weigher, degrees[len(tokens) :], context.device)


def bytes_to_propagate(size: GraphSize, width: float, context: Context) -> float:
    """The host memory for Â and its tiles, and for each node's weights, moments and activations."""
    on_host = 2 * ENTRY_BYTES * size.entries + 11 * 4 * width * size.nodes
    return max(size.bytes_to_build, on_host if context.device == "cpu" else 0)


@dataclass(frozen=True)
class Prior:
    """The label space's prior logits: a fixed output bias for a network that learns none."""

    logits: Floats

    @classmethod
    def fit(cls, task: Task, context: Context) -> Self:
        return cls(context.label_space.prior_logits(task.training.labels, context.classes))

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(state["offsets"])

    def state_dict(self) -> Arrays:
        return {"offsets": self.logits}

    def objective(self, task: Task, context: Context) -> Callable[[Tensor], Loss]:
        """The training loss, as a function of the training documents' logits before the bias."""
        criterion = criterion_for(context.label_space)
        bias, *targets = (
            torch.from_numpy(each).to(context.device)
            for each in (self.logits, *task.training.targets())
        )
        return lambda logits: criterion(logits + bias, *targets)

    def named_with(self, remainder_name: str) -> str:
        """The name of an explanation's remainder, once this bias is part of it."""
        return f"{remainder_name} with the label's prior" if self.logits.any() else remainder_name
