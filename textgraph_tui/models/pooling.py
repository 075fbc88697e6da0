"""Maxima and sums over a node's edges, or over a document's rows. Nothing is padded."""

from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from textgraph_tui.corpus.tokens import Tokens
from textgraph_tui.graphs.matrices import rows_of
from textgraph_tui.graphs.strongest import strongest_gradients, strongest_messages
from textgraph_tui.models.sparse import SparseOperator


def max_over_edges(edges: csr_array, weights: Tensor, states: Tensor) -> Tensor:
    """For each row and each column of the states, the largest weight × state; 0 with no edge."""
    if states.is_cuda:
        return max_of_listed_messages(edges, weights, states.float())
    result: Tensor = _Strongest.apply(states.float(), weights, edges)  # type: ignore[no-untyped-call]
    return result


def max_of_listed_messages(edges: csr_array, weights: Tensor, states: Tensor) -> Tensor:
    targets, sources = (
        torch.from_numpy(each).to(states.device, torch.int64)
        for each in (rows_of(edges), edges.indices)
    )
    messages = weights[:, None] * states[sources]
    return states.new_zeros(edges.shape[0], states.shape[1]).scatter_reduce(
        0, targets[:, None].expand_as(messages), messages, "amax", include_self=False
    )


def max_by_document(documents: Tokens, rows: Tensor) -> Tensor:
    return max_over_edges(_membership(documents), torch.ones(len(rows), device=rows.device), rows)


def sum_by_document(documents: Tokens, rows: Tensor) -> Tensor:
    return SparseOperator(_membership(documents), rows.device) @ rows


def _membership(documents: Tokens) -> csr_array:
    count = len(documents.ids)
    entries = np.ones(count, np.float32), np.arange(count), documents.offsets
    return csr_array(entries, (len(documents), count))


class _Strongest(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, weights: Tensor, edges: csr_array) -> Tensor:
        ctx.inputs = edges, weights.detach().numpy(), states.detach().numpy()
        result, ctx.winners = strongest_messages(*ctx.inputs)
        return torch.from_numpy(result)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        edges, weights, states = ctx.inputs
        of_states, of_weights = strongest_gradients(
            edges, weights, states, ctx.winners, gradient.numpy()
        )
        return torch.from_numpy(of_states), torch.from_numpy(of_weights), None
