"""The CNN of Kim 2014, https://arxiv.org/abs/1408.5882.

    c_i = ReLU(w · x_{i:i+h} + b)     for filters of width h = 3, 4 and 5
    z = dropout(max_i c_i) W + b

`--vectors random` is the paper's "rand", and pretrained vectors are its "non-static". A filter
starts at every token and reads zeros past the end. It trains with Adam, where the paper has
Adadelta and a cap on the norm of W.
"""

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from textgraph_tui.corpus.tokens import Tokens
from textgraph_tui.hyperparameters import CNNSettings
from textgraph_tui.models.minibatch import MinibatchModel
from textgraph_tui.models.network import Network, rounded_up
from textgraph_tui.models.pooling import max_by_document
from textgraph_tui.models.sparse import SparseOperator
from textgraph_tui.runs.arrays import Arrays

WIDTHS = (3, 4, 5)


class CNNNetwork(Network[Tokens]):
    tables = ("vectors",)

    def __init__(self, settings: CNNSettings, classes: int, arrays: Arrays) -> None:
        super().__init__(settings, classes, arrays)
        self.vectors = nn.Parameter(torch.tensor(arrays["vectors"]))
        # For each width, what each of a filter's places makes of a word.
        self.taps = nn.ModuleList(
            nn.Linear(self.vectors.shape[1], width * settings.filters, bias=False)
            for width in WIDTHS
        )
        self.bias = nn.Parameter(torch.zeros(len(WIDTHS) * settings.filters))
        self.output = nn.Linear(len(self.bias), classes)

    def prepare(self, tokens: Tokens) -> Tokens:
        return tokens.head(self.settings.max_tokens)

    def forward(self, tokens: Tokens) -> Tensor:
        # Each distinct word meets the filters once, and a window then only adds up its words.
        words, word_at = np.unique(tokens.ids, return_inverse=True)
        words = np.resize(words, rounded_up(len(words)))
        vectors = self.look_up(self.vectors, words)
        peaks = []
        for width, taps in zip(WIDTHS, self.taps, strict=True):
            windows = SparseOperator(_windows(tokens, word_at, len(words), width), self.device)
            responses = windows @ taps(vectors).view(-1, self.settings.filters)
            peaks.append(max_by_document(tokens, responses))
        logits: Tensor = self.output(self.drop(torch.relu(torch.cat(peaks, dim=1) + self.bias)))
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
