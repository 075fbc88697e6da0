"""Topics: clusters of the document graph, each described by its words and typical texts."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.terms import TermIndex, TokenizedTexts
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.settings import PRESETS
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.text.content_words import is_content_word, listed, without_addresses
from textgraph_tui.corpus.text.vocabulary import RawTokens, Vocabulary
from textgraph_tui.corpus.writers import check_suffix
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, Progress, silent
from textgraph_tui.labelling.diffusion import membership_matrix, typicality
from textgraph_tui.labelling.learner import ActiveLearner
from textgraph_tui.labelling.pool import NONE, Pool
from textgraph_tui.labelling.topic_clusters import Clusterer
from textgraph_tui.runs.outputs import check_output, input_files, remember_table
from textgraph_tui.semisupervised.document_graph import transition_matrix
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import counted
from textgraph_tui.utils.files import atomic_write

NON_ANSWERS = "0"  # the topic of the texts that say nothing

_WORDS, _EXAMPLES = 10, 5
_MAX_NON_ANSWER = 2  # tokens. Three stop words can ask a question: "who are you".


@dataclass(frozen=True)
class Topic:
    topic: str  # its number, from 1 for the largest. "0" has the non-answers, such as "n/a".
    size: int  # documents
    words: list[str]  # the most distinctive first
    examples: list[str]  # the most typical texts
    ids: list[str]  # all of its documents, the most typical first

    @property
    def name(self) -> str:
        """Its words in a line."""
        return "(non-answers, set aside)" if self.topic == NON_ANSWERS else " ".join(self.words)


def topics_of_corpus(
    request: LabellingRequest,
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
        output: A .csv or .jsonl file for each document's id, topic and text, which `train` takes.
        force: Replace even what cannot be made again, as `--force` does.
    """
    if count is not None and count < 1:
        raise InputError(f"There cannot be {count} topics. Give 1 or more.")
    data = request.data if rows is None else rows
    pool = Pool.of(Source(data, request.reading, report, roles=("text", "id")), request.seed)

    @cache
    def topics() -> list[Topic]:
        return find_topics(ActiveLearner(pool, request, report), count, report)

    def labelled() -> list[Document]:
        assigned = {identifier: each.topic for each in topics() for identifier in each.ids}
        return [each._replace(label=assigned[each.id]) for each in pool.documents]

    if output:
        check_suffix(output)
        # Anyone's table may have these columns, so only the same topics show that it is ours.
        inputs = input_files(request.for_training())
        check_output(output, inputs, force=force, stored_labels=labelled)
        _write_topics(output, labelled())
    return topics()


def _write_topics(path: Path, documents: Sequence[Document]) -> None:
    """Write no other column of the corpus, since `train` might take it for the label."""
    header = ("id", "topic", "text")
    rows = ((each.id, each.label, each.plain_text) for each in documents)
    if path.suffix.lower() == ".csv":
        write_csv(path, header, rows)
    else:
        with atomic_write(path) as file:
            for row in rows:
                file.write(json.dumps(dict(zip(header, row, strict=True))).encode() + b"\n")
    remember_table(path)


def find_topics(
    learner: ActiveLearner, count: int | None = None, report: Listener = silent
) -> list[Topic]:
    """Cluster the learner's pool. Labels play no part.

    Args:
        learner: Has the document graph.
        count: How many topics. Default: chosen from the graph.
        report: Receives progress and warnings.

    Returns:
        The topics, largest first, and then any non-answers.
    """
    report(Progress("Reading the words"))
    pool, texts = learner.pool, _tokenized(learner.pool.texts)
    is_answer = _is_answer(texts)
    nodes = np.flatnonzero(is_answer)
    tokens = texts.tokens.select(nodes)
    terms = TermIndex(TokenizedTexts(texts.vocabulary, tokens))
    # An encoder's graph has the meaning already, and the words would only blur it.
    words = None if learner.has_encoder else tokens.where(terms.is_content[tokens.ids])
    transition = transition_matrix(learner.transition[nodes][:, nodes])
    with learner.limiting_threads():
        clusterer = Clusterer(learner.embedding[nodes], transition, words, learner.seed)
        clusters = clusterer.clusters(count, report)
    membership = membership_matrix(clusters, found := int(clusters.max()) + 1)
    if count and found < count:
        report(Notice(f"The texts differ enough for {counted(found, 'topic')}, not {count:,}."))
    ranked = np.argsort(-typicality(learner.vectors[nodes], clusters, membership), kind="stable")
    groups = [ranked[clusters[ranked] == each] for each in range(found)]
    groups.sort(key=lambda group: -pool.copies[nodes[group]].sum())
    topics = [
        _topic(pool, str(number), _name(terms, group), nodes[group])
        for number, group in enumerate(groups, start=1)
    ]
    set_aside = np.flatnonzero(~is_answer)
    commonest_first = set_aside[np.argsort(-pool.copies[set_aside], kind="stable")]
    nodeless = np.flatnonzero(pool.nodes == NONE).tolist()
    blank = [at for at in nodeless if pool.documents[at].split is not Split.TEST]
    if len(set_aside) or blank:
        topics.append(_topic(pool, NON_ANSWERS, [], commonest_first, blank))
    return topics


def _tokenized(texts: Sequence[str]) -> TokenizedTexts:
    raw = RawTokens(map(without_addresses, texts), PRESETS["default"])
    return TokenizedTexts(Vocabulary(raw.words, PRESETS["default"]), raw.tokens)


def _is_answer(texts: TokenizedTexts) -> NDArray[np.bool_]:
    """Whether each text says something, unlike "n/a" or "ok". If none does, all count."""
    vocabulary, tokens = texts
    is_content = is_content_word(vocabulary.words, tokens)[tokens.ids]
    is_answer = (tokens.where(is_content).lengths > 0) | (tokens.lengths > _MAX_NON_ANSWER)
    phrases = {tuple(vocabulary.tokenizer.tokens(each)) for each in listed("non-answers")}
    for at in np.flatnonzero(is_answer & (tokens.lengths <= max(map(len, phrases)))):
        ids = tokens.ids[tokens.offsets[at] : tokens.offsets[at + 1]]
        is_answer[at] = tuple(vocabulary.words[word] for word in ids) not in phrases
    return is_answer if is_answer.any() else ~is_answer


def _name(terms: TermIndex, group: Indices) -> list[str]:
    """The group's distinctive words, or those of its most typical text if it has none."""
    own = terms.counts[group[:1]].indices
    own = own[terms.is_content[own]] if terms.is_content[own].any() else own
    return terms.distinctive_words(group, _WORDS) or [terms.words[at] for at in own[:_WORDS]]


def _topic(
    pool: Pool, number: str, words: list[str], nodes: Indices, more: Sequence[int] = ()
) -> Topic:
    """The topic of these nodes' documents, in their order, and of `more` documents."""
    ranks = np.zeros(len(pool), np.intp)
    ranks[nodes] = np.arange(len(nodes))
    positions = np.flatnonzero(np.isin(pool.nodes, nodes))
    positions = positions[np.argsort(ranks[pool.nodes[positions]], kind="stable")]
    ids = [pool.documents[at].id for at in (*positions.tolist(), *more)]
    return Topic(number, len(ids), words, [pool.texts[node] for node in nodes[:_EXAMPLES]], ids)
