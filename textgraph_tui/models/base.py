"""The interface that every model implements. Nothing here needs torch."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import LabelSpace
from textgraph_tui.config.hyperparameters import ModelSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.vocabulary import Encoded, RawTokens, Vocabulary
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.ops.matrices import without_rows
from textgraph_tui.stages import Context, EncoderDetails, Stage, Task
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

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


class Reading(NamedTuple):
    """What a model makes of new texts."""

    probabilities: Floats  # texts by classes
    words: Encoded  # in the public vocabulary
    embeddings: Floats | None = None  # of its frozen encoder, if it has one


class Model(ABC, Generic[SettingsT]):
    """A classifier that is trained stage by stage. docs/adding-a-model.md has an example."""

    encoder_details: EncoderDetails | None = None  # set by `check_ready`, if it has an encoder
    batch_size = 1024  # how many of a corpus's documents to give `logits` at once
    # For a text with no known word, of which a paper's network would make an arbitrary class.
    blank_logits: Floats | None = None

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

    def probabilities(self, batch: Batch) -> Floats:
        """Documents by classes."""
        logits = self.logits(batch)
        if self.blank_logits is not None:
            logits = np.where(batch.tokens.lengths[:, None] > 0, logits, self.blank_logits)
        return self.context.label_space.probabilities(logits)

    def read(self, texts: list[str], vocabulary: Vocabulary, links: csr_array | None) -> Reading:
        """Tokenise new texts, and give their `probabilities`."""
        raw = RawTokens(texts, vocabulary.preset)
        words = raw.encode(vocabulary.public)
        batch = replace(Batch.new(words.tokens, texts, raw), links=links)
        return Reading(self.probabilities(batch), words)

    def reads_natively(self) -> bool:
        """Whether `read` does without BLAS and torch, whose threads would have to be limited."""
        return False

    def contributions(self, document: Batch) -> Contributions | None:
        """One document's exact attribution to its words, or None if the logits are no such sum."""
        return None

    def word_vectors(self) -> Floats | None:
        """A row for each word, or for the most frequent, if the model has word embeddings."""
        return None

    def document_vectors(self, batch: Batch) -> Floats | None:
        """A row for each document, if the model has document embeddings."""
        return None

    def reads_unknown_words(self) -> bool:
        """Whether words outside the vocabulary affect a prediction, as they do an encoder's."""
        return bool(self.context.encoder)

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

    def calibrate(self, validation: Examples) -> None:
        """After training, fit a few scalars on validation, such as a temperature."""
        return

    def refit(self, examples: Examples) -> bool:
        """Fit again on the training and validation examples. Returns whether it did."""
        return False

    def end_training(self) -> None:
        """Free what only training needs."""
        return

    def findings(self) -> list[str]:
        """Sentences that report what the model selected in training."""
        return []

    def encoders_in_use(self) -> tuple[str, EncoderDetails | None]:
        """After training, the name and details of what it has kept of `context.encoder`."""
        return self.context.encoder, self.encoder_details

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
