"""The gradient loop that torch models share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from textgraph_tui.models.base import Context, Step
from textgraph_tui.runs.arrays import Arrays


class Loss(NamedTuple):
    value: Tensor
    right: Tensor  # whether each document got its label
    fraction: float  # of the epoch, once this loss is taken

    def step(self) -> Step:
        # In one tensor, so that a GPU is waited for once.
        figures = torch.stack([self.value.detach(), self.right.float().mean()]).tolist()
        return Step(self.fraction, len(self.right), *figures)


def classification_loss(logits: Tensor, labels: Tensor, fraction: float = 1.0) -> Loss:
    if labels.dtype is torch.bool:  # a row of several labels for each document
        value = binary_cross_entropy_with_logits(logits, labels.to(logits), reduction="sum")
        return Loss(value / len(labels), ((logits > 0) == labels).all(dim=1), fraction)
    return Loss(cross_entropy(logits, labels), logits.argmax(dim=1) == labels, fraction)


def start_torch(context: Context) -> None:
    torch.manual_seed(context.seed)
    torch.set_num_threads(context.threads)


def glorot(rows: int, columns: int, device: str) -> Tensor:
    """Drawn on the CPU, so that a seed starts from the same weights on any device."""
    return torch.nn.init.xavier_uniform_(torch.empty(rows, columns)).to(device).requires_grad_()


def to_array(tensor: Tensor) -> NDArray[np.float32]:
    """A copy, which later steps leave alone."""
    return tensor.detach().to("cpu", copy=True).numpy()


def module_arrays(module: nn.Module) -> Arrays:
    return {name: to_array(each) for name, each in module.state_dict().items()}


def load_module(module: nn.Module, arrays: Arrays) -> None:
    module.load_state_dict({name: torch.from_numpy(each) for name, each in arrays.items()})


def has_bfloat16(device: str) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device == "cpu":
        return bool(torch.cpu._is_avx512_bf16_supported())
    with torch.cuda.device(device):
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))


def descend(
    losses: Callable[[], Iterator[Loss]], *optimizers: torch.optim.Optimizer
) -> Callable[[], Iterator[Step]]:
    """An epoch that takes a step for each loss. The generator resumes on the updated weights."""

    def epoch() -> Iterator[Step]:
        for loss in losses():
            loss.value.backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
            yield loss.step()

    return epoch
