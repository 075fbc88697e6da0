"""BertGCN: Lin et al. 2021, https://arxiv.org/abs/2105.05727.

    Z_G = softmax(Â drop(ELU(Â X W0 + b0)) W1 + b1)        X: the bank for documents, 0 for words
    Z   = λ Z_G + (1 - λ) softmax(X W + b)

The encoder is first fine-tuned alone. The authors' code then runs the whole graph at every step.
We keep the words' rows of Â X, correct them for the batch's new vectors, and compute only the
batch's words, which gives the same loss and gradients.
"""

from typing import Any

import torch
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import JointSettings
from textgraph_tui.models.bertgcn.joint import EncoderWithGraph
from textgraph_tui.nn.memory_bank import GraphLayers, MemoryBank, Neighborhoods


class SummedMemoryBank(MemoryBank):
    word_sums: Tensor  # the words' rows of Â X

    def fill(self, vectors: Tensor) -> None:
        super().fill(vectors)
        self.word_sums = self.to_words @ vectors

    def sums_with(self, vectors: Tensor, around: Neighborhoods) -> Tensor:
        return self.word_sums[around.words] + around.edges.T @ (
            vectors - self.vectors[around.nodes]
        )

    @torch.no_grad()
    def write(self, vectors: Tensor, around: Neighborhoods) -> None:
        self.word_sums[around.words] = self.sums_with(vectors, around)
        super().write(vectors, around)


class Convolutions(GraphLayers):
    bank_kind = SummedMemoryBank
    activation: type[nn.Module] = nn.ELU

    def __init__(self, settings: Any, width: int, classes: int) -> None:
        super().__init__(settings, width, classes)
        self.first = nn.Sequential(nn.Linear(width, settings.hidden), self.activation())
        self.second = nn.Linear(settings.hidden, classes)

    def all_messages(self, bank: SummedMemoryBank) -> Tensor:
        return self._sent(bank.word_sums)

    def messages(self, bank: SummedMemoryBank, vectors: Tensor, around: Neighborhoods) -> Tensor:
        return self._sent(bank.sums_with(vectors, around))

    def forward(self, vectors: Tensor, around: Neighborhoods, messages: Tensor) -> Tensor:
        own = self._sent(around.loops * vectors)
        return around.edges @ messages + around.loops * own + self.second.bias

    def _sent(self, gathered: Tensor) -> Tensor:
        return self.drop(self.first(gathered)) @ self.second.weight.T


class BertGCN(EncoderWithGraph[JointSettings]):
    kind = Convolutions
