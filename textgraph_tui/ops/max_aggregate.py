"""Max aggregation over weighted edges, and its gradients, on the CPU."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui import _native
from textgraph_tui.ops.conversions import native_rows
from textgraph_tui.utils.arrays import Floats


def max_aggregate_forward(
    edges: csr_array, weights: Floats, states: Floats
) -> tuple[Floats, NDArray[np.int32]]:
    """The largest of weight × state over each row's edges, by column, and which edge gave it."""
    return _native.max_aggregate(native_rows(edges), weights, states)


def max_aggregate_backward(
    edges: csr_array, weights: Floats, states: Floats, winners: NDArray[np.int32], gradient: Floats
) -> tuple[Floats, Floats]:
    """The gradients of the states and of the weights."""
    return _native.max_aggregate_backward(native_rows(edges), weights, states, winners, gradient)
