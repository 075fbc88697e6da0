"""Adam for tables, of which a step uses only a few rows."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam


class RowAdam(torch.optim.Optimizer):
    """torch's SparseAdam by way of its fused kernel, for gradients that name each row once."""

    def __init__(self, tables: list[torch.nn.Parameter], learning_rate: float) -> None:
        super().__init__(tables, {})
        self._rate = learning_rate
        self._tables = [
            (each, torch.zeros_like(each), torch.zeros_like(each), each.new_zeros(()))
            for each in tables
        ]

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for *wholes, steps in self._tables:
            gradient: Tensor | None = wholes[0].grad
            if gradient is None:
                continue
            rows = gradient._indices()[0]
            weights, means, squares = parts = [each.index_select(0, rows) for each in wholes]
            adam(
                *([weights], [gradient._values().contiguous()], [means], [squares], [], [steps]),
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self._rate,
                weight_decay=0,
                eps=1e-8,
                maximize=False,
            )
            for whole, part in zip(wholes, parts, strict=True):
                whole.index_copy_(0, rows, part)
