"""The checkpoint of a stage that trains with torch."""

from collections.abc import Sequence

import torch
from torch import Tensor

from textgraph_tui.utils.arrays import Arrays, under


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
