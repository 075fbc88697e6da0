"""A Hugging Face encoder and its tokeniser: from texts to a vector each."""

import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer
from torch import Tensor, nn

from textgraph_tui.models.gradient import load_module, module_arrays
from textgraph_tui.models.hub import download_encoder, empty_encoder
from textgraph_tui.models.network import rounded_up
from textgraph_tui.models.upload import Upload
from textgraph_tui.runs.arrays import Arrays, array_of_text, prefixed, text_of_array, under

Pieces = NDArray[np.int64]  # one text's subword ids

_PIECES_AT_ONCE = 2048
# Tokenising a long text only to cut it short is slow, and no piece is near this long.
_CHARACTERS_A_PIECE = 50

# The model types whose only mask is that of the padding.
FULL_ATTENTION = ("bert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta")


class PaddedBatch(NamedTuple):
    """Each is texts by positions."""

    ids: Tensor
    mask: Tensor  # 1 for text, 0 for padding


class Encoder(nn.Module):
    def __init__(self, network: Any, tokenizer: Tokenizer, pooling: str) -> None:
        super().__init__()
        self.network, self._tokenizer, self._pooling = network, tokenizer, pooling
        self.width: int = network.config.hidden_size
        self._most_pieces: int = (tokenizer.truncation or {})["max_length"]

    @classmethod
    def pretrained(cls, name: str, max_tokens: int, pooling: str) -> Self:
        return cls(*download_encoder(name, max_tokens), pooling)

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        """From nothing but what `state` gave."""
        network = empty_encoder(json.loads(text_of_array(state["config"])))
        tokenizer = Tokenizer.from_str(text_of_array(state["tokenizer"]))
        encoder = cls(network, tokenizer, text_of_array(state["pooling"]))
        encoder.load_weights(state)
        return encoder

    def state(self) -> Arrays:
        config = self.network.config.to_json_string(use_diff=False)
        texts = {"config": config, "tokenizer": self._tokenizer.to_str(), "pooling": self._pooling}
        weights = prefixed("weights", module_arrays(self.network))
        return weights | {k: array_of_text(v) for k, v in texts.items()}

    def load_weights(self, state: Arrays) -> None:
        load_module(self.network, under("weights", state))

    def pieces(self, texts: Sequence[str]) -> list[Pieces]:
        longest = _CHARACTERS_A_PIECE * self._most_pieces
        # The tokeniser refuses half a surrogate pair.
        cut = [text[:longest].encode(errors="replace").decode() for text in texts]
        return [np.array(each.ids, np.int64) for each in self._tokenizer.encode_batch_fast(cut)]

    def collate(self, texts: Sequence[Pieces], upload: Upload) -> PaddedBatch:
        lengths = np.array(list(map(len, texts)))
        padded = min(rounded_up(max(1, int(lengths.max()))), self._most_pieces)
        mask = np.arange(padded) < lengths[:, None]
        ids = np.full(mask.shape, self.network.config.pad_token_id, np.int64)
        ids[mask] = np.concatenate(texts)
        mask[:, 0] = True  # for a tokeniser that gives an empty text no piece
        return PaddedBatch(upload(ids), upload(mask.astype(np.int64)))

    def forward(self, batch: PaddedBatch) -> Tensor:
        ids, mask = batch
        attention_mask = mask
        if mask.is_cuda and self.network.config.model_type in FULL_ATTENTION:
            # transformers reads a 2D mask back, to see if it is needed. It takes a 4D one as it is.
            attention_mask = mask[:, None, None].log()
        output = self.network(input_ids=ids, attention_mask=attention_mask)
        states: Tensor = output.last_hidden_state.float()
        if self._pooling == "first":
            return states[:, 0]
        return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)

    @torch.no_grad()
    def vectors(
        self, texts: Sequence[Pieces], progress: Callable[[float], None] = lambda share: None
    ) -> Tensor:
        """With no dropout. Texts of much the same length go together, and equal ones only once."""
        self.eval()
        distinct = {each.tobytes(): each for each in texts}
        waiting = sorted(distinct.values(), key=len, reverse=True)
        rows = {each.tobytes(): row for row, each in enumerate(waiting)}
        found = torch.empty((len(waiting), self.width), device=self.network.device)
        start = 0
        while start < len(waiting):
            progress(start / len(waiting))
            end = start + max(1, _PIECES_AT_ONCE // rounded_up(max(1, len(waiting[start]))))
            with Upload(found.device) as upload:
                batch = self.collate(waiting[start:end], upload)
            found[start:end] = self(batch)
            start = end
        return found[[rows[each.tobytes()] for each in texts]]
