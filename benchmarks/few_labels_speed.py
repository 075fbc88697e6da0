"""How long few-label training takes, and how many true neighbours the approximate index finds.

python -m benchmarks few_labels_speed [banking77|large|recall]...
"""

import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.common import hardware, measure_command
from benchmarks.few_label_tasks import Task, embed_file, read_corpus
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import DEFAULT_ENCODER, EncoderSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.graphs.knn_graph import NEIGHBORS
from textgraph_tui.pipeline.labelling_graph import build_pool

# Only the first has labels. The others make the pool up to its size.
SHORT_TEXTS = ("dblp", "tweeteval-emoji", "clinc150", "banking77")
SIZE = 200_000
_SAMPLED_QUERIES = 1000


def train_once_embedded(title: str, data: Path, *flags: str | Path) -> None:
    """Measure all of `train` but the encoder's pass."""
    # In a process of its own, since a child's peak memory starts at its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(embed_file, data).result()
    # Another seed gives other vectors, whose neighbours are not in the cache.
    seed = str(random.randrange(2**31))
    measured = measure_command("train", data, *flags, "--seed", seed, "-o", data.with_name("run"))
    print(f"{title}, MiniLM: {measured.seconds:.1f} s, {measured.peak_gb:.1f} GB")


def banking77() -> None:
    with TemporaryDirectory() as name:
        data, *flags = Task("banking77", 5, draw=None).arguments(Path(name))
        train_once_embedded("banking77, 5 a class", Path(data), *flags)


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
        train_once_embedded(f"{SIZE:,} texts", data, "--encoder", DEFAULT_ENCODER)


def recall() -> None:
    """The share of sampled documents' true nearest neighbours that are edges of the graph."""
    texts = [each.text for each in large_pool()]
    request = TrainRequest(SHORT_TEXTS[0], encoder=EncoderSettings(DEFAULT_ENCODER))
    graph = build_pool(texts, request).graph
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
