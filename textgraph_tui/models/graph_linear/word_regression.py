"""A ridge regression on the labelled texts' own TF-IDF, as a second opinion beside the graph.

    log P = (1 − λ) × log (transduction) + λ × the regression's scores, at the same spread

Where one word decides a text's class, such as a product's name in a title, its neighbours share
only its phrasing, and the graph blurs what the labels say. Cross-validation sets λ.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.ops.dense import centred_deviation, floored_log, unit_sum
from textgraph_tui.ops.matrices import in_common
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.semisupervised.class_prior import class_scales, class_sizes
from textgraph_tui.semisupervised.cross_validation import USUAL_SCALE, CrossValidation
from textgraph_tui.utils.arrays import Floats, Indices, evenly_spaced

_PENALTY, _INTERCEPT = 0.3, np.float32(0.1)
_LEAST_LABELS, _MOST_LABELS = 10, 3000  # the time grows as their cube
_WEIGHTS = 0.001, 100  # beyond these, a penalty could be infinite, or too small for copies
_MOST_SHARE = 0.9  # so that a labelled document keeps its label
_FLOOR = 1e-6  # of a probability, so high that one sure mistake does not decide the fit


class WordRegression:
    """Scores whose mean over the documents is zero for each class, and whose deviation is one.

    Args:
        sparse: Each document's TF-IDF features.
        labels: Each document's class, or NO_LABEL.
        weights: Each document's sample weight.
        names: The TF-IDF of each class's name, which is one more example, or an empty row.
        threads: Does not affect the result.

    Attributes:
        scores: Documents by classes, from all the labels.
    """

    def __init__(
        self, sparse: csr_array, labels: Indices, weights: Floats, names: csr_array, threads: int
    ) -> None:
        nodes, named = np.flatnonzero(labels != NO_LABEL), np.flatnonzero(np.diff(names.indptr))
        self._nodes = nodes = nodes[evenly_spaced(len(nodes), _MOST_LABELS)]
        self._labels, self._classes = np.append(labels[nodes], named), names.shape[0]
        self._weights = np.append(weights[nodes].clip(*_WEIGHTS), np.ones(len(named), np.float32))
        examples = vstack([sparse[nodes], names[named]], "csr")
        self._examples, self._sparse = in_common(examples, sparse)
        self._gram = (self._examples @ self._examples.T).toarray() + _INTERCEPT
        self._mean = self._sparse.mean(axis=0)
        coefficients = self._coefficients(np.arange(len(self._labels)))
        scores = SpMM(self._sparse, threads) @ coefficients - self._mean @ coefficients
        self._deviation = centred_deviation(scores)
        self.scores: Floats = scores / self._deviation

    def out_of_fold(self, folds: CrossValidation, is_listed: NDArray[np.bool_]) -> Floats:
        """The scores of the folds' documents, each from the other folds' labels.

        A name that is not listed is hidden with its class's last label, as in `cross_validate`.
        """
        scores, count = np.zeros_like(folds.probabilities), len(self._nodes)
        for number in np.unique(folds.numbers):
            held_out = folds.nodes[folds.numbers == number]
            is_seen = ~np.isin(self._nodes, held_out)
            is_known = is_listed | (class_sizes(self._labels[:count][is_seen], self._classes) > 0)
            rows = np.flatnonzero(np.append(is_seen, is_known[self._labels[count:]]))
            coefficients = self._coefficients(rows)
            of_fold = self._sparse[held_out] @ coefficients - self._mean @ coefficients
            scores[folds.numbers == number] = of_fold / self._deviation
        return scores

    def _coefficients(self, rows: Indices) -> Floats:
        """Features by classes, from these examples. Classes weigh the same."""
        labels = self._labels[rows]
        sizes = class_sizes(labels, self._classes)
        penalties = _PENALTY * sizes[labels] / sizes.mean() / self._weights[rows]
        system = self._gram[np.ix_(rows, rows)] + np.diag(penalties.astype(np.float32))
        duals = np.linalg.solve(system, MULTICLASS.targets(labels, self._classes).astype("f"))
        return np.asarray(self._examples[rows].T @ duals, np.float32)


@dataclass(frozen=True)
class WordMixture:
    """Mixes the regression's scores into transduction's probabilities.

    Attributes:
        share: λ.
        deviation: That of transduction's log-probabilities.
        scales: For each class, the factor that keeps its share of the pool as it was.
    """

    share: float
    deviation: float
    scales: Floats

    @classmethod
    def fit(cls, share: float, probabilities: Floats, scores: Floats, labels: Indices) -> Self:
        """From every document's probabilities, scores and label. Only the unlabelled count."""
        probabilities, scores = probabilities[labels == NO_LABEL], scores[labels == NO_LABEL]
        deviation = centred_deviation(floored_log(probabilities, _FLOOR))
        unscaled = cls(share, deviation, np.ones_like(scores[0]))
        scales = class_scales(unscaled(probabilities, scores), probabilities.mean(axis=0), 1.0)
        return replace(unscaled, scales=scales)

    def __call__(self, probabilities: Floats, scores: Floats) -> Floats:
        by_words = MULTICLASS.probabilities(np.float32(self.share * self.deviation) * scores)
        return unit_sum(probabilities ** np.float32(1 - self.share) * by_words * self.scales)


def earned_share(folds: CrossValidation, scores: Floats) -> float:
    """λ, from transduction's folds and the regression's scores in them. Its prior is zero."""
    if len(scores) < _LEAST_LABELS:
        return 0.0
    logits = floored_log(folds.probabilities, _FLOOR)
    weights = Blend.fit(
        {"graph": logits, "words": scores},
        {"graph": USUAL_SCALE, "words": 0.0},
        MULTICLASS.targets(folds.labels, scores.shape[1]),
        MULTICLASS,
        {"graph": 1.0, "words": 1.0},
    ).weights
    of_words = weights.get("words", 0.0)
    of_graph = weights.get("graph", 0.0) * centred_deviation(logits)
    return min(of_words / (of_words + of_graph), _MOST_SHARE) if of_words else 0.0
