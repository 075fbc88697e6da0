"""The CNN of Kim 2014, https://arxiv.org/abs/1408.5882.

    c_i = ReLU(w · x_{i:i+h} + b)     for filters of width h = 3, 4 and 5
    z = dropout(max_i c_i) W + b

`--vectors random` is the paper's "rand", and pretrained vectors are its "non-static". A filter
starts at every token and reads zeros past the end. It trains with Adam, where the paper has
Adadelta and a cap on the norm of W.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import CNNSettings
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.nn.embedding import LazyEmbedding, Lookup
from textgraph_tui.nn.minibatch import MinibatchModel
from textgraph_tui.nn.network import Network, rounded_up
from textgraph_tui.nn.pooling import max_aggregate, pooling_matrix
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Arrays

WIDTHS = (3, 4, 5)


class Windows(NamedTuple):
    words: Lookup  # the minibatch's distinct words
    of_widths: list[SparseOperator]  # tokens by (word, place in the filter)
    pooling: SparseOperator


class CNNNetwork(Network[Tokens, Windows]):
    def __init__(self, settings: CNNSettings, classes: int, arrays: Arrays) -> None:
        super().__init__(settings, classes, arrays)
        self.vectors = LazyEmbedding(torch.tensor(arrays["vectors"]))
        # For each width, what each of a filter's places makes of a word.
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
        # Each distinct word meets the filters once, and a window then only adds up its words.
        x = self.vectors(batch.words)
        pooled = [
            max_aggregate(batch.pooling, windows @ taps(x).view(-1, self.settings.filters))
            for windows, taps in zip(batch.of_widths, self.taps, strict=True)
        ]
        logits: Tensor = self.output(self.drop(torch.relu(torch.cat(pooled, dim=1) + self.bias)))
        return logits


def _windows(tokens: Tokens, word_at: np.ndarray, words: int, width: int) -> csr_array:
    """Tokens by (word, place): what the window that starts at each token holds."""
    left = np.repeat(tokens.lengths, tokens.lengths) - tokens.places
    starts, places = np.nonzero(np.arange(width) < left[:, None])
    offsets = np.concatenate([[0], np.cumsum(np.minimum(left, width))])
    entries = np.ones(len(starts), np.float32), word_at[starts + places] * width + places, offsets
    return csr_array(entries, (len(left), words * width))


class CNN(MinibatchModel[CNNSettings]):
    kind = CNNNetwork
