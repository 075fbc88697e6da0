"""The default model, pruned and quantised for a model file.

Every feature stays, so a text's feature vector is exactly what it was. The weight tables are
quantised, and the word vectors are projected onto fewer dimensions.
"""

import math
from dataclasses import replace
from typing import NamedTuple, Self, cast

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.features.extractor import QuantizedVectors
from textgraph_tui.features.views import EMBEDDED, LINKED, Documents
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.models.graph_linear.tables import Table, add_scaled, multiply
from textgraph_tui.ops.quantization import QuantizedTable, rounded_mantissas
from textgraph_tui.utils.arrays import Floats

# The root mean square of the error in the logits, at a coarseness of 1. A model with fewer weights
# than _LARGE has less to save, and is allowed proportionally less.
_LOGIT_ERROR, _LARGE = 0.07, 20_000_000
_DOCUMENTS_TO_MEASURE = 200
_MOST_VECTOR_VALUES = 3_000_000
_LEAST_DIMENSIONS = 8
_MOST_CLASSES_TO_PROJECT = 200
_LEVELS, _FEW_LEVELS = 127, 7
# Absolute discounting: a new text has a feature less often than the texts it was found in.
_DISCOUNT = 0.75


class _Term(NamedTuple):
    """A table to quantise, and the sample's features that multiply it."""

    features: csr_array
    weights: Table
    unit_steps: Floats  # for each row, one over the root mean square of its feature

    @classmethod
    def of(cls, features: csr_array, weights: Table) -> Self:
        return cls(features, weights, _mean_squares(features) ** -0.5)


class Compressor:
    """Gives a scorer and word vectors at any coarseness: 1 is nearly lossless, more is smaller."""

    def __init__(self, scorer: Scorer, sample: Documents, seed: int) -> None:
        """`sample` has training documents as new text, which show how features are used."""
        views = sample.views
        self._vectors, self._seed = views.extractor.word_vectors, seed
        # With many classes, a weight for each word and class would outgrow the vectors.
        self._projects = len(scorer.bias) <= _MOST_CLASSES_TO_PROJECT
        self._scorer = _with_word_weights(scorer, self._vectors) if self._projects else scorer
        self._coefficients = {
            view: _Term.of(views[view], weights)
            for view, weights in self._scorer.coefficients.items()
            if not _is_dense(view)
        }
        self._label_sums = {
            view: _Term.of(each.transitions(views[view], sample.nodes)[0], each.label_sums)
            for view, each in self._scorer.propagations.items()
        }
        self._resolution = self._find_resolution()

    def __call__(self, coarseness: float) -> tuple[Scorer, QuantizedVectors | None]:
        def quantized(term: _Term) -> Table:
            steps = coarseness * self._resolution * term.unit_steps
            return cast(Table, QuantizedTable.of(term.weights, steps))

        coefficients = {view: quantized(term) for view, term in self._coefficients.items()}
        propagations = {
            view: replace(
                each,
                label_sums=quantized(self._label_sums[view]),
                degrees=rounded_mantissas(each.degrees, 10 if coarseness <= 1 else 4),
            )
            for view, each in self._scorer.propagations.items()
        }
        coefficients = self._scorer.coefficients | coefficients
        scorer = replace(self._scorer, coefficients=coefficients, propagations=propagations)
        return scorer, self._vectors_at(coarseness)

    def _vectors_at(self, coarseness: float) -> QuantizedVectors | None:
        if not self._vectors.size:
            return None
        if not self._projects:
            return _quantized_vectors(self._vectors, _LEVELS)
        vectors = _projected(self._vectors, coarseness, self._seed)
        return _quantized_vectors(vectors, _LEVELS if coarseness <= 1 else _FEW_LEVELS)

    def _find_resolution(self) -> float:
        """The step, for a feature of unit size, that gives the allowed error. By bisection."""
        terms, narrowed = [*self._coefficients.values(), *self._label_sums.values()], []
        for term in terms:
            features = term.features[:_DOCUMENTS_TO_MEASURE]
            used = np.unique(features.indices)
            narrowed.append((features[:, used], term.weights[used], term.unit_steps[used]))
        size = sum(math.prod(term.weights.shape) for term in terms)
        allowed = _LOGIT_ERROR * min(1.0, size / _LARGE)
        low, high = 1e-7, 1e-1
        for _ in range(7):
            middle = (low * high) ** 0.5
            errors = sum(
                QuantizedTable.of(weights, middle * steps).multiplied_by(features)
                - multiply(features, weights, 1)
                for features, weights, steps in narrowed
            )
            is_close = np.sqrt(np.mean(np.square(errors))) <= allowed
            low, high = (middle, high) if is_close else (low, middle)
        return low


def _with_word_weights(scorer: Scorer, vectors: Floats) -> Scorer:
    """The same function, with each table over word vectors multiplied out to one over words."""
    coefficients = dict(scorer.coefficients)
    for view in [each for each in coefficients if each.startswith(EMBEDDED)]:
        linked = LINKED + view.removeprefix(EMBEDDED)
        weights = multiply(vectors, coefficients.pop(view), 1)
        coefficients[linked] = add_scaled(weights, 1, coefficients.get(linked, 0))
    return replace(scorer, coefficients=coefficients)


def _is_dense(view: str) -> bool:
    """Whether a view has a few hundred dense features, whose table is small as it is."""
    return view == ENCODER or view.startswith(EMBEDDED)


def _mean_squares(features: csr_array) -> Floats:
    """An estimate of each feature's mean square over new texts."""
    documents, width = features.shape
    counts = np.bincount(features.indices, minlength=width)
    squares = np.bincount(features.indices, np.square(features.data), width)
    typical = np.median(squares[counts > 0] / counts[counts > 0]) if features.nnz else 1.0
    frequencies = np.maximum(counts - _DISCOUNT, 1 - _DISCOUNT) / documents
    return np.asarray((squares + typical) / (counts + 1) * frequencies + 1e-30, np.float32)


def _projected(vectors: Floats, coarseness: float, seed: int) -> Floats:
    """The word vectors in fewer dimensions, by a random projection.

    Prediction needs only the lengths of their sums, which that preserves. The leading quarter of
    the kept dimensions, which have the most variance, is left as it is.
    """
    words, width = vectors.shape
    kept = max(_LEAST_DIMENSIONS, int(_MOST_VECTOR_VALUES / coarseness**0.7 / words))
    if kept >= width:
        return vectors
    exact = kept // 4
    normal = np.random.default_rng(seed).normal(size=(width - exact, kept - exact))
    projection = np.linalg.qr(normal)[0] * np.sqrt((width - exact) / (kept - exact))
    return np.hstack([vectors[:, :exact], vectors[:, exact:] @ projection.astype(np.float32)])


def _quantized_vectors(vectors: Floats, levels: int) -> QuantizedVectors:
    steps = rounded_mantissas(np.abs(vectors).max(axis=1, keepdims=True) / levels + 1e-12, 3)
    integers = np.rint(vectors / steps).clip(-_LEVELS, _LEVELS).astype(np.int8)
    return QuantizedVectors(integers, steps)
