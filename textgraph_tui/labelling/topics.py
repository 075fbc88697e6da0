"""Topics: clusters of the document graph, each described by its words and typical texts."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.analysis.terms import TermIndex, TokenizedTexts
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import PRESETS, GraphSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.text.vocabulary import RawTokens, stop_words
from textgraph_tui.corpus.writers import check_suffix
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, Progress, silent
from textgraph_tui.labelling.diffusion import diffusion_steps, membership_matrix, typicality
from textgraph_tui.labelling.learner import ActiveLearner
from textgraph_tui.labelling.pool import NONE, Pool
from textgraph_tui.runs.outputs import check_output, input_files, remember_table
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import counted
from textgraph_tui.utils.files import atomic_write

_WORDS, _EXAMPLES = 10, 5

_COUNTS_TO_TRY = (*range(2, 13), 14, 16, 18, 20, 24, 28, 32, 40, 50, 64, 80, 100)
_PATIENCE = 5  # counts tried after the best so far
_MIN_MEAN_SIZE = 2
_MAX_MARKOV_TIME = 8
# k-means is fitted on a sample of at most this many documents.
_SAMPLE_FOR_COUNT, _SAMPLE_FOR_CLUSTERS = 3_000, 20_000
_RESTARTS = 4


@dataclass(frozen=True)
class Topic:
    topic: str  # its number, from 1 for the largest
    size: int  # documents
    words: list[str]  # the most distinctive first
    examples: list[str]  # the most typical texts
    ids: list[str]  # all of its documents, the most typical first


def topics_of_corpus(
    request: TrainRequest,
    count: int | None = None,
    report: Listener = silent,
    rows: Rows | None = None,
    output: Path | None = None,
    force: bool = False,
) -> list[Topic]:
    """Read a corpus, and find the topics of all its documents.

    Args:
        request: The corpus, and how to build its document graph.
        count: How many topics. Default: chosen from the graph.
        report: Receives progress and warnings.
        rows: The documents, if they are in memory.
        output: A .csv or .jsonl file for each document's id and topic.
        force: Replace even what cannot be made again, as `--force` does.
    """
    if count is not None and count < 1:
        raise InputError(f"There cannot be {count} topics. Give 1 or more.")
    if output:
        check_suffix(output)
        check_output(output, input_files(request), force=force)
    data = request.data if rows is None else rows
    pool = Pool.of(Source(data, request.reading, report, roles=("text", "id")), request)
    topics = find_topics(ActiveLearner(pool, request, report), count, report)
    if output:
        assigned = {identifier: each.topic for each in topics for identifier in each.ids}
        _write_topics(output, [(each.id, assigned[each.id]) for each in pool.documents])
        remember_table(output)
    return topics


def _write_topics(path: Path, rows: list[tuple[str, str]]) -> None:
    header = ("id", "topic")
    if path.suffix.lower() == ".csv":
        write_csv(path, header, rows)
        return
    with atomic_write(path) as file:
        for row in rows:
            file.write(json.dumps(dict(zip(header, row, strict=True))).encode() + b"\n")


def find_topics(
    learner: ActiveLearner, count: int | None = None, report: Listener = silent
) -> list[Topic]:
    """Cluster the learner's pool. Labels play no part.

    Args:
        learner: Has the document graph.
        count: How many topics. Default: chosen from the graph.
        report: Receives progress and warnings.

    Returns:
        The topics, largest first.
    """
    pool = learner.pool
    with learner.limiting_threads():
        clusters = cluster(learner.embedding, learner.transition, count, learner.seed, report)
    membership = membership_matrix(clusters, found := int(clusters.max()) + 1)
    if count and found < count:
        report(Notice(f"The texts differ enough for {counted(found, 'topic')}, not {count:,}."))
    ranked = np.argsort(-typicality(learner.vectors, clusters, membership), kind="stable")
    nodes = [ranked[clusters[ranked] == each] for each in range(found)]
    words = _cluster_words(pool.texts, nodes)
    members = _members(pool.nodes, clusters, ranked)
    largest_first = sorted(range(found), key=lambda each: -len(members[each]))
    nodeless = np.flatnonzero(pool.nodes == NONE).tolist()
    if blank := [at for at in nodeless if pool.documents[at].split is not Split.TEST]:
        report(Notice(f"{counted(len(blank), 'text is', 'texts are')} empty, and put in topic 1."))
        members[largest_first[0]] += blank
    return [
        Topic(
            str(number),
            len(members[each]),
            words[each],
            [pool.texts[node] for node in nodes[each][:_EXAMPLES]],
            [pool.documents[position].id for position in members[each]],
        )
        for number, each in enumerate(largest_first, start=1)
    ]


def _members(nodes: Indices, clusters: Indices, ranked: Indices) -> list[list[int]]:
    """Each cluster's documents, in the order of their nodes in `ranked`."""
    positions = np.flatnonzero(nodes != NONE)
    positions = positions[np.argsort(np.argsort(ranked)[nodes[positions]], kind="stable")]
    assigned = clusters[nodes[positions]]
    return [positions[assigned == each].tolist() for each in range(clusters.max() + 1)]


def _cluster_words(texts: Sequence[str], members: Sequence[Indices]) -> list[list[str]]:
    """Each cluster's distinctive words, or those of its first text if it has none."""
    raw = RawTokens(texts, PRESETS["default"])
    vocabulary = raw.vocabulary(GraphSettings())
    terms = TermIndex(TokenizedTexts(vocabulary, raw.encode(vocabulary).tokens))
    stopped = stop_words(PRESETS["textgcn"])
    words = []
    for nodes in members:
        ranked = terms.distinctive_words(nodes, _WORDS + len(stopped))
        ranked = ranked or list(dict.fromkeys(vocabulary.tokenizer.tokens(texts[nodes[0]])))
        words.append(([word for word in ranked if word not in stopped] or ranked)[:_WORDS])
    return words


def cluster(
    embedding: Floats,
    transition: csr_array,
    count: int | None,
    seed: int,
    report: Listener = silent,
) -> Indices:
    """Assign each document to a cluster, numbered from 0 with no gaps.

    Args:
        embedding: The diffusion embedding, documents by dimensions.
        transition: The row-normalised document graph.
        count: How many clusters. Default: the number with the highest Markov stability. There are
            fewer if there are fewer distinct vectors.
        seed: Seeds k-means.
        report: Receives progress.
    """
    count = count or _most_stable_count(embedding, transition, seed, report)
    report(Progress("Finding topics"))
    return _k_means(embedding, count, seed, _SAMPLE_FOR_CLUSTERS, _RESTARTS)


def markov_stability(transition: csr_array, clusters: Indices, time: int) -> float:
    """The probability that a walk of `time` steps ends in its first cluster, less chance.

    At time 1 this is modularity, with walks that start uniformly. A longer time favours fewer
    clusters.
    """
    indicators = membership_matrix(clusters, clusters.max() + 1).T.toarray()
    reached = indicators
    for _ in range(time):
        reached = transition @ reached
    chance = indicators.mean(axis=0) @ reached.mean(axis=0)
    return float(reached[np.arange(len(clusters)), clusters].mean() - chance)


def _most_stable_count(
    embedding: Floats, transition: csr_array, seed: int, report: Listener
) -> int:
    time = min(4 * diffusion_steps(len(embedding)), _MAX_MARKOV_TIME)
    best, best_stability, since_best = 1, 0.0, 0
    for count in _COUNTS_TO_TRY:
        if count * _MIN_MEAN_SIZE > len(embedding) or since_best == _PATIENCE:
            break
        report(Progress(f"Trying {count} topics"))
        clusters = _k_means(embedding, count, seed, _SAMPLE_FOR_COUNT, restarts=2)
        since_best += 1
        if (stability := markov_stability(transition, clusters, time)) > best_stability:
            best, best_stability, since_best = count, stability, 0
    return best


def _k_means(embedding: Floats, count: int, seed: int, sample_size: int, restarts: int) -> Indices:
    # Importing these takes a second, which the labelling screen should not wait for.
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    sample = np.random.default_rng(seed).permutation(len(embedding))[: max(sample_size, count)]
    model = KMeans(min(count, len(sample)), n_init=restarts, random_state=seed)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct points than clusters
        model.fit(embedding[sample])
    clusters: Indices = np.unique(model.predict(embedding), return_inverse=True)[1]
    return clusters
