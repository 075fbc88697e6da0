"""The interface that every model implements. Nothing here needs torch."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from textgraph_tui.classification.label_spaces import LabelSpace
from textgraph_tui.config.hyperparameters import ModelSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.nn.encoder.details import EncoderDetails
from textgraph_tui.ops.matrices import without_rows
from textgraph_tui.stages import Context, Stage, Task
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, fields_as_arrays, with_scalars

SettingsT = TypeVar("SettingsT", bound=ModelSettings)


@dataclass(frozen=True)
class Contributions:
    """One document's logits as a sum: `values.sum(axis=0) + remainder`."""

    words: Indices
    values: Floats  # words by classes
    remainder: Floats  # for each class
    remainder_name: str
    # Further terms by token, from features of the text itself. These need not be known words.
    by_token: dict[str, Floats] = field(default_factory=dict)

    def merged(self, spellings: list[str]) -> tuple[list[str], Self]:
        """Every token, and contributions whose `values` have a row for each, `by_token` included.

        Args:
            spellings: Of `words`, which come first.
        """
        rows = dict(zip(spellings, self.values, strict=True))
        rows |= {token: rows.get(token, 0) + each for token, each in self.by_token.items()}
        return list(rows), replace(self, values=np.stack(list(rows.values())), by_token={})


@dataclass(frozen=True)
class OutOfFold:
    """What a model's own cross-validation predicted, as probabilities, for nodes of the graph.

    Attributes:
        nodes, probabilities: Labelled documents, each predicted without its label.
        seen: The share of a class's labels that they were predicted from.
        without_links: Their probabilities with the user's links left out, if there are any.
        is_distilled: Whether the model was fitted to the unlabelled documents' pseudo-labels.
        pool_nodes, pool_probabilities: If so, some of those, each predicted by a fit without it.
    """

    nodes: Indices
    probabilities: Floats
    seen: float = 1.0
    without_links: Floats | None = None
    is_distilled: bool = False
    pool_nodes: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    pool_probabilities: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))

    def renumbered(self, numbers: Indices) -> Self:
        """With each node replaced by its entry in `numbers`."""
        return replace(self, nodes=numbers[self.nodes], pool_nodes=numbers[self.pool_nodes])

    def state_dict(self) -> Arrays:
        return fields_as_arrays(self)

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(**with_scalars(state, "seen", "is_distilled"))


class Model(ABC, Generic[SettingsT]):
    """A classifier that is trained stage by stage. docs/adding-a-model.md has an example."""

    encoder_details: EncoderDetails | None = None  # set by `check_ready`, if it has an encoder
    batch_size = 1024  # how many of a corpus's documents to give `logits` at once
    has_unsupervised_vectors = False  # whether its `document_vectors` owe nothing to the labels

    def __init__(self, settings: SettingsT, context: Context) -> None:
        self.settings = settings
        self.context = context

    @abstractmethod
    def stages(self, task: Task) -> Iterator[Stage]:
        """The training stages. Each is asked for once the last is on its best weights."""

    @abstractmethod
    def logits(self, batch: Batch) -> Floats:
        """Documents by classes, for documents of the training graph and for new texts."""

    @abstractmethod
    def state_dict(self) -> Arrays:
        """All that `logits` depends on, in arrays that later training does not change."""

    @abstractmethod
    def load_state_dict(self, state: Arrays) -> None:
        """The inverse of `state_dict`. It works on a model that was never trained."""

    def check_ready(self, corpus: EncodedCorpus) -> None:
        """Load the resources that training needs, or raise InputError, before a run begins."""
        return

    def bytes_needed(self, size: GraphSize) -> float:
        """The host memory that training needs. An underestimate is the lesser fault."""
        return 0

    def snapshot(self) -> Callable[[], Arrays]:
        """A lazy `state_dict`, so that a GPU's weights are read back only if they are needed."""
        state = self.state_dict()
        return lambda: state

    def keep_partial_fit(self) -> bool:
        """After an interrupt in the first epoch: adopt what is fitted so far, if it can predict."""
        return False

    def probabilities(self, batch: Batch) -> Floats:
        """Documents by classes."""
        return self.context.label_space.probabilities(self.logits(batch))

    def contributions(self, document: Batch) -> Contributions | None:
        """One document's exact attribution to its words, or None if the logits are no such sum."""
        return None

    def parts(self, batch: Batch) -> dict[str, Floats]:
        """Each component's own logits by name, for a model that mixes several."""
        return {}

    def word_vectors(self) -> Floats | None:
        """A row for each word, or for the most frequent, if the model has word embeddings."""
        return None

    def document_vectors(self, batch: Batch) -> Floats | None:
        """A row for each document, if the model has document embeddings."""
        return None

    def reads_unknown_words(self) -> bool:
        """Whether words outside the vocabulary affect a prediction, as they do an encoder's."""
        return bool(self.context.encoder)

    def embeddings(self, batch: Batch) -> Floats | None:
        """The documents' unit vectors from a frozen encoder, if the model has one."""
        return None

    def shareable_state(self, corpus: EncodedCorpus) -> Arrays:
        """A state that labels new texts as this one does, and cannot spell the withheld words.

        Their spellings are the vocabulary's to hide. But a pretrained vector would give its word
        away, so the rows of any array named `vectors` are cleared.

        Args:
            corpus: The one that the model was trained on. Its vocabulary says what is withheld.
        """
        withheld = corpus.vocabulary.withheld
        assert withheld is not None
        return {
            name: without_rows(array, withheld) if name.split(".")[-1] == "vectors" else array
            for name, array in self.state_dict().items()
        }

    def compressor(self, sample: Batch) -> Callable[[float], Arrays] | None:
        """If the model can be pruned, a function from a coarseness (1 or more) to a smaller state.

        The model has a `shareable_state`. `sample` has training documents as new text, in random
        order.
        """
        return None

    def calibrate(self, validation: Examples) -> None:
        """After training, fit a few scalars on validation, such as a temperature."""
        return

    def refit(self, examples: Examples) -> bool:
        """Fit again on the training and validation examples. Returns whether it did."""
        return False

    def refitted(self, task: Task, *, extends: bool) -> Self:
        """A new model with this one's selected settings and calibration, fitted to another task.

        Only a model whose row of the catalog says `refits` is asked, after `end_training`.

        Args:
            extends: Whether the task has this model's labels and nodes, and only adds to them.
        """
        raise NotImplementedError

    def end_training(self) -> None:
        """Stop any work in the background, and free what only training needs."""
        return

    def out_of_fold(self) -> OutOfFold | None:
        """Cross-validated predictions for labelled documents, if training made any."""
        return None

    def findings(self) -> list[str]:
        """Sentences that report what the model selected in training."""
        return []

    def attachments(self) -> dict[str, Any]:
        """JSON values that the run keeps beside the weights, each as NAME.json."""
        return {}

    def record_fields(self) -> dict[str, Any]:
        """Values for the fields of the run's record that only some models have."""
        return {}


def create_model(
    request: TrainRequest,
    classes: int,
    label_space: LabelSpace,
    device: str,
    initial_state: Arrays | None = None,
    vocabulary: Vocabulary | None = None,
) -> Model[ModelSettings]:
    """The request's model, untrained. `initial_state` is a warm start, if it takes one."""
    seed, threads = request.protocol.seed, request.compute.thread_count
    kind: type[Model[ModelSettings]] = pkgutil.resolve_name(request.spec.import_path)
    encoder = request.encoder.encoder or ""
    context = Context(
        classes,
        request.graph,
        seed,
        device,
        threads,
        encoder,
        label_space,
        initial_state,
        vocabulary,
    )
    return kind(request.model_settings, context)
