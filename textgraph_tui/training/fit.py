"""Training a model on an encoded corpus, scoring it, and fitting the one that ships, in memory."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.classification.thresholds import Thresholds, choose_held_out
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.corpus.scoring_plan import NO_FOLD
from textgraph_tui.corpus.text.ngrams import tf_idf
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import Event, Listener, Notice, Progress
from textgraph_tui.graphs.builder import document_frequency, smoothed_idf
from textgraph_tui.models.base import Model
from textgraph_tui.models.capabilities import (
    CrossValidates,
    HasParts,
    HasUnsupervisedVectors,
    OutOfFold,
    Refittable,
)
from textgraph_tui.nn.devices import explaining_gpu_errors
from textgraph_tui.stages import Context, Task
from textgraph_tui.training.corpus_predictions import CorpusPredictions, probabilities_at
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.scores import CROSS_VALIDATION, INDUCTIVE, TRANSDUCTIVE
from textgraph_tui.training.scoring import HeldOut, Scores, score_splits
from textgraph_tui.training.trainer import CheckpointStore, Trainer
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

WordVectors = Callable[[], Floats]  # gives the initial ones, if the model asks for them
ExamplesOf = Callable[[EncodedCorpus, Indices], Examples]


@dataclass(frozen=True)
class FitResult:
    """A fitted model, and how it did on its own corpus.

    Attributes:
        completed: False if training was interrupted.
        predictions: For the corpus's own documents.
        earlier_states: The weights that predicted held-out documents, if refitted since, by
            `EncodedCorpus.holdout_of`.
        learnt_test: Whether the fitted model has learnt the test documents too.
    """

    fitted: FittedModel
    completed: bool
    predictions: CorpusPredictions
    scores: Scores
    earlier_states: dict[str, Arrays]
    learnt_test: bool


def fit_and_score(
    model: Model[Any],
    request: TrainRequest,
    corpus: EncodedCorpus,
    word_vectors: WordVectors,
    report: Listener,
    checkpoints: CheckpointStore | None = None,
    examples: ExamplesOf = Examples.of,
) -> FitResult:
    """Train `model`, which an interrupt leaves on its best weights so far.

    Args:
        checkpoints: Where to save progress, and where to resume from.
        examples: Gives what a fit learns from, given the documents whose labels it may learn.
    """
    task = _task(corpus, examples(corpus, corpus.members(Split.TRAIN)), word_vectors, report)
    validation = corpus.members(Split.VALIDATION)
    held_out = Examples.of(corpus, validation) if len(_learnable(corpus)) else None
    with threadpool_limits(request.compute.thread_count), explaining_gpu_errors(request):
        try:
            completed = Trainer(model, held_out, report, checkpoints).fit(task)
            try:
                report(Progress("Scoring"))
            except KeyboardInterrupt:
                completed = False
            is_as_published = corpus.vocabulary.withheld is None
            if not (is_as_published or request.spec.refits or model.reads_unknown_words()):
                model.blank_logits = _base_rates(task.training, model.context)
            fits = _Fits(model, request, corpus, completed)
            fits.predict_held_out(examples)
        finally:
            model.end_training()
        del task
        if fits.completed and fits.has_final_fit:
            fits.learn_every_label(examples, word_vectors, report)
        return fits.result()


def _base_rates(training: Examples, context: Context) -> Floats:
    """The logits that give each class its share of the labels. Linear models have a bias for it."""
    space, classes = context.label_space, context.classes
    if space.is_multilabel:
        return space.prior_logits(training.labels, classes)
    counts = np.bincount(training.labels, minlength=classes) + 0.5
    return np.asarray(np.log(counts / counts.sum()), np.float32)


class _Fits:
    """The fits that follow training, each on more labels, and the predictions that they make."""

    def __init__(
        self, model: Model[Any], request: TrainRequest, corpus: EncodedCorpus, completed: bool
    ) -> None:
        self._model, self._request, self._corpus = model, request, corpus
        self.completed, self._learnt_test = completed, False
        self.has_final_fit = corpus.scoring.is_drawn and request.learns_drawn_test
        self._probabilities = np.empty((len(corpus.ids), corpus.classes), np.float32)
        self._is_predicted = np.zeros(len(corpus.ids), bool)
        self._held_out: dict[Split, HeldOut] = {}
        self._states: dict[str, Arrays] = {}
        self._out_of_fold: OutOfFold | None = None

    def predict_held_out(self, examples: ExamplesOf) -> None:
        """Predict the validation split, learn its labels too, and predict the test split."""
        model, corpus = self._model, self._corpus
        if len(learnable := _learnable(corpus)):
            model.calibrate(Examples.of(corpus, learnable))
        self._hold_out(Split.VALIDATION)
        if self.completed and len(labelled := _to_refit_on(self._request, corpus)):
            state = model.state_dict()
            try:
                if model.refit(examples(corpus, labelled)):
                    self._states[Split.VALIDATION.title] = state
            except KeyboardInterrupt:
                model.load_state_dict(state)
                self.completed = False
        self._hold_out(Split.TEST)
        if self._request.protocol.no_test:
            self._held_out.pop(Split.TEST, None)

        if isinstance(model, CrossValidates) and (folds := model.out_of_fold()):
            self._out_of_fold = folds = folds.renumbered(corpus.in_graph)
            plan = corpus.scoring
            is_needed = not (Split.VALIDATION in plan.splits or plan.is_cross_validated)
            if is_needed and len(folds.nodes) and not corpus.are_one_group(folds.nodes):
                self._use_as_validation(folds)
        # A model that ships as it is still has its training documents' features at hand.
        if not self.has_final_fit:
            self._predict(model, corpus, np.flatnonzero(~self._is_predicted))

    def learn_every_label(
        self, examples: ExamplesOf, word_vectors: WordVectors, report: Listener
    ) -> None:
        """Cross-validate if the test split is too small, and then fit on the test split too."""
        everything, folds = self._corpus.with_test_learnt(), self._corpus.scoring.folds
        numbers = np.unique(folds[folds != NO_FOLD]).tolist()
        if not (numbers or Split.TEST in self._corpus.splits):
            return

        def refitted(corpus: EncodedCorpus, title: str, done: float | None) -> Model[Any]:
            def progress(event: Event) -> None:
                if not isinstance(event, Notice):  # training has given them all
                    report(Progress(title, done))

            training = examples(corpus, np.flatnonzero(corpus.splits < Split.TEST))
            task = _task(corpus, training, word_vectors, progress)
            progress(Progress(title))
            assert isinstance(self._model, Refittable)
            return self._model.refitted(task, extends=corpus is everything)

        try:
            for number in numbers:
                held_out = np.flatnonzero(folds == number)
                corpus = everything.holding_out(held_out, self._request.is_transductive)
                model = refitted(corpus, "Cross-validating the score", number / len(numbers))
                self._predict(model, corpus, held_out)
                self._states[f"fold-{number}"] = model.state_dict()
                model.end_training()
            if numbers:
                self._add_folds_to_test(len(numbers))
            model = refitted(everything, "Fitting on every label", None)
        except KeyboardInterrupt:
            self.completed = False
            return
        self._states[Split.TEST.title] = self._model.state_dict()
        self._model, self._learnt_test = model, True
        self._predict(model, everything, np.flatnonzero(~self._is_predicted))
        model.end_training()

    def result(self) -> FitResult:
        """Decide and score."""
        model, corpus, probabilities = self._model, self._corpus, self._probabilities
        self._predict(model, corpus, np.flatnonzero(~self._is_predicted))
        if not np.isfinite(probabilities).all():
            raise TextgraphError("The model's output is not finite. Lower the learning rate.")
        thresholds, chosen = _decide(corpus, probabilities, self._threshold_documents())
        tree = Hierarchy.of(corpus.label_names, self._request.reading.hierarchy)
        vectors = partial(_vectors, model, corpus)
        scores = score_splits(corpus, self._held_out, chosen, vectors, tree)
        return FitResult(
            FittedModel(self._request, corpus.vocabulary, corpus.class_names, thresholds, model),
            self.completed,
            CorpusPredictions(
                probabilities, chosen if thresholds else None, scores.samples, self._out_of_fold
            ),
            scores,
            self._states,
            self._learnt_test,
        )

    def _threshold_documents(self) -> Indices:
        """The labelled documents of the validation split, or of the folds that stand in for it."""
        held_out = self._held_out.get(Split.VALIDATION)
        positions = held_out.positions if held_out else np.empty(0, np.int64)
        return np.setdiff1d(positions, self._corpus.members(Split.UNLABELLED))

    def _hold_out(self, split: Split) -> None:
        model, corpus, space = self._model, self._corpus, self._corpus.label_space
        if not len(positions := np.flatnonzero(corpus.scoring.splits == split)):
            return
        self._predict(model, corpus, positions)
        was_read = (
            self._request.learns_from_unlabelled and (corpus.nodes[positions] != NO_NODE).any()
        )
        batch, without_links = Batch.of(corpus, positions), None
        if corpus.links is not None:
            without_links = space.decide(model.probabilities(replace(batch, links=None)))
        parts = model.parts(batch) if isinstance(model, HasParts) else {}
        self._held_out[split] = HeldOut(
            positions,
            TRANSDUCTIVE if was_read else INDUCTIVE,
            without_links=without_links,
            parts={
                name: space.decide(space.probabilities(logits)) for name, logits in parts.items()
            },
        )

    def _use_as_validation(self, folds: OutOfFold) -> None:
        """Take the model's own cross-validation, with the documents that a correction excluded."""
        corpus, space = self._corpus, self._corpus.label_space
        is_excluded = (corpus.scoring.splits == Split.TRAIN) & (corpus.splits == Split.UNLABELLED)
        self._predict(self._model, corpus, np.flatnonzero(is_excluded))
        positions, without_links = np.union1d(folds.nodes, np.flatnonzero(is_excluded)), None
        if folds.without_links is not None:
            self._probabilities[folds.nodes] = folds.without_links
            without_links = space.decide(self._probabilities[positions])
        self._probabilities[folds.nodes] = folds.probabilities
        self._is_predicted[folds.nodes] = True
        held_out = HeldOut(positions, CROSS_VALIDATION, folds.seen, without_links=without_links)
        self._held_out = {Split.VALIDATION: held_out} | self._held_out

    def _add_folds_to_test(self, folds: int) -> None:
        plan = self._corpus.scoring
        positions = np.flatnonzero((plan.splits == Split.TEST) | (plan.folds != NO_FOLD))
        share = len(positions) / np.count_nonzero(plan.splits != Split.UNLABELLED)
        # Folds learn from each other's documents, so they count as no more than half the labels.
        inflation = max(1.0, 2 * share) ** 0.5
        seen = 1 - share / (folds + 1)
        self._held_out[Split.TEST] = HeldOut(positions, CROSS_VALIDATION, seen, inflation)

    def _predict(self, model: Model[Any], corpus: EncodedCorpus, positions: Indices) -> None:
        self._probabilities[positions] = probabilities_at(model, corpus, positions)
        self._is_predicted[positions] = True


def _task(
    corpus: EncodedCorpus, training: Examples, word_vectors: WordVectors, report: Listener
) -> Task:
    graph, before = corpus.in_graph, corpus.before_corrections()
    return Task(
        corpus.tokens.select(graph),
        training,
        report,
        corpus.vocabulary,
        partial(corpus.texts, graph),
        word_vectors,
        corpus.class_names,
        corpus.descriptions,
        None if corpus.links is None else corpus.links[graph][:, : len(graph)],
        copies=None if corpus.copies is None else corpus.copies[graph],
        uncorrected=None if before is corpus else Examples.of(before, before.members(Split.TRAIN)),
    )


def _to_refit_on(request: TrainRequest, corpus: EncodedCorpus) -> Indices:
    """The training and validation documents together, if a model may be refitted on them."""
    # With few labels, a refit would hand the model many times as many.
    if request.protocol.hides_labels or not len(learnable := _learnable(corpus)):
        return np.empty(0, np.int64)
    return np.union1d(corpus.members(Split.TRAIN), learnable)


def _learnable(corpus: EncodedCorpus) -> Indices:
    """The validation documents whose labels are among the model's classes."""
    validation = corpus.members(Split.VALIDATION)
    if corpus.label_space.is_multilabel:
        return validation
    return validation[corpus.labels[validation] < corpus.classes]


def _decide(
    corpus: EncodedCorpus, probabilities: Floats, validation: Indices
) -> tuple[Thresholds | None, Decisions]:
    """Each document's labels, and if multi-label the thresholds that `validation` gives."""
    if not corpus.label_space.is_multilabel:
        return None, corpus.label_space.decide(probabilities)
    held_out = probabilities[validation], corpus.labels_to_learn(validation)
    at_least_one = bool(corpus.indicator_matrix(corpus.members(Split.TRAIN)).sum(axis=1).all())
    thresholds = Thresholds.fit(*held_out, at_least_one=at_least_one)
    chosen = thresholds.choose(probabilities)
    chosen[validation] = choose_held_out(
        *held_out, at_least_one=at_least_one, groups=corpus.groups_of(validation)
    )
    return thresholds, chosen


def _vectors(model: Model[Any], corpus: EncodedCorpus, positions: Indices) -> Floats | csr_array:
    """The documents' vectors by what learnt no label: the default model's, or else TF-IDF."""
    if isinstance(model, HasUnsupervisedVectors):
        vectors = model.unsupervised_vectors(Batch.of(corpus, positions))
        if vectors is not None:
            return vectors
    idf = smoothed_idf(len(corpus.ids), document_frequency(corpus.tokens))
    return tf_idf(corpus.tokens.select(positions), idf)
