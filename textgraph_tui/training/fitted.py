"""A fitted model: a vocabulary, class names, a decision rule and weights. It knows no folder."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any

from scipy.sparse import csr_array
from threadpoolctl import ThreadpoolController

from textgraph_tui.classification.decision_rule import DecisionRule
from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.classification.label_spaces import LabelSpace
from textgraph_tui.classification.thresholds import Thresholds
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.in_memory import (
    InMemory,
    are_plain_texts,
    check_is_collection,
    documents_to_predict,
)
from textgraph_tui.corpus.text.vocabulary import RawTokens, Vocabulary
from textgraph_tui.corpus.text_pipeline import TextPipeline
from textgraph_tui.errors import InputError
from textgraph_tui.models.base import Model, Reading, create_model
from textgraph_tui.nn.devices import explaining_gpu_errors, fork_rng
from textgraph_tui.training.operating_point import class_number, for_precision, for_recalls
from textgraph_tui.training.predictions import Inference, Prediction
from textgraph_tui.training.reference import Reference
from textgraph_tui.utils.arrays import Arrays, Floats
from textgraph_tui.utils.batching import batched

BATCH_SIZE = 1024
_BLANK_LOGITS = "blank_logits"


class FittedModel:
    """Labels new text.

    Attributes:
        request: The settings that it was trained with, and the hardware that it runs on now.
        pipeline: Turns a raw row into the text that it reads.
        classes: The class names, in the order of the probabilities' columns.
        thresholds: The decision thresholds of a multi-label model, and otherwise None.
        operating_point: The settings that hold unless others are given. A model file may have some.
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
        self.pipeline = TextPipeline.of(request)
        self.vocabulary = vocabulary
        self.classes = classes
        self.thresholds = thresholds
        self.model = model
        self.operating_point = AbstentionSettings()
        self._last_rule: tuple[AbstentionSettings, DecisionRule] | None = None

    @cached_property
    def rule(self) -> DecisionRule:
        """The rule that gives every text its likeliest label."""
        tree = Hierarchy.of(self.classes, self.request.reading.hierarchy)
        return DecisionRule(
            self.classes, self.thresholds, hierarchy=None if self.thresholds else tree
        )

    @property
    def reference(self) -> Reference | None:
        """The statistics of the training data, or None if that data is no longer known."""
        return None

    def require_reference(self, purpose: str) -> Reference:
        """`reference`, or an InputError that names the `purpose` it was needed for."""
        if self.reference is None:
            raise InputError(
                f"{purpose} needs statistics of the training data, and this model was saved "
                "without its documents. Use a run that `textgraph train` made."
            )
        return self.reference

    def encode(self, texts: Iterable[str]) -> Batch:
        """The texts as token ids, which is how a model takes them."""
        check_is_collection(texts)
        return self.batch_of(self.pipeline(list(texts)))

    def batch_of(self, texts: list[str]) -> Batch:
        """`encode` for texts that have been through the `pipeline`, as a corpus's have."""
        raw = RawTokens(texts, self.vocabulary.preset)
        return Batch.new(raw.encode(self.vocabulary.public).tokens, texts, raw)

    def probabilities(self, texts: InMemory) -> Floats:
        """Class probabilities, of shape (rows, classes), for texts, documents or a data frame."""
        if not are_plain_texts(texts, self.pipeline.reading):
            texts = [each.text for each in documents_to_predict(texts, self.pipeline.reading)]
        return self._read(texts, None).probabilities

    def probabilities_of(self, batch: Batch) -> Floats:
        """`probabilities` for texts that are encoded already."""
        with self.computing():
            return self.model.probabilities(batch)

    def predict(
        self,
        documents: InMemory,
        batch_size: int = BATCH_SIZE,
        *,
        abstention: AbstentionSettings | None = None,
        top: int = 0,
        novelty: bool = True,
        links: csr_array | None = None,
    ) -> Iterator[Prediction]:
        """One prediction for each document, in order, with one batch in memory at a time.

        Args:
            documents: Any number of them or of texts, or a data frame.
            batch_size: How many are predicted at once.
            abstention: When to give no label. By default every document gets one.
            top: How many of the most probable classes to list.
            novelty: False skips the novelty, unless `abstention` needs it.
            links: The documents by the training graph's nodes, from `Classifier.read_links`.
        """
        rule = self.abstention(abstention)
        novelty = novelty or rule.max_novelty is not None
        for number, (ids, texts) in enumerate(self._batches(documents, batch_size)):
            rows = slice(number * batch_size, (number + 1) * batch_size)
            inference = self.infer(
                texts, novelty=novelty, links=None if links is None else links[rows]
            )
            yield from inference.predictions(ids, rule, top).rows()

    def infer(
        self, texts: list[str], *, novelty: bool = True, links: csr_array | None = None
    ) -> Inference:
        """Run the model once on a batch of texts."""
        probabilities, words, embeddings = self._read(texts, links)
        scores = None
        if novelty and (reference := self.reference):
            scores = reference.novelty(reference.profile.signals(words, probabilities, embeddings))
        return Inference(self.classes, probabilities, words.tokens.lengths, scores)

    def abstention(self, settings: AbstentionSettings | None) -> DecisionRule:
        """The rule that the settings come to, with `precision` and `recall` looked up.

        Raises:
            InputError: The held-out labels cannot show what is asked for.
        """
        settings = settings.over(self.operating_point) if settings else self.operating_point
        if (last := self._last_rule) and last[0] == settings:  # each batch asks again
            return last[1]
        if settings.max_novelty is not None:
            self.require_reference("--max-novelty")
        least, tree = settings.min_probability, self.rule.hierarchy
        rule = replace(
            self.rule,
            class_thresholds={
                class_number(self.rule, name): each for name, each in settings.thresholds.items()
            },
            min_probability=least,
            max_novelty=settings.max_novelty,
            parent_thresholds=[least] * (tree.depth - 1) if tree and least else [],
        )
        if settings.recalls:
            rule = for_recalls(rule, settings.recalls, self.require_reference("--recall"))
        if settings.precision is not None:
            rule = for_precision(rule, settings.precision, self.require_reference("--precision"))
        self._last_rule = settings, rule
        return rule

    def weights(self, shared_from: EncodedCorpus | None = None) -> Arrays:
        """What `restore_model` takes. Given its corpus, that is the model's `shareable_state`."""
        model = self.model
        state = model.state_dict() if shared_from is None else model.shareable_state(shared_from)
        return state if model.blank_logits is None else state | {_BLANK_LOGITS: model.blank_logits}

    def with_state(self, state: Arrays, vocabulary: Vocabulary | None = None) -> "FittedModel":
        """The same model with other weights, and perhaps with some of its words withheld."""
        context, vocabulary = self.model.context, vocabulary or self.vocabulary
        model = restore_model(
            self.request, vocabulary, context.classes, context.label_space, context.device, state
        )
        return FittedModel(self.request, vocabulary, self.classes, self.thresholds, model)

    def _read(self, texts: list[str], links: csr_array | None) -> Reading:
        with nullcontext() if self.model.reads_natively() else self.computing():
            return self.model.read(self.pipeline(texts), self.vocabulary, links)

    def _batches(self, data: InMemory, size: int) -> Iterator[tuple[list[str], list[str]]]:
        """Each batch's ids and texts."""
        if are_plain_texts(data, self.pipeline.reading):
            for start in range(0, len(data), size):
                texts = data[start : start + size]
                yield list(map(str, range(start, start + len(texts)))), texts
            return
        for chunk in batched(self._as_documents(data), size):
            yield [each.id for each in chunk], [each.text for each in chunk]

    def _as_documents(self, data: InMemory) -> Iterable[Document]:
        """A list or a stream of documents has been read already, and passes as it is."""
        if isinstance(data, list | tuple | Iterator):
            items: Iterator[Any] = iter(data)
            first = list(islice(items, 1))
            data = items = chain(first, items)
            if all(isinstance(each, Document) for each in first):
                return items
        return documents_to_predict(data, self.pipeline.reading)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """A block that keeps to the model's threads, and explains a GPU's errors."""
        threads = self.request.compute.threads
        limit = _thread_pools("torch" in sys.modules).limit(limits=threads) if threads else None
        with limit or nullcontext(), explaining_gpu_errors(self.request):
            yield


@cache
def _thread_pools(with_torch: bool) -> ThreadpoolController:
    """Finding them takes longer than predicting one text. Importing torch adds some."""
    return ThreadpoolController()


def restore_model(
    request: TrainRequest,
    vocabulary: Vocabulary,
    classes: int,
    label_space: LabelSpace,
    device: str,
    state: Arrays,
) -> Model[Any]:
    """The request's model, with a `state_dict` or `FittedModel.weights`."""
    model = create_model(request, classes, label_space, device, vocabulary=vocabulary)
    state = dict(state)
    model.blank_logits = state.pop(_BLANK_LOGITS, None)
    with explaining_gpu_errors(request), fork_rng(request, device, state):
        model.load_state_dict(state)
    return model
