"""Max aggregation over a node's edges, and pooling over a document's rows. Nothing is padded."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.upload import Upload
from textgraph_tui.ops.max_aggregate import max_aggregate_backward, max_aggregate_forward


def max_aggregate(adjacency: SparseOperator, states: Tensor) -> Tensor:
    """max_j A_ij × states[j] for each row i, column by column. A row with no edge gets 0."""
    if states.is_cuda:
        return scatter_max(adjacency, states.float())
    edges = adjacency.pattern.matrix
    result: Tensor = _MaxAggregate.apply(states.float(), adjacency.values, edges)  # type: ignore[no-untyped-call]
    return result


def scatter_max(adjacency: SparseOperator, states: Tensor) -> Tensor:
    """`max_aggregate` in plain torch, which holds a message for every edge."""
    pattern = adjacency.pattern
    # Given the size of its output, repeat_interleave does not wait for the GPU.
    rows = torch.repeat_interleave(pattern.offsets.diff(), output_size=pattern.matrix.nnz).long()
    messages = adjacency.terms(states)
    return states.new_zeros(pattern.matrix.shape[0], states.shape[1]).scatter_reduce(
        0, rows[:, None].expand_as(messages), messages, "amax", include_self=False
    )


def pooling_matrix(documents: Tokens, upload: Upload) -> SparseOperator:
    """Documents by tokens, with a 1 for each of a document's own.

    Its product is sum pooling, and its `max_aggregate` is max pooling.
    """
    count = len(documents.ids)
    entries = np.ones(count, np.float32), np.arange(count), documents.offsets
    return SparseOperator(csr_array(entries, (len(documents), count)), upload).with_transpose()


class _MaxAggregate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weights: Tensor, edges: csr_array) -> Tensor:
        ctx.inputs = edges, weights.detach().numpy(), states.detach().numpy()
        result, ctx.argmax = max_aggregate_forward(*ctx.inputs)
        return torch.from_numpy(result)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        edges, weights, states = ctx.inputs
        of_states, of_weights = max_aggregate_backward(
            edges, weights, states, ctx.argmax, gradient.numpy()
        )
        return torch.from_numpy(of_states), torch.from_numpy(of_weights), None
