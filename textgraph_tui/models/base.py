"""What a model offers the trainer and the analyses. Nothing here needs torch."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.hyperparameters import ModelSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.resources.synonym_replacement import SynonymReplacement
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.labels.spaces import LabelSpace
from textgraph_tui.nn.encoder.details import EncoderDetails
from textgraph_tui.nn.stages import Context, Stage, Task
from textgraph_tui.utils.arrays import Arrays, Indices

SettingsT = TypeVar("SettingsT", bound=ModelSettings)


@dataclass(frozen=True)
class Contributions:
    """One document's scores taken apart: each column, with its remainder, sums to a class's."""

    words: Indices
    values: NDArray[np.float32]  # words by classes
    remainder: NDArray[np.float32]
    remainder_name: str


class Model(ABC, Generic[SettingsT]):
    rewriting: SynonymReplacement | None = (
        None  # set in training, by a model that rewrites its texts
    )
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
    def state_dict(self) -> Arrays:
        """All that `logits` depends on, in arrays that later training does not change."""

    @abstractmethod
    def load_state_dict(self, state: Arrays) -> None: ...

    def snapshot(self) -> Callable[[], Arrays]:
        """The present state, for later. A GPU's need not leave it unless it is asked for."""
        state = self.state_dict()
        return lambda: state

    def probabilities(self, batch: Batch) -> NDArray[np.float32]:
        return self.context.label_space.probabilities(self.logits(batch))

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


def create_model(
    request: TrainRequest,
    classes: int,
    label_space: LabelSpace,
    device: str,
    initial_state: Arrays | None = None,
) -> Model[ModelSettings]:
    """The request's model, untrained. `initial_state` is a warm start, if it takes one."""
    seed, threads = request.protocol.seed, request.compute.thread_count
    kind: type[Model[ModelSettings]] = pkgutil.resolve_name(request.spec.import_path)
    encoder = request.encoder.encoder or ""
    context = Context(
        classes, request.graph, seed, device, threads, encoder, label_space, initial_state
    )
    return kind(request.model_settings, context)
