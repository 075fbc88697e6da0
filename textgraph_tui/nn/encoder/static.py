"""A static encoder, such as model2vec's: a table with one vector for each subword."""

from types import SimpleNamespace
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig

STATIC = "static"  # its `model_type`


class StaticTable(nn.Module):
    """Stands in for a transformer, with each subword's row as its state.

    The last row is zero. It is the padding, and so the vector of a text with no subword.
    """

    def __init__(self, vocab_size: int, hidden_size: int, **_: Any) -> None:
        super().__init__()
        sizes = {"vocab_size": vocab_size, "hidden_size": hidden_size, "pad_token_id": vocab_size}
        self.config = _StaticConfig(**sizes)
        self.table: nn.Embedding = nn.Embedding.from_pretrained(
            torch.zeros(vocab_size + 1, hidden_size), freeze=False, padding_idx=vocab_size
        )

    @classmethod
    def of(cls, weights: dict[str, Tensor]) -> Self:
        """From the tensors that sentence-transformers or model2vec saves."""
        rows = weights["embedding.weight" if "embedding.weight" in weights else "embeddings"]
        if not rows.is_floating_point():
            raise ValueError("its weights are quantised")
        if "mapping" in weights:
            rows = rows[weights["mapping"].long()]
        if "weights" in weights:
            rows = rows.float() * weights["weights"][:, None]
        static = cls(*rows.shape)
        static.table.weight.detach()[:-1] = rows
        return static

    @property
    def device(self) -> torch.device:
        return self.table.weight.device

    def get_input_embeddings(self) -> nn.Embedding:
        return self.table

    def forward(self, input_ids: Tensor, attention_mask: Tensor) -> SimpleNamespace:
        return SimpleNamespace(last_hidden_state=self.table(input_ids))


class _StaticConfig(PreTrainedConfig):  # type: ignore[misc]
    model_type = STATIC
