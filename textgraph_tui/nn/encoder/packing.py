"""Running a batch on the CPU without its padding: the texts are packed into one long row.

Every layer but attention treats each position alone, so only attention has to know the texts.
"""

from itertools import groupby
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

_NAME = "packed"
# The model types that can be packed, and whether their positions begin after the padding's id.
_OFFSETS_POSITIONS = {
    "bert": False,
    "distilbert": False,
    "electra": False,
    "camembert": True,
    "roberta": True,
    "xlm-roberta": True,
}


def can_pack(config: Any) -> bool:
    return config.model_type in _OFFSETS_POSITIONS and not getattr(config, "is_decoder", False)


def packed_states(network: Any, ids: Tensor, mask: Tensor) -> Tensor:
    """The last layer's states, of shape (texts, positions, width), with zeros for the padding."""
    config, is_text = network.config, mask.bool()
    positions = is_text.nonzero()[:, 1]
    if _OFFSETS_POSITIONS[config.model_type]:
        # These count past the padding's id even within a text, which may spell it as "<pad>".
        counts = ids != config.pad_token_id
        positions = (counts.cumsum(dim=1) * counts + config.pad_token_id)[is_text]
    runs = [(len(list(run)), length) for length, run in groupby(mask.sum(dim=1).tolist())]
    usual, config._attn_implementation = config._attn_implementation, _NAME
    try:
        output = network(input_ids=ids[is_text][None], position_ids=positions[None], runs=runs)
    finally:
        config._attn_implementation = usual
    packed = output.last_hidden_state[0]
    states: Tensor = packed.new_zeros((*mask.shape, packed.shape[1]))
    return states.index_put((is_text,), packed)


def _attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    runs: list[tuple[int, int]],
    scaling: float,
    dropout: float,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attention within each text. `runs` has the count and length of each run of equal texts."""
    sizes = [count * length for count, length in runs]
    # From (1, heads, pieces, width) to (pieces, heads, width), which is how they lie in memory.
    parts = (each[0].transpose(0, 1).split(sizes) for each in (query, key, value))
    outputs = []
    for run, *inputs in zip(runs, *parts, strict=True):
        queries, keys, values = (each.unflatten(0, run).transpose(1, 2) for each in inputs)
        output = scaled_dot_product_attention(
            queries, keys, values, dropout_p=dropout, scale=scaling
        )
        outputs.append(output.transpose(1, 2).flatten(0, 1))
    return torch.cat(outputs)[None], None


AttentionInterface.register(_NAME, _attention)
AttentionMaskInterface.register(_NAME, lambda *_, **__: None)
