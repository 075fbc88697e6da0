"""The LSTM baseline: Hochreiter and Schmidhuber 1997, as used in the TextGCN paper.

    h_t = LSTM(dropout(x_t), h_{t-1})        z = dropout(h_L) W + b

    x   tokens by the word vectors' width        h   tokens by hidden

L is the text's own length, never the batch's, and an empty text has h = 0. It reads backwards by
default, so that the last state is nearest the opening words, where most texts name their subject.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import LSTMSettings
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.models.base import Model
from textgraph_tui.nn.embedding import LazyEmbedding, Lookup
from textgraph_tui.nn.minibatch import MinibatchMixin
from textgraph_tui.nn.network import Network, rounded_up
from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Arrays

# The forget gate starts open, so that early words reach the last state before anything is learnt.
_FORGET_BIAS = 2.0


class Sequences(NamedTuple):
    words: Lookup
    slots: Tensor  # of the tokens, in the flattened grid of steps by documents
    lengths: Tensor
    steps: int


class LSTMNetwork(Network[Tokens, Sequences]):
    batches_by_length = True

    def __init__(self, settings: LSTMSettings, classes: int, arrays: Arrays) -> None:
        super().__init__(settings, classes, arrays)
        self.vectors = LazyEmbedding(torch.tensor(arrays["vectors"]))
        self.cell = nn.LSTM(arrays["vectors"].shape[1], settings.hidden)
        self.cell.get_parameter("bias_hh_l0").data.view(4, -1)[1] += _FORGET_BIAS
        self.output = nn.Linear(settings.hidden, classes)

    def prepare(self, tokens: Tokens) -> Tokens:
        return tokens.head(self.settings.max_tokens)

    def collate(self, tokens: Tokens, upload: Upload) -> Sequences:
        from_end = np.repeat(tokens.lengths, tokens.lengths) - 1 - tokens.position_ids
        steps = from_end if self.settings.backwards else tokens.position_ids
        return Sequences(
            Lookup.of(tokens.ids, upload),
            upload(steps * len(tokens) + tokens.owners),
            upload(tokens.lengths),
            rounded_up(int(tokens.lengths.max(initial=1))),
        )

    def forward(self, batch: Sequences) -> Tensor:
        documents = torch.arange(len(batch.lengths), device=self.device)
        last = self._states(batch)[batch.lengths - 1, documents] * (batch.lengths > 0)[:, None]
        logits: Tensor = self.output(self.dropout(last))
        return logits

    def token_states(self, tokens: Tokens) -> Tensor:
        """Tokens by hidden."""
        batch = self.minibatch(self.prepare(tokens))
        return self._states(batch).flatten(end_dim=1)[batch.slots]

    def _states(self, batch: Sequences) -> Tensor:
        """Steps by documents by hidden. Padding comes after a text, and so changes nothing."""
        x = self.dropout(self.vectors(batch.words))
        shape = batch.steps, len(batch.lengths), x.shape[1]
        padded = x.new_zeros(shape).flatten(end_dim=1).index_copy(0, batch.slots, x).view(shape)
        with nullcontext() if self.training else _without_tf32():
            states: Tensor = self.cell(padded)[0]
        return states


@contextmanager
def _without_tf32() -> Iterator[None]:
    """By default cuDNN rounds an RNN's float32 inputs to 10 bits, and a CPU does not."""
    rnn: Any = torch.backends.cudnn.rnn
    before, rnn.fp32_precision = rnn.fp32_precision, "ieee"
    try:
        yield
    finally:
        rnn.fp32_precision = before


class LSTM(MinibatchMixin, Model[LSTMSettings]):
    network_class = LSTMNetwork
