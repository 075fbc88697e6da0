"""What the stages that descend a gradient share: their batches, epochs and checkpoints."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from textgraph_tui.classification.label_spaces import Labels
from textgraph_tui.events import OnProgress
from textgraph_tui.nn.criterion import Loss
from textgraph_tui.stages import Context, Epoch, TrainingScore
from textgraph_tui.utils.arrays import Arrays, under

_BATCHES_SORTED_TOGETHER = 16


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


def shuffled_batches(
    count: int, size: int, lengths: NDArray[np.int64] | None, random: np.random.Generator
) -> list[NDArray[np.int64]]:
    """One epoch's batches of `size` indices below `count`, bucketed by any `lengths`."""
    order, total = random.permutation(count), math.ceil(count / size)
    if lengths is not None and total >= _BATCHES_SORTED_TOGETHER:
        group = np.arange(count) // (size * _BATCHES_SORTED_TOGETHER)
        order = order[np.lexsort((lengths[order], group))]
    batches = np.split(order, range(size, count, size))
    return [batches[at] for at in random.permutation(total)]


class TorchState:
    """The optimisers with their weights, any other tensors, and the random generators' states."""

    def __init__(self, *optimizers: torch.optim.Optimizer, others: Sequence[Tensor] = ()) -> None:
        self._optimizers = optimizers
        groups = [group for each in optimizers for group in each.param_groups]
        self._tensors = [*(weight for group in groups for weight in group["params"]), *others]
        self._device = self._tensors[0].device

    def state_dict(self) -> Arrays:
        state = {f"tensor{number}": each for number, each in enumerate(self._tensors)}
        for number, optimizer in enumerate(self._optimizers):
            for weight, moments in optimizer.state_dict()["state"].items():
                state |= {f"optimizer{number}.{weight}.{key}": x for key, x in moments.items()}
        state["cpu"] = torch.get_rng_state()
        if self._device.type == "cuda":
            state["cuda"] = torch.cuda.get_rng_state(self._device)
        return {name: each.detach().cpu().numpy() for name, each in state.items()}

    @torch.no_grad()
    def load_state_dict(self, state: Arrays) -> None:
        for number, each in enumerate(self._tensors):
            each.copy_(torch.from_numpy(state[f"tensor{number}"]))
        for number, optimizer in enumerate(self._optimizers):
            whole = optimizer.state_dict()
            for name, array in under(f"optimizer{number}", state).items():
                weight, key = name.split(".")
                whole["state"].setdefault(int(weight), {})[key] = torch.tensor(array)
            optimizer.load_state_dict(whole)
        torch.set_rng_state(torch.from_numpy(state["cpu"]))
        if self._device.type == "cuda" and "cuda" in state:
            torch.cuda.set_rng_state(torch.from_numpy(state["cuda"]), self._device)
