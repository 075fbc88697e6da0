"""Is the map faithful? The share of a document's ten nearest neighbours that have its label."""

import numpy as np
from scipy.spatial import KDTree

from benchmarks.common import corpus_path, kept_run
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.ops.knn import knn
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.arrays import Floats

_NEIGHBORS = 10
_QUERIES = 4000


def agreement(run: Run) -> tuple[float, float]:
    """On the map, and by the cosine of the whole TF-IDF vectors, for a sample of documents."""
    labels, vectors = run.corpus.labels, TermIndex(run.corpus).tfidf
    queries = np.random.default_rng(0).permutation(len(labels))[:_QUERIES]
    points, by_word = OpenRun(run).corpus_map().points, vectors.T.tocsr()

    def similarities(rows: slice) -> Floats:
        block: Floats = (vectors[queries[rows]] @ by_word).toarray()
        block[np.arange(len(block)), queries[rows]] = -1
        return block

    on_map = KDTree(points).query(points[queries], _NEIGHBORS + 1)[1][:, 1:]
    in_full = knn(similarities, (len(queries), len(labels)), _NEIGHBORS).indices
    first, second = (
        float((labels[each.reshape(len(queries), -1)] == labels[queries, None]).mean())
        for each in (on_map, in_full)
    )
    return first, second


def main() -> None:
    on_map, in_full = agreement(Run(kept_run("20ng-linear", corpus_path("20ng"), "-m", "linear")))
    print("| On the map | In the full space | Ratio |")
    print(f"| {on_map:.3f} | {in_full:.3f} | {on_map / in_full:.3f} |")


if __name__ == "__main__":
    main()
