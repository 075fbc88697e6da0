"""The papers' figures for a run: top words, attention, synonym replacements and a t-SNE map."""

from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.tsne import embed
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.documents import Split
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener
from textgraph_tui.exports.pictures import MAX_CLASSES, draw_matrix, run_figure
from textgraph_tui.exports.vectors import document_vectors, word_logits
from textgraph_tui.graphs.builder import term_counts
from textgraph_tui.ops.matrices import unit_rows
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import counted, one_line, quoted

_TOP_WORDS = 20
_CANDIDATES = 2000  # the most frequent words, or the top ones would all be rare names
_MAX_ATTENDED_WORDS = 60

# `embed` drops a column that more rows than this have, and these rows are dense.
_MAX_POINTS = 1000
_COLORS = 10  # of Matplotlib's cycle
_NAMED_WORDS = 3


@runtime_checkable
class HasAttention(Protocol):
    def attention(self, document: Batch) -> tuple[Indices, Floats]:
        """The ids of one document's words, and the weight of each."""


def write_top_words(opened: OpenRun, path: Path) -> str:
    """Write the words with the highest logit for each class, each taken as a text by itself."""
    classifier, words = opened.classifier, opened.corpus.vocabulary.words
    logits = opened.corpus.label_space.centered(word_logits(classifier.model, words, _CANDIDATES))
    rows = [
        [label, rank, words[word], round(float(column[word]), 4)]
        for label, column in zip(classifier.classes, logits.T, strict=True)
        for rank, word in enumerate(np.argsort(-column, kind="stable")[:_TOP_WORDS], start=1)
    ]
    write_csv(path, ["label", "rank", "word", "logit"], rows)
    return f"the top words of {counted(len(classifier.classes), 'class', 'classes')}"


def draw_attention(opened: OpenRun, path: Path, report: Listener, document: str | None) -> str:
    """Draw the attention weight of each of a document's words, in the order of the text."""
    model = opened.classifier.model
    if not isinstance(model, HasAttention):
        raise InputError(
            f"{opened.run.record.request.model} has no attention over words. "
            "Give a run of texting, texting-m or textgcn-attention."
        )
    if document is None:
        raise InputError("attention is drawn for one document. Give its id with --document.")
    batch = Batch.of(opened.corpus, np.array([opened.run.position_of(document)]))
    weights = dict(zip(*(each.tolist() for each in model.attention(batch)), strict=True))
    words = [word for word in dict.fromkeys(batch.tokens.ids.tolist()) if word in weights]
    if not (words := words[:_MAX_ATTENDED_WORDS]):
        raise InputError(f"{quoted(document)} has no word that the model knows. Choose another.")
    with run_figure(opened, path, (6, 1.5 + 0.22 * len(words)), report) as figure:
        axes = figure.subplots()
        names = [one_line(opened.corpus.vocabulary.words[word], 28) for word in words]
        axes.barh(range(len(words)), [weights[word] for word in words], tick_label=names)
        axes.set(xlabel="attention", title=one_line(document, 60), ylim=(len(words) - 0.4, -0.6))
    return f"the attention over {counted(len(words), 'word')}"


def replacement_shares(opened: OpenRun) -> Floats:
    """Classes by classes: of a class's replaced tokens, the share whose synonym is of each class.

    A word is of the class whose training texts use it most. One that they lack is not counted.
    """
    corpus, training = opened.corpus, opened.corpus.members(Split.TRAIN)
    targets = corpus.label_space.targets(corpus.labels_to_learn(training), corpus.classes)
    counts = (term_counts(corpus.tokens.select(training)).T @ targets.astype(np.float32)).T
    ids, replaced = corpus.vocabulary.ids, np.zeros((corpus.classes,) * 2, np.float32)
    for word, synonym in opened.run.synonyms.items():
        if synonym in ids and (uses := counts[:, ids[synonym]]).any():
            replaced[:, uses.argmax()] += counts[:, ids[word]]
    return np.asarray(replaced / np.maximum(replaced.sum(axis=1, keepdims=True), 1))


def draw_replacements(opened: OpenRun, path: Path, report: Listener) -> str:
    """Draw `replacement_shares` as a heat map, as in the MfeGCN paper."""
    if opened.run.record.added_words is None:
        raise InputError("This run replaced no words with synonyms. Give a run of mfegcn.")
    shares = replacement_shares(opened)[:MAX_CLASSES, :MAX_CLASSES]
    texts = {
        (row, column): f"{100 * shares[row, column]:.0f}" for row, column in np.argwhere(shares)
    }
    draw_matrix(
        opened,
        path,
        report,
        opened.corpus.label_names[: len(shares)],
        shares,
        texts,
        legend="share of the class's replaced tokens",
        xlabel="class that uses the synonym most",
        ylabel="class of the document",
        title="Synonym replacements (%)",
    )
    return f"the replacements among {counted(len(shares), 'class', 'classes')}"


def draw_vector_map(opened: OpenRun, path: Path, report: Listener) -> str:
    """Draw t-SNE maps of documents by label, and of frequent words by their likeliest class."""
    model, corpus = opened.classifier.model, opened.corpus
    positions = np.random.default_rng(0).permutation(opened.labelled())[:_MAX_POINTS]
    holds = corpus.indicator_matrix(positions).toarray()[:, : corpus.classes]
    largest = np.argsort(-holds.sum(axis=0), kind="stable")[:_COLORS]
    words = corpus.vocabulary.words
    logits = corpus.label_space.centered(word_logits(model, words, _MAX_POINTS))
    own = model.word_vectors()
    of_words = logits if own is None else own[:_MAX_POINTS]
    word_classes = logits[: len(of_words)].argmax(axis=1)

    with run_figure(opened, path, (12, 6), report) as figure:
        left, right = figure.subplots(1, 2)
        labels = np.where(holds.any(axis=1), holds.argmax(axis=1), -1)
        vectors, _ = document_vectors(opened, model, positions)
        _scatter(left, "Documents", vectors, labels, largest, report)
        points = _scatter(right, "Words", of_words, word_classes, largest, report)
        for label in largest:
            members = np.flatnonzero(word_classes == label)
            if len(top := members[np.argsort(-logits[members, label])[:_NAMED_WORDS]]):
                text = "\n".join(one_line(words[word], 20) for word in top)
                right.annotate(text, points[top[0]], size=8)
        names = [one_line(corpus.label_names[label], 28) for label in largest]
        figure.legend(left.collections[1:], names, loc="outside right center", markerscale=2)
    return f"a map of {counted(len(positions), 'document')} and {counted(len(points), 'word')}"


def _scatter(
    axes: Any, title: str, vectors: Floats, classes: Indices, colored: Indices, report: Listener
) -> Floats:
    points = embed(
        unit_rows(csr_array(vectors - vectors.mean(axis=0), dtype=np.float32)), 1, report
    )
    axes.scatter(*points[~np.isin(classes, colored)].T, s=8, color="lightgrey")
    for number, label in enumerate(colored):
        axes.scatter(*points[classes == label].T, s=8, color=f"C{number}")
    axes.set(title=title, xticks=[], yticks=[])
    return points
