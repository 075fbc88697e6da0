"""A model's inputs, and the stages that it gives the trainer. Nothing here needs torch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import MULTICLASS, LabelSpace
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.events import Listener, OnProgress
from textgraph_tui.utils.arrays import Arrays, Indices
from textgraph_tui.utils.stateful import Stateful


@dataclass(frozen=True)
class Task:
    """What a model trains on."""

    graph_tokens: Tokens  # of every document in the graph, in node order
    training: Examples
    report: Listener
    vocabulary: Vocabulary
    graph_texts: Callable[[], list[str]]
    vectors: Callable[[], NDArray[np.float32]]  # words by width, as --vectors chose them
    classes: Sequence[str] = ()  # their names
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of the classes that were listed
    links: csr_array | None = None  # the user's, between the graph's documents
    copies: Indices | None = None  # for each node, a number that its copies share
    uncorrected: Examples | None = None  # `training` before any correction, for cross-validation


@dataclass(frozen=True)
class Context:
    """What a model knows beside its hyperparameters, both in training and once loaded."""

    classes: int
    graph: GraphSettings
    seed: int
    device: str
    threads: int
    encoder: str = ""  # a name on the hub, a folder or a run
    label_space: LabelSpace = MULTICLASS
    initial_state: Arrays | None = None  # a warm start, from the run that `encoder` names
    vocabulary: Vocabulary | None = None  # for a model that reads how unknown words are spelt


class Predictor(Protocol):
    context: Context

    def probabilities(self, batch: Batch) -> NDArray[np.float32]: ...


class TrainingScore(NamedTuple):
    """An epoch's mean loss and accuracy on the training documents."""

    loss: float
    accuracy: float

    @classmethod
    def of(cls, model: Predictor, examples: Examples) -> Self:
        """Score the model on the examples, for an epoch that has no loss of its own to report."""
        probabilities, labels = model.probabilities(examples.batch), examples.labels
        label_space = model.context.label_space
        return cls(
            label_space.loss(probabilities, labels), label_space.accuracy(probabilities, labels)
        )


# Runs one epoch, and calls its argument with the fraction that is done.
Epoch = Callable[[OnProgress], TrainingScore]


@dataclass(frozen=True)
class Stage:
    """A training loop with early stopping. The trainer runs `epoch`, and validates after each."""

    name: str
    epoch: Epoch
    max_epochs: int = 1
    patience: int = 1
    by_accuracy: bool = False  # the best epoch has the highest accuracy, not the lowest loss
    stateful: Sequence[Stateful] = ()  # all that a checkpoint must hold to resume it


@dataclass(frozen=True)
class EncoderDetails:
    """What a run records of its encoder."""

    revision: str | None  # its commit on the hub
    pooling: str
    prefix: str
    # The settings that stand in for its own, whose files could not be downloaded.
    assumed: dict[str, str] = field(default_factory=dict)
