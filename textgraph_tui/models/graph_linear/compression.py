"""The default model, pruned and quantised for a model file.

Every feature stays, so a text's feature vector is exactly what it was. The weight tables are
quantised, and the word vectors are projected onto fewer dimensions.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.models.graph_linear.scorer import ENCODER, Documents, Scorer
from textgraph_tui.models.graph_linear.tables import Table, add_scaled, multiply
from textgraph_tui.models.graph_linear.views import EMBEDDED, LINKED
from textgraph_tui.ops.quantization import QuantizedTable, rounded_mantissas
from textgraph_tui.utils.arrays import Arrays, Floats, prefixed

_VECTORS, _VECTOR_STEPS = "extractor.word_vectors", "quantized_vector_steps"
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
    key: str  # of the table, in the model's state
    features: csr_array  # of the sample
    weights: Table
    unit_steps: Floats  # for each row, one over the root mean square of its feature


class Compressor:
    """Gives a model's state at any coarseness: 1 is nearly lossless, and more is smaller."""

    def __init__(self, state: Arrays, scorer: Scorer, sample: Documents, seed: int) -> None:
        """`sample` has training documents as new text, which show how features are used."""
        self._vectors, self._seed = sample.views.extractor.word_vectors, seed
        classes = len(scorer.bias)
        # With many classes, a weight for each word and class would outgrow the vectors.
        self._projects = classes <= _MOST_CLASSES_TO_PROJECT
        if self._projects:
            scorer = _with_word_weights(scorer, self._vectors)
        self._terms = [
            _Term(key, features, weights, _mean_squares(features) ** -0.5)
            for key, features, weights in _products(scorer, sample)
        ]
        self._resolution = self._find_resolution()

        self._rest = {key: each for key, each in state.items() if not key.startswith("scorer.")}
        dense = {view: each for view, each in scorer.coefficients.items() if _is_dense(view)}
        self._rest |= prefixed("scorer", Scorer(scorer.bias, dense).state_dict())
        for view, propagation in scorer.propagations.items():
            kept = {name: getattr(propagation, name) for name in ("labels", "degrees", "mean")}
            self._rest |= prefixed(f"scorer.propagations.{view}", kept)

    def __call__(self, coarseness: float) -> Arrays:
        state = dict(self._rest)
        for key in state:
            if key.endswith(".degrees"):
                state[key] = rounded_mantissas(state[key], 10 if coarseness <= 1 else 4)
        for term in self._terms:
            table = QuantizedTable.of(term.weights, coarseness * self._resolution * term.unit_steps)
            state |= prefixed(term.key, table.state_dict())
        if self._vectors.size and self._projects:
            vectors = _projected(self._vectors, coarseness, self._seed)
            state |= _quantized_vectors(vectors, _LEVELS if coarseness <= 1 else _FEW_LEVELS)
        elif self._vectors.size:
            state |= _quantized_vectors(self._vectors, _LEVELS)
        return state

    def _find_resolution(self) -> float:
        """The step, for a feature of unit size, that gives the allowed error. By bisection."""
        narrowed = []
        for term in self._terms:
            features = term.features[:_DOCUMENTS_TO_MEASURE]
            used = np.unique(features.indices)
            narrowed.append((features[:, used], term.weights[used], term.unit_steps[used]))
        size = sum(math.prod(term.weights.shape) for term in self._terms)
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


def with_expanded_vectors(state: Arrays) -> Arrays:
    """The state, with quantised word vectors back in floating point."""
    if _VECTOR_STEPS not in state:
        return state
    return state | {_VECTORS: state[_VECTORS] * state[_VECTOR_STEPS]}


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


def _products(scorer: Scorer, sample: Documents) -> Iterator[tuple[str, csr_array, Table]]:
    for view, weights in scorer.coefficients.items():
        if not _is_dense(view):
            yield f"scorer.tables.{view}", sample.views[view], weights
    for view, propagation in scorer.propagations.items():
        steps, _ = propagation.transitions(sample.views[view], sample.nodes)
        yield f"scorer.propagations.{view}.label_sums", steps, propagation.label_sums


def _mean_squares(features: csr_array) -> Floats:
    """An estimate of each feature's mean square over new texts."""
    documents, width = features.shape
    counts = np.bincount(features.indices, minlength=width)
    squares = np.bincount(features.indices, np.square(features.data), width)
    typical = np.median(squares[counts > 0] / counts[counts > 0]) if features.nnz else 1.0
    frequencies = np.maximum(counts - _DISCOUNT, 1 - _DISCOUNT) / documents
    return np.asarray((squares + typical) / (counts + 1) * frequencies + 1e-30, np.float32)


def _projected(vectors: Floats, coarseness: float, seed: int) -> Floats:
    """Prediction now needs only the lengths of their sums, which a random projection preserves.

    The leading quarter of the kept dimensions, which have the most variance, is left as it is.
    """
    words, width = vectors.shape
    kept = max(_LEAST_DIMENSIONS, int(_MOST_VECTOR_VALUES / coarseness**0.7 / words))
    if kept >= width:
        return vectors
    exact = kept // 4
    normal = np.random.default_rng(seed).normal(size=(width - exact, kept - exact))
    projection = np.linalg.qr(normal)[0] * np.sqrt((width - exact) / (kept - exact))
    return np.hstack([vectors[:, :exact], vectors[:, exact:] @ projection.astype(np.float32)])


def _quantized_vectors(vectors: Floats, levels: int) -> Arrays:
    steps = rounded_mantissas(np.abs(vectors).max(axis=1, keepdims=True) / levels + 1e-12, 3)
    integers = np.rint(vectors / steps).clip(-_LEVELS, _LEVELS).astype(np.int8)
    return {_VECTORS: integers, _VECTOR_STEPS: steps}
