"""From an encoder's token states to a vector for each text, as sentence-transformers defines it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class PoolingConfig:
    modes: Sequence[str]  # their vectors are concatenated
    include_prefix: bool = True


def pool(states: Tensor, mask: Tensor, modes: Sequence[str], skipped: int = 0) -> Tensor:
    """Texts are padded on the right. Their first `skipped` tokens are left out, but never all."""
    if skipped:
        positions = torch.arange(mask.shape[1], device=mask.device)
        mask = mask * (positions >= (mask.sum(dim=1, keepdim=True) - 1).clamp(max=skipped))
    return torch.cat([_pool(states, mask, mode) for mode in modes], dim=1)


def _pool(states: Tensor, mask: Tensor, mode: str) -> Tensor:
    if mode == "max":
        return states.masked_fill(mask[..., None] == 0, -torch.inf).amax(dim=1)
    if mode == "first":
        mask = mask * (mask.cumsum(dim=1) == 1)
    elif mode == "last":
        mask = mask * (mask.cumsum(dim=1) == mask.sum(dim=1, keepdim=True))
    elif mode == "weighted_mean":
        mask = mask * torch.arange(1, mask.shape[1] + 1, device=mask.device)
    total = mask.sum(dim=1, keepdim=True)
    divisor = total.sqrt() if mode == "mean_sqrt_len" else total
    return (states * mask[..., None]).sum(dim=1) / divisor
