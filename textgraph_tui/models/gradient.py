"""The gradient loop that torch models share."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from textgraph_tui.models.base import Context, Step


class Loss(NamedTuple):
    value: Tensor
    right: Tensor  # whether each document got its label
    fraction: float  # of the epoch, once this loss is taken


def classification_loss(logits: Tensor, labels: Tensor, fraction: float = 1.0) -> Loss:
    return Loss(cross_entropy(logits, labels), logits.argmax(dim=1) == labels, fraction)


def start_torch(context: Context) -> None:
    torch.manual_seed(context.seed)
    torch.set_num_threads(context.threads)


def descend(
    losses: Callable[[], Iterator[Loss]], optimizer: torch.optim.Optimizer
) -> Callable[[], Iterator[Step]]:
    """An epoch that takes a step for each loss. The generator resumes on the updated weights."""

    def epoch() -> Iterator[Step]:
        for loss in losses():
            optimizer.zero_grad()
            loss.value.backward()
            optimizer.step()
            accuracy = loss.right.float().mean().item()
            yield Step(loss.fraction, len(loss.right), loss.value.item(), accuracy)

    return epoch
