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
    kept, scale = _draw_kept(values, rate)
    return values * kept.mul_(scale)


def rectified_layer(inputs: Tensor, rate: float, weights: Tensor) -> Tensor:
    """dropout(ReLU(inputs)) @ weights, for the inputs of a whole graph."""
    if inputs.is_cuda or rate == 0:
        return dropout(inputs.relu(), rate) @ weights
    outputs: Tensor = _RectifiedLayer.apply(inputs, rate, weights)  # type: ignore[no-untyped-call]
    return outputs


def _draw_kept(values: Tensor, rate: float) -> tuple[Tensor, float]:
    """Ones and zeros in the values' shape, and the scale that keeps their mean."""
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    draws = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(1 << 63), None)
    levels = draws.view(torch.int16)[: values.numel()].view(values.shape)
    return levels.ge_(dropped - _LEVELS // 2).to(values.dtype), _LEVELS / (_LEVELS - dropped)


class _RectifiedLayer(torch.autograd.Function):
    """One large tensor each way, where autograd makes three.

    The weights are transposed because MKL takes several times as long for a narrow result.
    """

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, rate: float, weights: Tensor) -> Tensor:
        kept, ctx.scale = _draw_kept(inputs, rate)
        hidden, transposed = kept.mul_(inputs).relu_(), (ctx.scale * weights.T).contiguous()
        ctx.save_for_backward(hidden, transposed)
        return torch.mm(hidden, transposed.T)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, Tensor]:
        hidden, transposed = ctx.saved_tensors
        of_inputs = gradient @ transposed
        torch.ops.aten.threshold_backward(of_inputs, hidden, 0, grad_input=of_inputs)
        return of_inputs, None, ctx.scale * (gradient.T @ hidden).T


class Dropping(nn.Module):
    """Layers whose settings have a rate of dropout."""

    def __init__(self, settings: Any) -> None:
        super().__init__()
        self.settings = settings

    def drop(self, values: Tensor) -> Tensor:
        return dropout(values, self.settings.dropout) if self.training else values
