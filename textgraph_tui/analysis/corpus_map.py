"""A map of the corpus: a point for each document, and regions named by their words."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.analysis.tsne import embed
from textgraph_tui.events import Listener, Progress
from textgraph_tui.ops.k_means import k_means
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.arrays import Arrays, Floats
from textgraph_tui.utils.system_memory import require_memory

_REGIONS_BY_LEVEL = (16, 64, 256)
_MIN_REGION_SIZE = 10  # on average
_SAMPLE, _ITERATIONS = 5000, 20  # of k-means
_TAIL, _MARGIN = 0.01, 0.06  # shares of the documents, and of the width
_NAME_WORDS = 3
_FIXED_BYTES, _BYTES_PER_TOKEN = 300e6, 24  # t-SNE takes a sample, but TF-IDF every token
_NO_WORD = -1


@dataclass(frozen=True)
class Region:
    """A k-means cluster of the points. Each level has about four times the regions of the last."""

    level: int
    x: float
    y: float
    documents: int
    words: list[str]


@dataclass(frozen=True)
class CorpusMap:
    """A point for each document, in input order, and the named regions."""

    points: Floats  # documents by 2, each coordinate from 0 to 1
    regions: list[Region]  # by level, and then the largest first


def has_map(folder: Path) -> bool:
    return (folder / layout.MAP).exists()


def corpus_map(
    run: Run, index: Callable[[], TermIndex], threads: int, report: Listener
) -> CorpusMap:
    """Embed the run's TF-IDF vectors by t-SNE. The result is kept in the run's folder."""
    path = run.folder / layout.MAP
    if has_map(run.folder):
        with layout.reading(path, remedy="Delete it, and it will be made again."):
            return _from_arrays(load_arrays(path), run)
    tokens = len(run.corpus.tokens.ids)
    require_memory(_FIXED_BYTES + _BYTES_PER_TOKEN * tokens, "Map a run with fewer documents.")
    terms = index()  # only now that there is memory for it
    points = np.apply_along_axis(_to_unit_range, 0, embed(terms.tfidf, threads, report))
    report(Progress("Naming the regions"))
    arrays = {"points": points} | _regions(points, terms)
    run.save_cache(layout.MAP, arrays)
    return _from_arrays(arrays, run)


def _to_unit_range(values: Floats) -> Floats:
    """Scale to 0..1, with the tails squeezed so that a far cluster does not shrink the rest."""
    knots = np.quantile(values, [0, _TAIL, 1 - _TAIL, 1])
    lengths = np.diff(knots)
    lengths[::2] = np.minimum(lengths[::2], _MARGIN * lengths[1])
    placed = np.cumsum([0, *lengths])
    return np.asarray(np.interp(values, knots, placed / (placed[-1] or 1)), np.float32)


def _regions(points: Floats, terms: TermIndex) -> Arrays:
    # Documents with no word are like nothing, so they lie apart, and nothing could name them.
    worded = np.flatnonzero(np.diff(terms.counts.indptr))
    most = max(1, len(worded) // _MIN_REGION_SIZE)
    sample = np.random.default_rng(0).permutation(len(worded))[:_SAMPLE]
    levels, centers, sizes, words = [], [], [], []
    for level, count in enumerate(sorted({min(each, most) for each in _REGIONS_BY_LEVEL})):
        clusters = k_means(points[worded], sample, count, seed=0, iterations=_ITERATIONS)
        for cluster in np.argsort(-np.bincount(clusters), kind="stable"):
            members = worded[clusters == cluster]
            name = terms.naming(members, _NAME_WORDS)
            levels.append(level)
            centers.append(np.median(points[members], axis=0))
            sizes.append(len(members))
            words.append(name + [_NO_WORD] * (_NAME_WORDS - len(name)))
    columns = {"levels": levels, "centers": centers, "sizes": sizes, "words": words}
    return {f"region_{name}": np.array(values) for name, values in columns.items()}


def _from_arrays(arrays: Arrays, run: Run) -> CorpusMap:
    vocabulary = run.corpus.vocabulary.words
    columns = (
        arrays[f"region_{name}"].tolist() for name in ("levels", "centers", "sizes", "words")
    )
    regions = [
        Region(level, x, y, size, [vocabulary[word] for word in words if word != _NO_WORD])
        for level, (x, y), size, words in zip(*columns, strict=True)
    ]
    return CorpusMap(arrays["points"].reshape(len(run.corpus.ids), 2), regions)
