"""The gradient descent loop, and small helpers for torch modules."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from textgraph_tui.classification.label_spaces import Labels
from textgraph_tui.events import OnProgress
from textgraph_tui.nn.criterion import Loss
from textgraph_tui.stages import Context, Epoch, TrainingScore
from textgraph_tui.utils.arrays import Arrays


def mean_score(losses: Sequence[Loss]) -> TrainingScore:
    """The mean loss and accuracy of an epoch's batches, in one read-back from a GPU."""
    correct = torch.cat([each.correct for each in losses])
    total = torch.stack([each.value * len(each.correct) for each in losses]).sum()
    return TrainingScore(*(torch.stack([total, correct.sum()]) / len(correct)).tolist())


def start_torch(context: Context) -> None:
    """Set torch's seed and its number of threads."""
    torch.manual_seed(context.seed)
    torch.set_num_threads(context.threads)


def glorot(rows: int, columns: int, device: str = "cpu") -> nn.Parameter:
    """Glorot-uniform weights, drawn on the CPU so that a seed gives the same on any device."""
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(rows, columns)).to(device))


def add_prior(bias: Tensor, labels: Labels, context: Context) -> None:
    """Add the label space's prior logits for these training labels to a new output bias."""
    prior = context.label_space.prior_logits(labels, context.classes)
    bias.detach().add_(torch.from_numpy(prior).to(bias))


def to_array(tensor: Tensor) -> NDArray[np.float32]:
    """A copy on the host, which later steps do not change."""
    return tensor.detach().to("cpu", copy=True).numpy()


def lazy_arrays(tensors: Mapping[str, Tensor]) -> Callable[[], Arrays]:
    """Copy the tensors on their own device, and give a function that reads the copies back."""
    copies = {name: each.detach().clone() for name, each in tensors.items()}
    return lambda: {name: each.cpu().numpy() for name, each in copies.items()}


def module_arrays(module: nn.Module) -> Arrays:
    return {name: to_array(each) for name, each in module.state_dict().items()}


def load_module(module: nn.Module, arrays: Arrays) -> None:
    module.load_state_dict({name: torch.from_numpy(each) for name, each in arrays.items()})


def has_bfloat16(device: str) -> bool:
    """Whether the hardware has bfloat16. Emulated, it is slower than float32."""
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
