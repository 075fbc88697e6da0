"""The CNN of Kim 2014, https://arxiv.org/abs/1408.5882.

    c_i = ReLU(w · x_{i:i+h} + b)        z = dropout(max_i c_i) W + b

    x   tokens by the word vectors' width        w   `filters` of each width h = 3, 4 and 5

`--vectors random` is the paper's "rand", and pretrained vectors are its "non-static". A filter
starts at every token, with zero padding past the end.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import CNNSettings
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.models.base import Model
from textgraph_tui.nn.embedding import LazyEmbedding, Lookup
from textgraph_tui.nn.minibatch import MinibatchMixin
from textgraph_tui.nn.network import Network, rounded_up
from textgraph_tui.nn.pooling import max_aggregate, pooling_matrix
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Arrays

WIDTHS = (3, 4, 5)


class Windows(NamedTuple):
    words: Lookup  # the minibatch's distinct words
    of_widths: list[SparseOperator]  # tokens by (word, position in the window)
    pooling: SparseOperator


class CNNNetwork(Network[Tokens, Windows]):
    def __init__(self, settings: CNNSettings, classes: int, arrays: Arrays) -> None:
        super().__init__(settings, classes, arrays)
        self.vectors = LazyEmbedding(torch.tensor(arrays["vectors"]))
        # For each width, the filters' weights for each position in the window.
        self.taps = nn.ModuleList(
            nn.Linear(arrays["vectors"].shape[1], width * settings.filters, bias=False)
            for width in WIDTHS
        )
        self.bias = nn.Parameter(torch.zeros(len(WIDTHS) * settings.filters))
        self.output = nn.Linear(len(self.bias), classes)

    def prepare(self, tokens: Tokens) -> Tokens:
        return tokens.head(self.settings.max_tokens)

    def collate(self, tokens: Tokens, upload: Upload) -> Windows:
        words, word_at = np.unique(tokens.ids, return_inverse=True)
        words = np.resize(words, rounded_up(len(words)))
        windows = (_windows(tokens, word_at, len(words), width) for width in WIDTHS)
        return Windows(
            Lookup.of(words, upload),
            [SparseOperator(each, upload).with_transpose() for each in windows],
            pooling_matrix(tokens, upload),
        )

    def forward(self, batch: Windows) -> Tensor:
        # Each distinct word is multiplied by the filters once, and a window sums those products.
        x = self.vectors(batch.words)
        pooled = [
            max_aggregate(batch.pooling, windows @ taps(x).view(-1, self.settings.filters))
            for windows, taps in zip(batch.of_widths, self.taps, strict=True)
        ]
        logits: Tensor = self.output(self.dropout(torch.relu(torch.cat(pooled, dim=1) + self.bias)))
        return logits


def _windows(tokens: Tokens, word_at: np.ndarray, words: int, width: int) -> csr_array:
    """Tokens by (word, position): the contents of the window that starts at each token."""
    left = np.repeat(tokens.lengths, tokens.lengths) - tokens.position_ids
    starts, shifts = np.nonzero(np.arange(width) < left[:, None])
    offsets = np.concatenate([[0], np.cumsum(np.minimum(left, width))])
    entries = np.ones(len(starts), np.float32), word_at[starts + shifts] * width + shifts, offsets
    return csr_array(entries, (len(left), words * width))


class CNN(MinibatchMixin, Model[CNNSettings]):
    network_class = CNNNetwork
