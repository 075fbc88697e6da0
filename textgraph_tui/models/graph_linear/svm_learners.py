"""Base learners that are one-vs-rest linear SVMs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.models.graph_linear.scorer import ENCODER, Documents, Scorer
from textgraph_tui.ops.matrices import unit_rows
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.ops.svm import SvmFeatures
from textgraph_tui.utils.arrays import Floats, Indices

SUBWORDS = "pieces"
_PIECE_LENGTH = 5
# A class's documents cost this power of how much rarer it is than the mean class.
_BALANCE = 0.25


@dataclass(frozen=True)
class SvmSpec:
    sparse: tuple[str, ...]  # views, or SUBWORDS
    dense: dict[str, float]  # views whose word vectors are summed, or ENCODER; with their scales
    cost: float
    # A feature's variance is this power of its log class ratio. 2 is Wang and Manning's NBSVM.
    ratio_power: float


@dataclass(frozen=True)
class TrainingFeatures:
    """What the base learners are fitted on."""

    graph: Documents
    word_vectors: Floats
    subwords: Callable[[], csr_array]
    seed: int
    heartbeat: Callable[[], None] = lambda: None  # called often, so that training can be stopped


def subwords(words: Sequence[str]) -> csr_array:
    """Words by their character n-grams, which tie `cardiac` to `myocardial`."""
    numbers: dict[str, int] = {}
    columns, offsets = [], [0]
    for word in words:
        padded = f" {word} "
        starts = range(max(1, len(padded) - _PIECE_LENGTH + 1))
        # A script with no spaces comes as pairs of characters, each of which has a meaning.
        is_pair = len(word) == 2 and not word.isascii()
        for piece in word if is_pair else (padded[at : at + _PIECE_LENGTH] for at in starts):
            columns.append(numbers.setdefault(piece, len(numbers)))
        offsets.append(len(columns))
    indices = np.array(columns, np.int32), np.array(offsets, np.int32)
    matrix = csr_array((np.ones(len(columns), np.float32), *indices))
    matrix.sum_duplicates()
    return unit_rows(matrix)


def fit_svms(
    spec: SvmSpec,
    features: TrainingFeatures,
    nodes: Indices,
    targets: Chosen,
    subsets: Sequence[NDArray[np.bool_]],
) -> Iterator[Scorer]:
    """One for each subset of the labelled nodes."""
    views, classes = features.graph.views, targets.shape[1]
    blocks = [_sparse_block(name, features, nodes) for name in spec.sparse]
    dense = [
        features.graph.embeddings if name == ENCODER else views.vectors(name) for name in spec.dense
    ]
    bounds = np.cumsum([block.shape[1] for block in (*blocks, *dense)])
    sparse = hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0]
    del blocks
    matrix = SvmFeatures(sparse, _side_by_side(dense, spec.dense.values(), nodes))
    # Two classes that learner the documents between them share one hyperplane.
    is_pair = classes == 2 and bool((targets.sum(axis=1) == 1).all())

    def fit_class(subset: NDArray[np.bool_], in_all: Floats, number: int) -> Floats:
        members = targets[:, number] & subset
        rarity = (targets[subset].sum() / classes / max(1, members.sum())) ** _BALANCE
        costs = spec.cost * np.where(members, 1 if is_pair else rarity, -1.0 * subset)
        variances = _variances(matrix.document_frequency(members), in_all, spec.ratio_power)
        return matrix.fit(costs.astype(np.float32), variances, features.seed + number)

    pool = ThreadPoolExecutor(views.threads)
    try:
        for subset in subsets:
            columns, in_all = [], matrix.document_frequency(subset).astype(np.float32)
            for each in pool.map(partial(fit_class, subset, in_all), range(is_pair, classes)):
                columns.append(each)
                features.heartbeat()
            weights = np.stack([-columns[0]] * is_pair + columns, axis=1)
            yield _scorer(spec, features, np.split(weights, bounds))
    finally:
        pool.shutdown(cancel_futures=True)


def _side_by_side(blocks: list[Floats], scales: Iterable[float], nodes: Indices) -> Floats:
    joined, start = np.empty((len(nodes), sum(each.shape[1] for each in blocks)), np.float32), 0
    for block, scale in zip(blocks, scales, strict=True):
        np.multiply(scale, block[nodes], out=joined[:, start : (start := start + block.shape[1])])
    return joined


def _sparse_block(name: str, features: TrainingFeatures, nodes: Indices) -> csr_array:
    views = features.graph.views
    return views.words[nodes] @ features.subwords() if name == SUBWORDS else views[name][nodes]


def _variances(in_class: Indices, in_all: Floats, power: float) -> Floats:
    """From how many documents hold each feature. Their mean over the documents is 1."""
    inside, outside = in_class.astype(np.float32) + 1, in_all - in_class.astype(np.float32) + 1
    variances = np.abs(np.log(inside / outside * (outside.sum() / inside.sum()))) ** power + 1e-6
    return np.asarray(variances * ((in_all.sum() + 1) / (variances @ in_all + 1)), np.float32)


def _scorer(spec: SvmSpec, features: TrainingFeatures, weights: list[Floats]) -> Scorer:
    """Pieces and word vectors are linear in the words, so their weights become the words'."""
    *blocks, bias = weights
    coefficients = dict(zip(spec.sparse, blocks, strict=False))
    if SUBWORDS in coefficients:
        pieces = SpMM(features.subwords(), features.graph.views.threads)
        coefficients["words"] = coefficients.get("words", 0) + pieces @ coefficients.pop(SUBWORDS)
    for (name, scale), block in zip(spec.dense.items(), blocks[len(spec.sparse) :], strict=True):
        if name == ENCODER:
            coefficients[name] = scale * block
        else:
            coefficients[f"linked_{name}"] = features.word_vectors @ (scale * block)
    return Scorer(bias[0], coefficients)
