"""What a model offers the trainer and the analyses. Nothing here needs torch."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.rewriting import Rewriting
from textgraph_tui.corpus.tokens import Indices, Tokens
from textgraph_tui.corpus.vocabulary import Vocabulary
from textgraph_tui.events import OnProgress, Report
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.hyperparameters import ModelSettings
from textgraph_tui.labelling import ONE_LABEL, Labelling, Labels
from textgraph_tui.models.memory import Memory
from textgraph_tui.request import TrainRequest
from textgraph_tui.runs.arrays import Arrays
from textgraph_tui.runs.stored_corpus import NO_NODE, EncodedCorpus
from textgraph_tui.settings import GraphSettings

SettingsT = TypeVar("SettingsT", bound=ModelSettings)


@dataclass(frozen=True)
class Batch:
    """Documents as a model sees them: without their labels."""

    tokens: Tokens
    nodes: NDArray[np.int64]  # each one's place in the training graph, or NO_NODE
    texts: Callable[[], list[str]] = list  # as they were written, read only if a model asks

    @classmethod
    def new(cls, tokens: Tokens, texts: Sequence[str] = ()) -> Self:
        return cls(tokens, np.full(len(tokens), NO_NODE), partial(list, texts))

    @classmethod
    def of(cls, corpus: EncodedCorpus, positions: Indices) -> Self:
        return cls(
            corpus.tokens.select(positions),
            corpus.nodes[positions],
            partial(corpus.texts, positions),
        )


@dataclass(frozen=True)
class Examples:
    batch: Batch
    labels: Labels

    @classmethod
    def of(cls, corpus: EncodedCorpus, positions: Indices) -> Self:
        return cls(Batch.of(corpus, positions), corpus.labels_to_learn(positions))


@dataclass(frozen=True)
class Task:
    graph_tokens: Tokens  # of every document in the graph, in node order
    training: Examples
    report: Report
    vocabulary: Vocabulary
    graph_texts: Callable[[], list[str]]
    vectors: Callable[[], NDArray[np.float32]]  # words by width, as --vectors chose them


@dataclass(frozen=True)
class Context:
    classes: int
    graph: GraphSettings
    seed: int
    device: str
    threads: int
    encoder: str = ""  # a name on the hub, a folder or a run
    labelling: Labelling = ONE_LABEL


class TrainingScore(NamedTuple):
    """An epoch's mean loss and accuracy on the training documents."""

    loss: float
    accuracy: float

    @classmethod
    def of(cls, model: "Model[Any]", examples: Examples) -> Self:
        """For an epoch that has no loss of its own to report."""
        probabilities, labels = model.probabilities(examples.batch), examples.labels
        labelling = model.context.labelling
        return cls(labelling.loss(probabilities, labels), labelling.accuracy(probabilities, labels))


# Runs one epoch, and calls its argument with the fraction that is done.
Epoch = Callable[[OnProgress], TrainingScore]


@dataclass(frozen=True)
class Stage:
    name: str
    epoch: Epoch
    max_epochs: int = 1
    patience: int = 1
    by_accuracy: bool = False  # the best epoch has the highest accuracy, not the lowest loss
    memory: Sequence[Memory] = ()


@dataclass(frozen=True)
class Contributions:
    """One document's scores taken apart: each column, with its remainder, sums to a class's."""

    words: Indices
    values: NDArray[np.float32]  # words by classes
    remainder: NDArray[np.float32]
    remainder_name: str


@dataclass(frozen=True)
class EncoderDetails:
    revision: str | None  # its commit on the hub
    pooling: str
    prefix: str
    # The settings that stand in for its own, whose files could not be downloaded.
    assumed: dict[str, str] = field(default_factory=dict)


class Model(ABC, Generic[SettingsT]):
    rewriting: Rewriting | None = None  # set in training, by a model that rewrites its texts
    encoder_details: EncoderDetails | None = None  # set by `check_ready`, if it has an encoder

    def __init__(self, settings: SettingsT, context: Context) -> None:
        self.settings = settings
        self.context = context

    def check_ready(self, corpus: EncodedCorpus) -> None:
        """Get what training needs from outside, or raise InputError, before a run is begun."""
        return

    def bytes_needed(self, size: GraphSize) -> float:
        """Roughly, of the machine's own memory, to train. A low guess is the lesser fault."""
        return 0

    @abstractmethod
    def stages(self, task: Task) -> Iterator[Stage]:
        """Each is asked for only when the one before has ended on its best weights."""

    @abstractmethod
    def logits(self, batch: Batch) -> NDArray[np.float32]:
        """Documents by classes."""

    @abstractmethod
    def state(self) -> Arrays:
        """All that `logits` depends on, in arrays that later training does not change."""

    @abstractmethod
    def load_state(self, state: Arrays) -> None: ...

    def snapshot(self) -> Callable[[], Arrays]:
        """The present state, for later. A GPU's need not leave it unless it is asked for."""
        state = self.state()
        return lambda: state

    def probabilities(self, batch: Batch) -> NDArray[np.float32]:
        return self.context.labelling.probabilities(self.logits(batch))

    def contributions(self, document: Batch) -> Contributions | None:
        """The exact parts of one document's logits, for a model that has such parts."""
        return None

    def parts(self, batch: Batch) -> dict[str, NDArray[np.float32]]:
        """Each part's own logits, for a model that mixes several."""
        return {}

    def word_vectors(self) -> NDArray[np.float32] | None:
        """A row for each word, or for the commonest, if the model has such."""
        return None

    def document_vectors(self, batch: Batch) -> NDArray[np.float32] | None:
        return None

    def findings(self) -> list[str]:
        """What it chose for itself in training, in sentences."""
        return []

    def calibrate(self, validation: Examples) -> None:
        """Adjust the probabilities without changing which class comes first."""
        return

    def refit(self, examples: Examples) -> bool:
        """Learn again with the validation labels added, and say whether anything was learnt."""
        return False


def create_model(request: TrainRequest, corpus: EncodedCorpus, device: str) -> Model[ModelSettings]:
    seed, threads = request.protocol.seed, request.compute.thread_count
    kind: type[Model[ModelSettings]] = pkgutil.resolve_name(request.spec.import_path)
    encoder = request.encoder.encoder or ""
    context = Context(
        corpus.classes, request.graph, seed, device, threads, encoder, corpus.labelling
    )
    return kind(request.model_settings, context)
