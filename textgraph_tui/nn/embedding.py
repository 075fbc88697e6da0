"""Embedding tables of which a step reads and updates only a few rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Indices


class Lookup(NamedTuple):
    """Rows of a table, as `numpy.unique` gives them. On a GPU, finding these would wait for it."""

    unique: Tensor
    inverse: Tensor

    @classmethod
    def of(cls, rows: Indices, upload: Upload) -> Self:
        unique, inverse = np.unique(rows, return_inverse=True)
        return cls(upload(unique.astype(np.int64)), upload(inverse))


class LazyEmbedding(nn.Module):
    """As `nn.Embedding`, but the gradient goes to the rows last looked up, for `LazyAdam`."""

    def __init__(self, weight: Tensor, rate_factor: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)
        self.rate_factor = rate_factor  # multiplies the optimiser's learning rate
        self.last_lookup: tuple[Tensor, Tensor] | None = None  # the rows, and their values

    def forward(self, lookup: Lookup) -> Tensor:
        values = self.weight.detach().index_select(0, lookup.unique)
        if torch.is_grad_enabled():
            self.last_lookup = lookup.unique, values.requires_grad_()
        return values.index_select(0, lookup.inverse)


class LazyAdam(torch.optim.Optimizer):
    """The updates of `torch.optim.SparseAdam`, by way of Adam's fused kernel."""

    def __init__(self, embeddings: Sequence[LazyEmbedding], learning_rate: float) -> None:
        # Marked as fused, so that loading a state puts the count of steps on the table's device.
        super().__init__([each.weight for each in embeddings], {"fused": True})
        self._embeddings, self._learning_rate = embeddings, learning_rate
        for each in embeddings:
            moments = {name: torch.zeros_like(each.weight) for name in ("means", "squares")}
            self.state[each.weight] = moments | {"step": each.weight.new_zeros(())}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for embedding in self._embeddings:
            lookup, embedding.last_lookup = embedding.last_lookup, None
            if lookup is None or (gradient := lookup[1].grad) is None:
                continue
            (rows, values), state = lookup, self.state[embedding.weight]
            tables = embedding.weight, state["means"], state["squares"]
            means, squares = (each.index_select(0, rows) for each in tables[1:])
            adam(
                *([values], [gradient], [means], [squares], [], [state["step"]]),
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self._learning_rate * embedding.rate_factor,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
            for table, updated in zip(tables, (values, means, squares), strict=True):
                table.index_copy_(0, rows, updated)
