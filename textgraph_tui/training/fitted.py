"""A fitted model: a vocabulary, class names, a decision rule and weights. It knows no folder."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import compress, islice
from typing import Any

from threadpoolctl import threadpool_limits

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.in_memory import InMemory, documents_to_predict
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.errors import InputError
from textgraph_tui.labels.names import Label, names_in, shown
from textgraph_tui.labels.spaces import Chosen, LabelSpace
from textgraph_tui.labels.thresholds import Thresholds
from textgraph_tui.models.base import Model, create_model
from textgraph_tui.nn.devices import explaining_gpu_errors
from textgraph_tui.nn.random_state import fork_rng
from textgraph_tui.utils.arrays import Arrays, Floats

BATCH_SIZE = 1024


@dataclass(frozen=True)
class Prediction:
    """One document's predicted label.

    Attributes:
        id: The document's id.
        label: The label, or several joined for display.
        probability: That of the label, or of the whole set of labels.
        known_words: How many of its tokens are in the vocabulary.
        labels: Each label by itself.
    """

    id: str
    label: str
    probability: float
    known_words: int
    labels: tuple[str, ...]


class FittedModel:
    """Labels new text.

    Attributes:
        request: The settings that it was trained with, and the hardware that it runs on now.
        classes: The class names, in the order of the probabilities' columns.
        thresholds: The decision thresholds of a multi-label model, and otherwise None.
    """

    def __init__(
        self,
        request: TrainRequest,
        vocabulary: Vocabulary,
        classes: list[str],
        thresholds: Thresholds | None,
        model: Model[Any],
    ) -> None:
        self.request = request
        self.vocabulary = vocabulary
        self.classes = classes
        self.thresholds = thresholds
        self.model = model

    def encode(self, texts: Iterable[str]) -> Batch:
        """The texts as token ids, which is how a model takes them."""
        if isinstance(texts, str):
            raise InputError("Several texts are expected. Put this one in a list.")
        texts = list(texts)
        return Batch.new(self.vocabulary.encode(texts).tokens, texts)

    def probabilities(self, texts: InMemory) -> Floats:
        """Class probabilities, of shape (rows, classes), for texts, documents or a data frame."""
        documents = documents_to_predict(texts, self.request.reading)
        return self.probabilities_of(self.encode(each.text for each in documents))

    def probabilities_of(self, batch: Batch) -> Floats:
        """`probabilities` for texts that are encoded already."""
        threads = self.request.compute.threads
        limit = threadpool_limits(threads) if threads else nullcontext()
        with limit, explaining_gpu_errors(self.request):
            return self.model.probabilities(batch)

    def predict(
        self, documents: Iterable[Document], batch_size: int = BATCH_SIZE
    ) -> Iterator[Prediction]:
        """One prediction for each document, in order, with one batch in memory at a time."""
        remaining = iter(documents)
        while chunk := list(islice(remaining, batch_size)):
            batch = self.encode(document.text for document in chunk)
            decisions = self.decide(self.probabilities_of(batch))
            for document, (label, probability), known in zip(
                chunk, decisions, batch.tokens.lengths.tolist(), strict=True
            ):
                yield Prediction(document.id, shown(label), probability, known, names_in(label))

    def decide(
        self, probabilities: Floats, chosen: Chosen | None = None
    ) -> list[tuple[Label, float]]:
        """Apply the decision rule.

        Args:
            probabilities: Of shape (texts, classes).
            chosen: A multi-label model's decisions, of the same shape, if they are made already.

        Returns:
            Each text's label, or tuple of labels, and its probability.
        """
        labels: list[Label]
        if self.thresholds:
            chosen = self.thresholds.choose(probabilities) if chosen is None else chosen
            labels = [tuple(compress(self.classes, row)) for row in chosen.tolist()]
            confidence = self.model.context.label_space.likelihood(probabilities, chosen)
        else:
            labels = [self.classes[at] for at in probabilities.argmax(axis=1).tolist()]
            confidence = probabilities.max(axis=1)
        return list(zip(labels, confidence.tolist(), strict=True))


def restore_model(
    request: TrainRequest, classes: int, label_space: LabelSpace, device: str, state: Arrays
) -> Model[Any]:
    """The request's model, with the weights of a `state_dict`."""
    model = create_model(request, classes, label_space, device)
    with explaining_gpu_errors(request), fork_rng(request, device):
        model.load_state_dict(state)
    return model
