"""A t-SNE map of a model's document and word vectors, as in the TextGCN paper."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.tsne import embed
from textgraph_tui.events import Listener
from textgraph_tui.exports.pictures import run_figure
from textgraph_tui.exports.vectors import document_vectors, word_logits
from textgraph_tui.ops.matrices import unit_rows
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.display import counted, one_line

# `embed` drops a column that more rows than this have, and these rows are dense.
_MAX_POINTS = 1000
_COLORS = 10  # of Matplotlib's cycle
_NAMED_WORDS = 3


def draw_vector_map(opened: OpenRun, path: Path, report: Listener) -> str:
    """Documents coloured by label, and frequent words by the class of their highest logit."""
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
