"""The gradient loop that torch models share."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from textgraph_tui.events import OnProgress
from textgraph_tui.nn.stages import Context, Epoch, TrainingScore
from textgraph_tui.utils.arrays import Arrays


class Loss(NamedTuple):
    value: Tensor
    right: Tensor  # whether each document got its label
    fraction: float  # of the epoch, once this loss is taken

    def detach(self) -> "Loss":
        return self._replace(value=self.value.detach())


def mean_score(losses: Sequence[Loss]) -> TrainingScore:
    """Over an epoch's documents. This is the epoch's one read-back from a GPU."""
    right = torch.cat([each.right for each in losses])
    total = torch.stack([each.value * len(each.right) for each in losses]).sum()
    return TrainingScore(*(torch.stack([total, right.sum()]) / len(right)).tolist())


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
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with torch.cuda.device(device):
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))


def gradient_epoch(
    losses: Callable[[], Iterator[Loss]], *optimizers: torch.optim.Optimizer
) -> Epoch:
    """An epoch that takes a step for each loss. The generator resumes on the updated weights."""

    def train_epoch(progress: OnProgress) -> TrainingScore:
        taken = []
        for loss in losses():
            loss.value.backward()
            for optimizer in optimizers:
                optimizer.step()
                optimizer.zero_grad()
            taken.append(loss.detach())
            progress(loss.fraction)
        return mean_score(taken)

    return train_epoch
