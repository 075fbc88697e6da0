"""An LSTM whose last state feeds a linear classifier, as among the TextGCN paper's baselines.

    h_t = LSTM(dropout(x_t), h_{t-1})        z = dropout(h_L) W + b

L is the text's own length, never the batch's, and an empty text has h = 0. Unlike that baseline it
reads backwards by default, since a last state remembers little but the last words, and most texts
name their subject first.
"""

import numpy as np
import torch
from torch import Tensor, nn

from textgraph_tui.corpus.tokens import Tokens
from textgraph_tui.hyperparameters import LSTMSettings
from textgraph_tui.models.minibatch import MinibatchModel
from textgraph_tui.models.network import Network, rounded_up
from textgraph_tui.runs.arrays import Arrays

# The gate starts open, so that early words reach the last state before anything is learnt.
_FORGET_BIAS = 2.0


class LSTMNetwork(Network[Tokens]):
    tables = ("vectors",)
    batches_by_length = True

    def __init__(self, settings: LSTMSettings, classes: int, arrays: Arrays) -> None:
        super().__init__(settings, classes, arrays)
        self.vectors = nn.Parameter(torch.tensor(arrays["vectors"]))
        self.cell = nn.LSTM(self.vectors.shape[1], settings.hidden)
        self.cell.get_parameter("bias_hh_l0").data.view(4, -1)[1] += _FORGET_BIAS
        self.output = nn.Linear(settings.hidden, classes)

    def prepare(self, tokens: Tokens) -> Tokens:
        return tokens.head(self.settings.max_tokens)

    def forward(self, tokens: Tokens) -> Tensor:
        lengths = self.tensor(tokens.lengths)
        last = self._read(tokens)[lengths - 1, torch.arange(len(tokens))] * (lengths > 0)[:, None]
        logits: Tensor = self.output(self.drop(last))
        return logits

    def token_states(self, tokens: Tokens) -> Tensor:
        return self._read(tokens)[self._steps(tokens), self.tensor(tokens.owners)]

    def _steps(self, tokens: Tokens) -> Tensor:
        """When each token is read."""
        from_end = np.repeat(tokens.lengths, tokens.lengths) - 1 - tokens.places
        return self.tensor(from_end if self.settings.backwards else tokens.places)

    def _read(self, tokens: Tokens) -> Tensor:
        """Steps by documents by hidden. Padding comes after a text, and so changes nothing."""
        vectors = self.drop(self.look_up(self.vectors, tokens.ids))
        steps, documents = rounded_up(int(tokens.lengths.max(initial=1))), len(tokens)
        slots = self._steps(tokens) * documents + self.tensor(tokens.owners)
        padded = vectors.new_zeros(steps * documents, vectors.shape[1]).index_copy(
            0, slots, vectors
        )
        states: Tensor = self.cell(padded.view(steps, documents, vectors.shape[1]))[0]
        return states


class LSTM(MinibatchModel[LSTMSettings]):
    kind = LSTMNetwork
