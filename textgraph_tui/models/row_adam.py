"""Adam for tables, of which a step uses only a few rows."""

from typing import Any

import torch
from torch import Tensor
from torch.optim.adam import adam


class RowAdam(torch.optim.Optimizer):
    """torch's SparseAdam by way of its fused kernel, for gradients that name each row once."""

    def __init__(self, tables: list[torch.nn.Parameter], learning_rate: float) -> None:
        # Marked as fused, so that loading a state puts the count of steps on the table's device.
        super().__init__(tables, {"fused": True})
        self._rate = learning_rate
        for each in tables:
            moments = {name: torch.zeros_like(each) for name in ("means", "squares")}
            self.state[each] = moments | {"step": each.new_zeros(())}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for table, state in self.state.items():
            wholes, steps = (table, state["means"], state["squares"]), state["step"]
            gradient: Tensor | None = table.grad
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
