"""The pooling and the prefix that an encoder's sentence-transformers files ask for."""

import re
from pathlib import PurePath

from textgraph_tui.nn.encoder.sentence_pooling import PoolingConfig
from textgraph_tui.nn.encoder.snapshot import Snapshot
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


class UnsupportedPoolingError(ValueError):
    pass


def read_pooling(snapshot: Snapshot) -> PoolingConfig:
    """That of its Pooling module, or else the mean."""
    config = snapshot.read_config("1_Pooling/config.json")
    switched_on = [mode for mode, (_, switch) in _MODES.items() if config.get(switch)]
    named = config.get("pooling_mode") or switched_on or "mean"
    modes = [named] if isinstance(named, str) else named
    if unknown := [mode for mode in modes if mode not in _MODES]:
        raise UnsupportedPoolingError(f"its pooling mode {quoted(unknown[0])} is not supported")
    return PoolingConfig([_MODES[mode][0] for mode in modes], config.get("include_prompt", True))


def read_prompt(snapshot: Snapshot) -> str:
    """Its prompt for classification, or else its default one, or else nothing."""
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
