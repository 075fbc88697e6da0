"""The strategy for few labels: propagate them over the pool, distil, and calibrate.

The labels and class names give every document of a nearest-neighbour graph a pseudo-label. A linear
`Student` is fitted to those, so new text needs no graph. See docs/few-labels.md.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.calibration import scale_for_confidence
from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.classification.labels import is_catch_all
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, OnProgress
from textgraph_tui.models.capabilities import OutOfFold
from textgraph_tui.models.graph_linear.head import Head
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.strategy import Strategy, Trainee
from textgraph_tui.models.graph_linear.student import Student
from textgraph_tui.models.graph_linear.word_regression import (
    WordMixture,
    WordRegression,
    earned_share,
)
from textgraph_tui.semisupervised.class_names import NameCues
from textgraph_tui.semisupervised.cross_validation import (
    CrossValidation,
    calibrated,
    cross_validate,
)
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.links import LinkEvidence, estimate_homophily
from textgraph_tui.semisupervised.model_labels import transduce_with_evidence
from textgraph_tui.semisupervised.pool_classifier import PoolClassifier
from textgraph_tui.semisupervised.provenance import PoolSummary
from textgraph_tui.semisupervised.transduction import examples_per_class
from textgraph_tui.stages import Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import Arrays, Floats, Indices
from textgraph_tui.utils.display import listing

_ENCODER_HINT = (
    "With few labels, an encoder can add 10 points of accuracy. "
    "Try --encoder auto, a download of 220 MB for English."
)
_LEAST_POOL = 50  # unlabelled documents, from which to take the classes' shares
_LEAST_CALIBRATING = 5  # labels
# With fewer, the surest of some hundred predictions is this far from chance to certainty.
_UNSURE = 0.55


class Propagation(Strategy):
    """Learns from the labels, and from the task's class names and links.

    Attributes:
        is_beside_stacking: Whether its head will be added to one that reads the words directly.
    """

    is_beside_stacking = False

    @cached_property
    def _pool(self) -> PoolClassifier:
        return PoolClassifier(self.graph, self.featurizer, self.task.vocabulary, self.task.report)

    @cached_property
    def _cues(self) -> NameCues:
        return self._pool.cues(self.task.classes, self.task.descriptions)

    @cached_property
    def _is_listed(self) -> NDArray[np.bool_]:
        return np.array([name in self.task.descriptions for name in self.task.classes])

    def stages(self, model: Trainee) -> Iterator[Stage]:
        def fit(progress: OnProgress) -> TrainingScore:
            training = self.task.training
            model.head, agreement = self._fit_and_calibrate(training, self.task.uncorrected)
            return TrainingScore.of(model, training) if len(training.labels) else agreement

        if not self.context.encoder:
            self.task.report(Notice(_ENCODER_HINT))
        yield Stage("fitting", fit, stateful=[self.out_of_fold])

    def fit(self, examples: Examples, earlier: Head) -> Head:
        return self._fit_and_calibrate(examples)[0]

    def fit_like(self, earlier: Head, warm_start: Arrays) -> Head:
        training, graph = self.task.training, self._pool.graph
        if self.task.links is not None:  # their evidence is of this task's own graph
            return self.fit(training, earlier)
        labels, weights, names = self._supervision(training)
        pseudo_labels, share = self._transduce(graph, training), earlier.word_share
        if share and self._may_regress_on_words(labels):
            pseudo_labels = self._mixed(pseudo_labels, training, share)
        student = self._student(pseudo_labels, weights, training)
        summary = PoolSummary.of(graph, labels, names)
        scorer = self.finished(student.scorer())
        return Head(scorer, scale=earlier.scale, pool=summary, word_share=share)

    def _fit_and_calibrate(
        self, examples: Examples, uncorrected: Examples | None = None
    ) -> tuple[Head, TrainingScore]:
        """The head, and how well the student predicts pseudo-labels that it was not fitted on.

        The folds learn from `uncorrected`, if it is given.
        """
        task, graph = self.task, self._pool.graph
        labels, weights, names = self._supervision(examples)
        _check_known(task, labels, names)

        folded = uncorrected or examples
        fold_labels, fold_weights, fold_names = labels, weights, names
        if uncorrected:
            fold_labels, fold_weights, fold_names = self._supervision(uncorrected)
        order = np.argsort(folded.batch.nodes)
        groups = None if folded.groups is None else folded.groups[order]
        seed, is_listed = self.context.seed, self._is_listed
        options = fold_labels, fold_names, fold_weights, groups, seed, task.report, is_listed
        origins = self._origins(folded)
        folds = unlinked = cross_validate(graph, *options, cues=self._cues, origins=origins)
        homophily = 0.0
        if task.links is not None:
            without_links = self._transduce(graph, examples)
            homophily = estimate_homophily(task.links, calibrated(without_links))
            graph = graph.with_links(task.links, homophily)
            folds = cross_validate(graph, *options, cues=self._cues, origins=origins)
        pseudo_labels = self._transduce(graph, examples)
        word_share = 0.0
        if self._may_regress_on_words(labels):
            pseudo_labels, folds, word_share = self._with_words(
                pseudo_labels, examples, folds, folded
            )
            unlinked = folds
        # Chosen labels are harder than new texts, and those of a group easier.
        calibrates = folds.seen > 0
        if folded.is_truth is not None:
            calibrates &= folded.is_truth[order]
        inverse_temperature, confidence = _calibrate(folds.where(calibrates), pseudo_labels, labels)

        student = self._student(pseudo_labels, weights, examples)
        scorer, held_out, logits = student.scorer_and_held_out()
        agreement = _agreement(logits, pseudo_labels[held_out])
        links, scale = None, _scale(logits, confidence)
        if task.links is not None:
            # The scale so far weighs the student against the links. Their sum gets another.
            links = LinkEvidence.fit(calibrated(pseudo_labels, inverse_temperature), homophily)
            scorer = Scorer.weighted_sum(np.zeros_like(scorer.bias), [(scale, scorer)])
            logits *= scale
            scale = _scale(logits + links(task.links[held_out]), confidence)

        is_unlabelled = labels[held_out] == NO_LABEL
        kept = slice(None) if folds.seen.any() else slice(0)
        self.out_of_fold.predictions = OutOfFold(
            folds.nodes[kept],
            calibrated(folds.probabilities[kept], inverse_temperature),
            folds.mean_seen,
            None if unlinked is folds else unlinked.probabilities[kept],
            is_distilled=True,
            pool_nodes=held_out[is_unlabelled],
            pool_probabilities=MULTICLASS.probabilities(scale * logits[is_unlabelled]),
        )
        summary = PoolSummary.of(graph, labels, names)
        scorer = self.finished(scorer)
        head = Head(scorer, links=links, scale=scale, pool=summary, word_share=word_share)
        return head, agreement

    def _supervision(self, examples: Examples) -> tuple[Indices, Floats, Floats]:
        """Each node's label and sample weight, and each class's name as a vector."""
        size = len(self._pool.graph)
        labels = examples.by_node(examples.labels, size, NO_LABEL)
        weights = examples.by_node(examples.weights, size, np.float32(1))
        return labels, weights, self._pool.names(labels, self.task.classes, self.task.descriptions)

    def _origins(self, examples: Examples) -> Indices:
        return examples.by_node(examples.origins, len(self._pool.graph), Origin.OWN)

    def _transduce(self, graph: DocumentGraph, examples: Examples) -> Floats:
        labels, weights, names = self._supervision(examples)
        return transduce_with_evidence(
            graph, labels, names, weights, cues=self._cues, origins=self._origins(examples)
        )

    def _may_regress_on_words(self, labels: Indices) -> bool:
        """Whether words are all that the graph was built from, and there is a pool to label."""
        has_pool = np.count_nonzero(labels == NO_LABEL) >= _LEAST_POOL
        has_more = self.task.links is not None or self.graph.embeddings.size > 0
        return bool(has_pool and not (has_more or self.is_beside_stacking))

    def _with_words(
        self, pseudo_labels: Floats, examples: Examples, folds: CrossValidation, folded: Examples
    ) -> tuple[Floats, CrossValidation, float]:
        """Mix a `WordRegression` into the pseudo-labels and the folds, and also give its share."""
        is_tested = (folds.seen > 0) & (self._origins(folded)[folds.nodes] != Origin.MODEL)
        if not is_tested.any():
            return pseudo_labels, folds, 0.0
        regression = self._word_regression(folded)
        out_of_fold = regression.out_of_fold(folds, self._is_listed)
        if not (share := earned_share(folds.where(is_tested), out_of_fold[is_tested])):
            return pseudo_labels, folds, 0.0
        # Corrections must not reach the folds, even through the classes' shares.
        of_folded = (
            pseudo_labels if folded is examples else self._transduce(self._pool.graph, folded)
        )
        mixture = WordMixture.fit(share, of_folded, regression.scores, self._supervision(folded)[0])
        folds = replace(folds, probabilities=mixture(folds.probabilities, out_of_fold))
        if folded is examples:
            return mixture(pseudo_labels, regression.scores), folds, share
        return self._mixed(pseudo_labels, examples, share), folds, share

    def _mixed(self, pseudo_labels: Floats, examples: Examples, share: float) -> Floats:
        """The pseudo-labels, with this share for a `WordRegression` on the examples."""
        scores, labels = self._word_regression(examples).scores, self._supervision(examples)[0]
        return WordMixture.fit(share, pseudo_labels, scores, labels)(pseudo_labels, scores)

    def _word_regression(self, examples: Examples) -> WordRegression:
        """The regression on people's labels."""
        labels, weights, names = self._supervision(examples)
        labels[self._origins(examples) == Origin.MODEL] = NO_LABEL
        pool, task = self._pool, self.task
        sparse_names = pool.sparse_names(names, task.classes, task.descriptions)
        return WordRegression(pool.sparse, labels, weights, sparse_names, pool.graph.threads)

    def _student(self, pseudo_labels: Floats, weights: Floats, examples: Examples) -> Student:
        nodes, seed = examples.batch.nodes, self.context.seed
        nodes = nodes[self._origins(examples)[nodes] != Origin.MODEL]  # only people's weigh more
        return Student(self._pool, pseudo_labels, weights, nodes, seed, self.task.report)


def _agreement(logits: Floats, pseudo_labels: Floats) -> TrainingScore:
    predictions, wanted = MULTICLASS.probabilities(logits), pseudo_labels.argmax(axis=1)
    return TrainingScore(
        MULTICLASS.loss(predictions, wanted), MULTICLASS.accuracy(predictions, wanted)
    )


def _calibrate(
    folds: CrossValidation, pseudo_labels: Floats, labels: Indices
) -> tuple[float, float | None]:
    """The inverse temperature of `transduce`, and the mean confidence that labels have shown."""
    inverse_temperature = folds.inverse_temperature(folds.importance_weights(pseudo_labels))
    if len(folds.nodes) < _LEAST_CALIBRATING:
        return inverse_temperature, None
    # Only documents whose label the graph has not seen say how sure it is.
    unseen = np.vstack([pseudo_labels[labels == NO_LABEL], folds.probabilities])
    confidence = calibrated(unseen, inverse_temperature).max(axis=1).mean()
    return inverse_temperature, folds.with_all_labels(float(confidence))


def _scale(logits: Floats, confidence: float | None) -> float:
    """The logits' scale for this mean confidence. With none, no prediction may look sure."""
    if confidence is not None:
        return scale_for_confidence(logits, confidence)
    chance = 1 / logits.shape[1]
    return scale_for_confidence(logits, chance + _UNSURE * (1 - chance), summary=np.max)


def _check_known(task: Task, labels: Indices, names: Floats) -> None:
    """Warn of listed classes that nothing teaches, or refuse if fewer than two are left."""
    is_known = examples_per_class(labels, names) > 0
    lacking = [name for name in compress(task.classes, ~is_known) if name in task.descriptions]
    if is_known.any():  # "none of these" is what the others leave
        lacking = [name for name in lacking if not is_catch_all(name)]
    if not lacking:
        return
    unknown = listing(lacking, 6)
    problem = f"Some classes have no label, and no name or description to learn from: {unknown}."
    remedy = "Describe them in the corpus's own words, label an example of each, or give --encoder."
    if is_known.sum() < 2:
        raise InputError(f"{problem} {remedy}")
    task.report(Notice(f"{problem} They will not be predicted. {remedy}"))
