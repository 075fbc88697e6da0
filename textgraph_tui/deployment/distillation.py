"""Distilling a run into the words-only default model, in memory.

The student is trained and scored by the run's own plan. Each of its fits is taught by the run's
model from the same stage, so no held-out label reaches it, even through a pseudo-label.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.hyperparameters import AUTO, GraphLinearSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import EncoderSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.corpus.scoring_plan import NO_FOLD
from textgraph_tui.events import Event, Listener, Progress
from textgraph_tui.features.privacy import with_private_words
from textgraph_tui.models.base import Model, create_model
from textgraph_tui.models.graph_linear.taught import TaughtExamples, TaughtGraphLinear
from textgraph_tui.runs import layout
from textgraph_tui.runs.classifier import Classifier, StoredModel
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.runs.run import Run
from textgraph_tui.runs.writer import array_files, with_result
from textgraph_tui.training.corpus_predictions import probabilities_at
from textgraph_tui.training.fit import ExamplesOf, FitResult, fit_and_score
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

_NO_SCORE = (
    "The run held no labels out, so the distilled model has no score. "
    "`textgraph evaluate` gives one, on labelled texts that it has not learnt."
)


def distil(teacher: StoredModel, report: Listener) -> StoredModel:
    """The words-only model of a run's labels, and of its predictions for the unlabelled texts."""
    run = teacher.require_run("Distilling")
    run.check_has_documents()
    if teacher.request.model == DEFAULT_MODEL and not teacher.request.encoder.encoder:
        return teacher

    def progress(event: Event) -> None:
        if isinstance(event, Progress):
            report(Progress("Distilling"))

    request = _student_request(teacher.request)
    corpus = _student_corpus(run.corpus, request)
    if not run.record.learnt_test:  # a teacher that was stopped lacks the models of its folds
        no_folds = np.full_like(corpus.scoring.folds, NO_FOLD)
        corpus = replace(corpus, plan=replace(corpus.scoring, folds=no_folds))
    space, vocabulary = corpus.label_space, corpus.vocabulary
    model: Model[Any] = create_model(request, corpus.classes, space, "cpu", vocabulary=vocabulary)
    examples: ExamplesOf = Examples.of
    if len(_to_teach(corpus, corpus.members(Split.TRAIN))):
        model = TaughtGraphLinear(model.settings, model.context)
        examples = partial(_taught_examples, teacher)
    model.check_ready(corpus)
    result = fit_and_score(model, request, corpus, _no_vectors, progress, examples=examples)
    record = with_result(replace(run.record, request=request, device="cpu"), result)
    if not record.scores:
        record = replace(record, no_score=_NO_SCORE)
    return Classifier(_StudentRun(run, record, corpus, result), request.compute, report)


def _student_request(request: TrainRequest) -> TrainRequest:
    """It reads text as its teacher does, and has no test text in its graph."""
    settings = request.model_settings
    if not isinstance(settings, GraphLinearSettings):
        settings = GraphLinearSettings()
    return replace(
        request.for_model(DEFAULT_MODEL, {}),
        settings=replace(settings, strategy=AUTO),
        encoder=EncoderSettings(),
        protocol=replace(request.protocol, transductive=False),
    )


def _student_corpus(corpus: EncodedCorpus, request: TrainRequest) -> EncodedCorpus:
    """The corpus with no links and no test text in its graph, less the words that are private."""
    corpus = replace(corpus.holding_out(corpus.members(Split.TEST), transductive=False), links=None)
    learns_test = corpus.scoring.is_drawn and request.learns_drawn_test
    learnt = corpus.with_test_learnt() if learns_test else corpus
    # It may learn other documents than its teacher, and so other words that one alone has.
    private = with_private_words(
        replace(learnt, vocabulary=replace(corpus.vocabulary, withheld=None))
    )
    withheld = private.vocabulary.withheld
    if withheld is not None and corpus.vocabulary.withheld is not None:
        withheld = withheld | corpus.vocabulary.withheld
    return replace(
        corpus, copies=private.copies, vocabulary=replace(corpus.vocabulary, withheld=withheld)
    )


def _to_teach(corpus: EncodedCorpus, labelled: Indices) -> Indices:
    """The unlabelled documents of the graph, and those of `labelled` that a model labelled."""
    pool = np.flatnonzero((corpus.splits == Split.UNLABELLED) & (corpus.nodes != NO_NODE))
    pool = pool[corpus.scoring.splits[pool] == Split.UNLABELLED]  # and not excluded
    return np.union1d(pool, labelled[corpus.scoring.origins[labelled] == Origin.MODEL])


def _taught_examples(teacher: StoredModel, corpus: EncodedCorpus, labelled: Indices) -> Examples:
    """These labelled documents, and the pool as a teacher predicts it that learnt no others."""
    taught = _to_teach(corpus, labelled)
    positions = np.union1d(labelled, taught)
    positions = positions[np.argsort(corpus.nodes[positions])]
    is_taught, space = np.isin(positions, taught), corpus.label_space
    held_out = np.r_[corpus.members(Split.VALIDATION), corpus.members(Split.TEST)]
    guesses = _predicted(teacher, positions[is_taught], held_out[~np.isin(held_out, labelled)])

    targets = np.empty((len(positions), corpus.classes), bool)
    targets[~is_taught] = space.targets(
        corpus.labels_to_learn(positions[~is_taught]), corpus.classes
    )
    targets[is_taught] = teacher.rule.chosen(guesses)
    probabilities = targets.astype(np.float32)
    probabilities[is_taught] = guesses
    weights = space.likelihood(probabilities, targets)
    if corpus.weights is not None:
        weights[~is_taught] *= corpus.weights[positions[~is_taught]]
    return TaughtExamples(
        Batch.of(corpus, positions),
        targets if space.is_multilabel else targets.argmax(axis=1),
        corpus.groups_of(positions),
        weights / weights.mean(),
        probabilities=probabilities,
    )


def _predicted(teacher: StoredModel, positions: Indices, held_out: Indices) -> Floats:
    """The probabilities from the run's model that had not learnt the first of `held_out`."""
    if not len(held_out) or (model := teacher.model_of(held_out[0])) is teacher.model:
        return teacher.require_run("Distilling").probabilities[positions]
    return probabilities_at(model, teacher.corpus_of(held_out[0]), positions)


def _no_vectors() -> Floats:
    raise AssertionError("The default model takes no pretrained word vectors.")


class _StudentRun(Run):
    """The teacher's run with the student's record and arrays, which are never written."""

    def __init__(
        self, original: Run, record: RunRecord, corpus: EncodedCorpus, result: FitResult
    ) -> None:
        self.folder, self.record, self.documents = original.folder, record, original.documents
        self.corpus, self.thresholds = corpus, result.fitted.thresholds
        self._arrays = array_files(result) | {layout.WEIGHTS: result.fitted.weights()}

    def has_arrays(self, name: str) -> bool:
        return name in self._arrays

    def arrays(self, name: str) -> Arrays:
        return self._arrays[name]
