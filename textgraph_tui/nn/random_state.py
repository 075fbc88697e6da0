"""Keeping torch's global random state as the calling program had it."""

from contextlib import AbstractContextManager, nullcontext

from textgraph_tui.config.request import TrainRequest


def fork_rng(request: TrainRequest, device: str) -> AbstractContextManager[object]:
    """Restores the generators of the CPU and of `device`. It imports torch only if it is used."""
    if not request.uses_torch:
        return nullcontext()
    import torch

    forked: AbstractContextManager[object] = torch.random.fork_rng(
        [] if device == "cpu" else [device], device_type="cuda"
    )
    return forked
