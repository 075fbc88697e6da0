"""BertGCN: Lin et al. 2021, https://arxiv.org/abs/2105.05727.

    Z_G = softmax(Â dropout(ELU(Â X W0 + b0)) W1 + b1)
    Z   = λ Z_G + (1 - λ) softmax(X W + b)

    X   nodes by the encoder's width: the memory bank for documents, and zeros for words
    W0  that width by hidden        W1  hidden by classes

The authors' code runs the whole graph at every step. We keep the words' rows of Â X, correct them
for the batch's new vectors, and compute only the batch's words, with the same loss and gradients.
"""

from typing import Any

import torch
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import JointSettings
from textgraph_tui.models.bertgcn.joint import EncoderWithGraph
from textgraph_tui.nn.full_graph import Operator
from textgraph_tui.nn.memory_bank import GraphLayers, MemoryBank, Neighborhoods


class SummedMemoryBank(MemoryBank):
    word_sums: Tensor  # the words' rows of Â X

    def fill(self, vectors: Tensor) -> None:
        super().fill(vectors)
        self.word_sums = self.to_words @ vectors

    def sums_with(self, vectors: Tensor, around: Neighborhoods) -> Tensor:
        """The minibatch's words' rows of Â X, if its documents had these vectors."""
        change = vectors - self.vectors[around.nodes]
        return self.word_sums[around.words] + around.edges.T @ change

    @torch.no_grad()
    def write(self, vectors: Tensor, around: Neighborhoods) -> None:
        self.word_sums[around.words] = self.sums_with(vectors, around)
        super().write(vectors, around)


class Convolutions(GraphLayers):
    bank_class = SummedMemoryBank
    activation: type[nn.Module] = nn.ELU

    def __init__(self, settings: Any, width: int, classes: int) -> None:
        super().__init__(settings, width, classes)
        self.first = nn.Sequential(nn.Linear(width, settings.hidden), self.activation())
        self.second = nn.Linear(settings.hidden, classes)

    def forward(self, adjacency: Operator, features: Tensor) -> Tensor:
        linear: Any
        linear, activation = self.first
        hidden = activation(adjacency @ (features @ linear.weight.T) + linear.bias)
        return adjacency @ (self.dropout(hidden) @ self.second.weight.T) + self.second.bias

    @property
    def output_bias(self) -> Tensor:
        return self.second.bias

    def all_messages(self, bank: SummedMemoryBank) -> Tensor:
        return self._message(bank.word_sums)

    def messages(self, bank: SummedMemoryBank, vectors: Tensor, around: Neighborhoods) -> Tensor:
        return self._message(bank.sums_with(vectors, around))

    def document_logits(self, vectors: Tensor, around: Neighborhoods, messages: Tensor) -> Tensor:
        own = self._message(around.loops * vectors)
        return around.edges @ messages + around.loops * own + self.second.bias

    def _message(self, aggregated: Tensor) -> Tensor:
        """H W1, from rows of Â X."""
        return self.dropout(self.first(aggregated)) @ self.second.weight.T


class BertGCN(EncoderWithGraph[JointSettings]):
    layers_class = Convolutions
