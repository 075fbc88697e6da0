"""How long few-label training takes, and how many true neighbours the approximate index finds.

python -m benchmarks few_labels_speed [banking77|large|recall]...
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import hardware, measure_command
from benchmarks.few_label_tasks import Task, read_corpus
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.documents import Document
from textgraph_tui.graphs.knn_graph import NEIGHBORS
from textgraph_tui.pipeline.pool import build_pool

# Only the first has labels. The others make the pool up to its size.
SHORT_TEXTS = ("dblp", "tweeteval-emoji", "clinc150", "banking77")
SIZE = 200_000
_SAMPLED_QUERIES = 1000


def banking77() -> None:
    """The second of two runs, since the first may have to embed the texts."""
    with TemporaryDirectory() as name:
        arguments = Task("banking77", 5, draw=None).arguments(Path(name))
        measure_command("train", *arguments, "-o", Path(name, "first"))
        measured = measure_command("train", *arguments, "-o", Path(name, "second"))
    print(f"banking77, 5 a class, MiniLM: {measured.seconds:.1f} s, {measured.peak_gb:.1f} GB")


def large_pool() -> list[Document]:
    """Short texts, of which ten of each of DBLP's classes are labelled."""
    seen, documents = Counter[object](), list[Document]()
    for corpus in SHORT_TEXTS:
        for each in read_corpus(corpus):
            seen[each.label] += 1
            label = each.label if corpus == SHORT_TEXTS[0] and seen[each.label] <= 10 else None
            documents.append(Document(str(len(documents)), each.text, label))
    return documents[:SIZE]


def large() -> None:
    with TemporaryDirectory() as name:
        data = Path(name, "pool.jsonl")
        data.write_bytes(b"".join(each.json_line() for each in large_pool()))
        measured = measure_command("train", data, "-o", Path(name, "run"))
    print(f"{SIZE:,} texts, no encoder: {measured.seconds:.0f} s, {measured.peak_gb:.1f} GB")


def recall() -> None:
    """The share of sampled documents' true nearest neighbours that are edges of the graph."""
    texts = [each.text for each in large_pool()]
    graph = build_pool(texts, TrainRequest(SHORT_TEXTS[0])).graph
    queries = np.random.default_rng(0).choice(len(graph), _SAMPLED_QUERIES, replace=False)
    found = []
    for query, similarities in zip(queries, graph.vectors[queries] @ graph.vectors.T, strict=True):
        similarities[query] = -1
        # Copies tie, so any neighbour as near as the last true one counts.
        least = np.partition(similarities, -NEIGHBORS)[-NEIGHBORS] - 1e-6
        if least > 0:
            near_enough = similarities[graph.adjacency[[query]].indices] >= least
            found.append(min(near_enough.sum() / NEIGHBORS, 1))
    print(f"Recall at {NEIGHBORS} among {SIZE:,} texts: {np.mean(found):.3f}")


if __name__ == "__main__":
    print(hardware())
    sections = {each.__name__: each for each in (banking77, large, recall)}
    for section in sys.argv[1:] or sections:
        sections[section]()
