"""Dropout that does not dominate an epoch on the CPU."""

from typing import Any

import torch
from torch import Tensor, nn

_LEVELS = 1 << 16


def dropout(values: Tensor, rate: float) -> Tensor:
    """Zero each value with this probability, to 16 bits, and scale the rest to keep the mean.

    On the CPU torch draws a number for each value, on one thread. Here each draw decides four.
    """
    if values.is_cuda or rate == 0:
        return torch.nn.functional.dropout(values, rate)
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    draws = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(1 << 63), None)
    levels = draws.view(torch.int16)[: values.numel()].view(values.shape)
    kept = levels.ge_(dropped - _LEVELS // 2).to(values.dtype)
    return values * kept.mul_(_LEVELS / (_LEVELS - dropped))


class Dropping(nn.Module):
    """Layers whose settings have a rate of dropout."""

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings

    def drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.settings.dropout) if self.training else values
