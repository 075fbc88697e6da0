"""A text's vector, by the pooling and the prefix that sentence-transformers' files ask for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath

import torch
from torch import Tensor

from textgraph_tui.nn.encoder.hub import Snapshot, UnsupportedPoolingError
from textgraph_tui.utils.display import quoted

# By `pooling_mode`: our name, and the older format's switch. Switches concatenate in this order.
_MODES = {
    "cls": ("first", "pooling_mode_cls_token"),
    "max": ("max", "pooling_mode_max_tokens"),
    "mean": ("mean", "pooling_mode_mean_tokens"),
    "mean_sqrt_len_tokens": ("mean_sqrt_len", "pooling_mode_mean_sqrt_len_tokens"),
    "weightedmean": ("weighted_mean", "pooling_mode_weightedmean_tokens"),
    "lasttoken": ("last", "pooling_mode_lasttoken"),
}
# E5 gives its prefix only in its model cards. The path may be that of a snapshot in the cache.
_E5 = re.compile(r"(?:^|[/_-])e5[_-](?:small|base|large)(?![^/]*instruct)[^/]*(?:/snapshots/\w+)?$")


@dataclass(frozen=True)
class PoolingConfig:
    modes: Sequence[str]  # their vectors are concatenated
    include_prefix: bool = True


def pool(states: Tensor, mask: Tensor, modes: Sequence[str], skipped: int = 0) -> Tensor:
    """Pool token states into a vector for each text.

    Texts are padded on the right. Their first `skipped` tokens are left out, but never all.
    """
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


def read_pooling(snapshot: Snapshot) -> PoolingConfig:
    """Read the pooling of the encoder's Pooling module. Without one it is the mean."""
    config = snapshot.read_config("1_Pooling/config.json")
    switched_on = [mode for mode, (_, switch) in _MODES.items() if config.get(switch)]
    named = config.get("pooling_mode") or switched_on or "mean"
    modes = [named] if isinstance(named, str) else named
    if unknown := [mode for mode in modes if mode not in _MODES]:
        raise UnsupportedPoolingError(f"its pooling mode {quoted(unknown[0])} is not supported")
    return PoolingConfig([_MODES[mode][0] for mode in modes], config.get("include_prompt", True))


def read_prompt(snapshot: Snapshot) -> str:
    """Read the encoder's prompt for classification, or else its default one, or else ""."""
    config = snapshot.read_config("config_sentence_transformers.json")
    prompts = config.get("prompts") or {}
    names = [name for name in prompts if name.lower() == "classification"]
    if default := config.get("default_prompt_name"):
        if default not in prompts:
            raise ValueError(f"its default prompt, {quoted(default)}, is not among its prompts")
        names.append(default)
    return next((prompts[name] for name in names if prompts[name]), "")


def prefix_by_name(name: str) -> str:
    """The prefix that the model card of this name or folder asks for, if it is known."""
    return "query: " if _E5.search(PurePath(name).as_posix().lower()) else ""
