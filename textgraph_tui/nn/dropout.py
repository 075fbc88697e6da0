"""Dropout with a faster random mask on the CPU."""

from typing import TYPE_CHECKING, Any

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


def relu_dropout_linear(inputs: Tensor, rate: float, weights: Tensor) -> Tensor:
    """dropout(ReLU(inputs)) @ weights, fused on the CPU."""
    if inputs.is_cuda or rate == 0:
        return dropout(inputs.relu(), rate) @ weights
    outputs: Tensor = _ReluDropoutLinear.apply(inputs, rate, weights)  # type: ignore[no-untyped-call]
    return outputs


def _draw_kept(values: Tensor, rate: float) -> tuple[Tensor, float]:
    """A mask of ones and zeros in the values' shape, and the scale that keeps their mean."""
    dropped = min(round(rate * _LEVELS), _LEVELS - 1)
    draws = torch.empty((values.numel() + 3) // 4, dtype=torch.int64).random_(-(1 << 63), None)
    levels = draws.view(torch.int16)[: values.numel()].view(values.shape)
    return levels.ge_(dropped - _LEVELS // 2).to(values.dtype), _LEVELS / (_LEVELS - dropped)


class _ReluDropoutLinear(torch.autograd.Function):
    """Allocates one large tensor in each pass, where autograd would allocate three.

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


class Dropout(nn.Dropout):
    """As `nn.Dropout`, by way of `dropout`."""

    if TYPE_CHECKING:  # nn.Module's returns Any

        def __call__(self, values: Tensor) -> Tensor: ...

    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p) if self.training else values


def use_fast_dropout(network: nn.Module) -> None:
    """Replace each `nn.Dropout` of a library's network with ours."""
    for name, module in list(network.named_modules()):
        if type(module) is nn.Dropout:
            network.set_submodule(name, Dropout(module.p))
