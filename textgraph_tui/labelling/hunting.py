"""Hunting: relevance feedback for the texts of one class, or for those like a query.

This is continuous active learning (Cormack and Grossman 2014). A ridge regression separates what
was found from what was rejected and from a random background, and its highest scores are asked
for next. It reads the default model's features: TF-IDF, and the document vectors smoothed over the
graph.

Ridge regression has leave-one-out scores in closed form. Platt scaling of those gives each text a
probability, and so tells when the hunt has run dry.
"""

import math
from dataclasses import dataclass

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.linalg import inv
from scipy.optimize import minimize
from scipy.sparse import csr_array, vstack

from textgraph_tui.classification.label_spaces import MULTILABEL
from textgraph_tui.errors import InputError
from textgraph_tui.labelling.learner import ActiveLearner
from textgraph_tui.labelling.pool import NONE, PoolLabels
from textgraph_tui.semisupervised.class_names import class_texts
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.display import listing, quoted

FEW_REMAIN = "Few texts like those found are likely to remain. Other words may find more."

# The vectors' share of the kernel. TF-IDF has the rest.
_VECTOR_SHARE, _VECTOR_SHARE_WITH_ENCODER = 0.25, 0.75
_INTERCEPT_VARIANCE = 0.1
_BACKGROUND = 200
_MAX_EXAMPLES = 500  # of each kind, since the cost grows as their cube
# A normal prior on Platt's slope and intercept, which is all there is before the first answer.
_PLATT_MEAN, _PLATT_DEVIATION = np.array([9.0, -4.0]), np.array([3.0, 1.0])
# Few remain once so many near misses have been seen, and not one find is expected in as many more.
_HORIZON = 20
# Fewer finds need more misses, since an odd first example can take long to lead to the others.
_MISSES_FOR_ONE_FIND = 100


@dataclass(frozen=True)
class _Ranking:
    labels: PoolLabels  # what it was fitted to
    nodes: Indices  # the likeliest first
    probabilities: Floats  # of every node
    few_remain: bool


class Hunt:
    """A ranking of the unlabelled texts, which `update` fits to new answers.

    Args:
        learner: Has the pool and its features.
        labels: The labels so far.
        label: The class to find. With no example and no description, its name is searched.
        like: A text or a few words, which count as an example. With no class, texts that contain
            them come first.
    """

    def __init__(
        self, learner: ActiveLearner, labels: PoolLabels, label: str | None, like: str | None
    ) -> None:
        self.label = labels.spelling(label) if label and label.strip() else None
        self.like = (like or "").strip()
        if not (self.label or self.like):
            raise InputError("There is nothing to look for. Give a class, or a few words.")
        self._learner = learner
        self._query_words, self._query_vectors = self._queries(labels)
        self._contains = np.zeros(len(learner.pool), bool)
        if not self.label:
            self._contains[:] = _containing(learner.pool.texts, self.like)
        if not (len(self._query_vectors) or self._contains.any() or self.found(labels)):
            is_misspelt = self.label and labels.classes and self.label not in labels.classes
            raise InputError(
                f"No text has any word of {quoted(self.like or self.name)}. Try other words, or "
                "give --encoder to search by meaning."
                + (f" The classes are: {listing(labels.classes)}." if is_misspelt else "")
            )
        self._ranking = self._rank(labels)

    @property
    def name(self) -> str:
        """What a text that is passed over is recorded not to be."""
        return self.label or self.like

    @property
    def few_remain(self) -> bool:
        """Whether the answers show that few texts like those found are left."""
        return self._ranking.few_remain

    def is_fitted_to(self, labels: PoolLabels) -> bool:
        return self._ranking.labels is labels

    def update(self, labels: PoolLabels) -> None:
        """Rank the texts again. Until it returns, other threads see the last ranking."""
        self._ranking = self._rank(labels)

    def upcoming(self, labels: PoolLabels, count: int) -> list[int]:
        """The likeliest nodes that have no answer yet."""
        nodes = self._ranking.nodes
        return [int(node) for node in nodes[self._is_open(labels)[nodes]][:count]]

    def probability(self, node: int) -> float:
        """The probability that a node is of the class."""
        return float(self._ranking.probabilities[node])

    def found(self, labels: PoolLabels) -> int:
        """How many nodes have the class."""
        return int(labels.has(self.label).sum())

    def expected_finds(self, labels: PoolLabels) -> tuple[float, int]:
        """How many of the next texts are likely to be of the class, and of how many."""
        upcoming = self.upcoming(labels, _HORIZON)
        return float(self._ranking.probabilities[upcoming].sum()), len(upcoming)

    def _is_open(self, labels: PoolLabels) -> NDArray[np.bool_]:
        is_open = ~labels.seen()
        is_open[labels.rejected.get(self.name, [])] = False
        return is_open

    def _queries(self, labels: PoolLabels) -> tuple[csr_array, Floats]:
        """The features of `like`, and of the class's description or, failing all else, its name."""
        texts, descriptions = [self.like], self._learner.descriptions
        if self.label and (self.label in descriptions or not (self.like or self.found(labels))):
            texts += class_texts([self.label], descriptions)
        words, vectors = self._learner.classifier.query_features(texts)
        known = np.flatnonzero(vectors.any(axis=1) & np.array(list(map(bool, texts))))
        return words[known], vectors[known]

    def _examples(self, labels: PoolLabels) -> tuple[Indices, Indices]:
        """The nodes that are known to be of the class, and the nearest that are known not to be."""
        is_found = labels.has(self.label)
        is_other = (labels.labels != NONE) & bool(self.label)
        is_other[labels.rejected.get(self.name, [])] = True
        step = max(1, math.ceil(is_found.sum() / _MAX_EXAMPLES))  # for both, to keep their ratio
        found = np.flatnonzero(is_found)[::step]
        others = np.flatnonzero(is_other & ~is_found)[::step]
        vectors = self._learner.vectors
        sought = vectors[found].sum(axis=0) + self._query_vectors.sum(axis=0)
        return found, others[np.argsort(-(vectors[others] @ sought))[:_MAX_EXAMPLES]]

    def _rank(self, labels: PoolLabels) -> _Ranking:
        (found, others), is_open = self._examples(labels), self._is_open(labels)
        drawn = np.random.default_rng(self._learner.seed).permutation(len(is_open))
        nodes = np.concatenate([found, others, drawn[is_open[drawn]][:_BACKGROUND]])
        scores = self._scores(nodes, len(found))
        slope, intercept = _platt(scores[found], scores[others])
        probabilities = MULTILABEL.probabilities(slope * scores + intercept)

        ranked = np.lexsort((-scores, ~self._contains))
        upcoming = ranked[is_open[ranked]][:_HORIZON]
        near_misses = np.count_nonzero(scores[others] >= scores[upcoming].min(initial=np.inf))
        needed = max(_HORIZON, _MISSES_FOR_ONE_FIND / max(len(found), 1))
        is_dry = near_misses >= needed and probabilities[upcoming].sum() < 1
        return _Ranking(labels, ranked, probabilities, bool(self.label and is_dry))

    def _scores(self, nodes: Indices, positives: int) -> Floats:
        """Fit to the queries and the first of these nodes against the rest, and score every node.

        These nodes get their leave-one-out scores.
        """
        classifier = self._learner.classifier
        all_words, all_vectors = classifier.sparse, classifier.graph.smoothed
        share = _VECTOR_SHARE_WITH_ENCODER if self._learner.has_encoder else _VECTOR_SHARE
        words = vstack([all_words[nodes], self._query_words], format="csr")
        vectors = np.vstack([all_vectors[nodes], self._query_vectors])
        targets = np.zeros(len(vectors), np.float32)
        targets[:positives] = targets[len(nodes) :] = 1

        kernel = (1 - share) * (words @ words.T).toarray() + share * (vectors @ vectors.T)
        duals, held_out = _ridge(kernel + _INTERCEPT_VARIANCE, targets)
        scores: Floats = (1 - share) * (all_words @ (duals @ words))
        scores += share * (all_vectors @ (duals @ vectors)) + _INTERCEPT_VARIANCE * duals.sum()
        scores[nodes] = held_out[: len(nodes)]
        return scores


def _ridge(kernel: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The dual coefficients of a ridge regression, and each example's leave-one-out score."""
    precision = inv(kernel + np.eye(len(kernel)))
    duals = (precision @ targets).astype(np.float32)
    return duals, targets - duals / precision.diagonal()


def _platt(positives: Floats, negatives: Floats) -> Floats:
    """The most probable slope and intercept of a logistic curve over these scores."""
    scores = np.concatenate([positives, negatives])
    features = np.column_stack([scores, np.ones(len(scores))])
    targets = (np.arange(len(scores)) < len(positives)).astype(np.float32)

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits, deviations = features @ weights, (weights - _PLATT_MEAN) / _PLATT_DEVIATION
        errors = MULTILABEL.probabilities(logits) - targets
        loss = MULTILABEL.total_loss(logits, targets) + deviations @ deviations / 2
        return loss, errors @ features + deviations / _PLATT_DEVIATION

    bounds = [(0, None), (None, None)]
    return np.asarray(minimize(loss_and_gradient, _PLATT_MEAN, jac=True, bounds=bounds).x)


def _containing(texts: list[str], words: str) -> list[bool]:
    """Whether each text has these words in a row, in any case, and not from mid-word."""
    phrase = r"\s+".join(map(regex.escape, words.split()))
    pattern = regex.compile(rf"(?<![\p{{Lu}}\p{{Ll}}]){phrase}", regex.IGNORECASE)
    return [pattern.search(text) is not None for text in texts]
