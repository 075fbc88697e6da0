"""Class prototypes: the centroids of spherical k-means, run within each class.

The similarity to the nearest prototype stands in for the similarity to the nearest training
document, and needs no document to be kept.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui import _native
from textgraph_tui.ops.conversions import CsrArrays, native_rows
from textgraph_tui.ops.matrices import rows_of
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

_DOCUMENTS_PER_PROTOTYPE = 10
_MOST_PER_CLASS = 16
# The centroid of a smaller cluster would be little more than one document.
_SMALLEST_CLUSTER = 3
_ITERATIONS = 5
_LEVELS = 127


@dataclass(frozen=True)
class Prototypes:
    """A few unit vectors for each class.

    Attributes:
        keys: `class × features + feature`, ascending, for each feature that a class uses.
        weights: Of shape (keys, prototypes per class), rounded to whole multiples of `step`.
        step: The size of one unit of `weights`.
    """

    keys: NDArray[np.int64]
    weights: NDArray[np.int8]
    step: float

    @classmethod
    def fit(
        cls, vectors: csr_array, classes: Indices, *, power: float = 1, most: int | None = None
    ) -> Self:
        """Cluster each class's rows, starting from its first ones.

        Args:
            vectors: Unit rows, of shape (documents, features), in random order.
            classes: Each row's class.
            power: The final centroids are raised to it. Below 1, rare features count for more.
            most: Keep only about this many of the largest weights.
        """
        # With a column for each class and feature, one product compares each row with the
        # centroids of its own class.
        keys, columns = np.unique(_keys(vectors, classes), return_inverse=True)
        rows = csr_array((vectors.data, columns, vectors.indptr), (len(classes), len(keys)))
        key_classes = keys // vectors.shape[1]
        counts = np.clip(np.bincount(classes) // _DOCUMENTS_PER_PROTOTYPE, 1, _MOST_PER_CLASS)
        ranks, clusters = ranks_within(classes), np.arange(counts.max())
        members = (ranks[:, None] == clusters) & (clusters < counts[classes, None])
        for _ in range(_ITERATIONS):
            centroids = _unit_by_class(rows.T @ members.astype(np.float32), key_classes)
            members = (rows @ centroids).argmax(axis=1)[:, None] == clusters
            members &= _is_large_enough(members, classes)[classes]
        sums = rows.T @ members.astype(np.float32)
        centroids = _unit_by_class(np.sign(sums) * np.abs(sums) ** power, key_classes)
        sizes = np.abs(centroids)
        if most and np.count_nonzero(sizes) > most:
            centroids[sizes < np.partition(sizes[sizes > 0], -most)[-most]] = 0
        step = float(sizes.max(initial=1e-6)) / _LEVELS
        weights = np.rint(centroids / step).astype(np.int8)
        is_used = weights.any(axis=1)
        return cls(keys[is_used], weights[is_used], step)

    def similarity(self, vectors: csr_array | CsrArrays, classes: Indices) -> Floats:
        """Each row's greatest dot product with a prototype of its class."""
        products = _native.nearest_prototypes(
            native_rows(vectors), vectors.data, classes, self._index, self.weights
        )
        return np.float32(self.step) * products

    @cached_property
    def _index(self) -> _native.KeyIndex:
        return _native.KeyIndex(self.keys)

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), (self.keys, self.weights, self.step)  # the index cannot be pickled

    def state_dict(self) -> Arrays:
        indices = np.flatnonzero(self.weights)
        return {
            "keys": self.keys,
            "indices": indices,
            "values": self.weights.ravel()[indices],
            "shape": np.array(self.weights.shape),
            "step": np.array([self.step]),
        }

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        weights = np.zeros(state["shape"], np.int8)
        weights.put(state["indices"], state["values"])
        return cls(state["keys"], weights, state["step"].item())


def ranks_within(groups: Indices) -> Indices:
    """For each item, how many earlier items have its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _keys(vectors: csr_array, classes: Indices) -> NDArray[np.int64]:
    keys: NDArray[np.int64] = classes.astype(np.int64)[rows_of(vectors)] * vectors.shape[1]
    keys += vectors.indices
    return keys


def _sums_by_class(values: Floats, classes: Indices) -> Floats:
    ones, size = np.ones(len(classes), np.float32), len(classes)
    shape = size, int(classes.max(initial=0)) + 1
    return np.asarray(csr_array((ones, classes, np.arange(size + 1)), shape).T @ values)


def _unit_by_class(sums: Floats, key_classes: Indices) -> Floats:
    lengths = np.sqrt(_sums_by_class(np.square(sums), key_classes))
    return np.asarray(sums / np.maximum(lengths, 1e-12)[key_classes])


def _is_large_enough(members: NDArray[np.bool_], classes: Indices) -> NDArray[np.bool_]:
    """Classes by clusters. A class always keeps its largest cluster."""
    sizes = _sums_by_class(members.astype(np.float32), classes)
    return np.asarray(sizes >= np.minimum(_SMALLEST_CLUSTER, sizes.max(axis=1, keepdims=True)))
