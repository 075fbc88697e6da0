"""From token states to a text's vector: pooling, and the layers that may follow it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from textgraph_tui.nn.encoder.hub import UnsupportedPoolingError
from textgraph_tui.utils.display import quoted

_ACTIVATIONS = ("ELU", "GELU", "Identity", "LeakyReLU", "Mish", "ReLU", "SiLU", "Sigmoid", "Tanh")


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


class Layer(nn.Module):
    """A module of sentence-transformers that follows the pooling, with its weights' own names."""

    config: dict[str, Any]  # what `layer_of` made it from


class Dense(Layer):
    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        activation_function: str = "torch.nn.Tanh",
        use_residual: bool = False,
    ) -> None:
        super().__init__()
        name = activation_function.rpartition(".")[2]
        if name not in _ACTIVATIONS or not activation_function.startswith("torch."):
            raise UnsupportedPoolingError(
                f"its activation {quoted(activation_function)} is not supported"
            )
        self.linear = nn.Linear(in_features, out_features, bias)
        self.activation: nn.Module = getattr(nn, name)()
        self.residual: nn.Module | None = None
        if use_residual:
            resizes = in_features != out_features
            self.residual = (
                nn.Linear(in_features, out_features, False) if resizes else nn.Identity()
            )

    def forward(self, vectors: Tensor) -> Tensor:
        outputs: Tensor = self.activation(self.linear(vectors))
        return outputs if self.residual is None else outputs + self.residual(vectors)


class LayerNorm(Layer):
    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(dimension)

    def forward(self, vectors: Tensor) -> Tensor:
        normalized: Tensor = self.norm(vectors)
        return normalized


class Normalize(Layer):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=1)


class Truncate(Layer):
    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.dimension = dimension

    def forward(self, vectors: Tensor) -> Tensor:
        return vectors[:, : self.dimension]


LAYERS: dict[str, type[Layer]] = {
    each.__name__: each for each in (Dense, LayerNorm, Normalize, Truncate)
}


def layer_of(config: dict[str, Any]) -> Layer:
    """A new layer of `config["kind"]`, whose arguments are the rest of `config`."""
    layer = LAYERS[config["kind"]](**{key: each for key, each in config.items() if key != "kind"})
    layer.config = config
    return layer
