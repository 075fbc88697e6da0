"""The two-hop neighbourhood of a document or a word, as the app draws it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.explain import Explanation
from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.analysis.word_graph import WordGraph, WordProfile
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.utils.arrays import Indices

_WORDS = 12
_DOCUMENTS_PER_WORD = 4


@dataclass(frozen=True)
class DocumentEdge:
    """An edge of the word-document graph, seen from the word."""

    id: str
    label: str | None
    edge_weight: float


@dataclass(frozen=True)
class Branch:
    """A word next to the centre, and the documents that it leads to."""

    word: str
    weight: float  # of its edge to the centre
    documents: list[DocumentEdge]


@dataclass(frozen=True)
class Neighborhood:
    """No document is in two branches, so the neighbourhood is a tree."""

    center: str  # a document's id, or a word
    measure: Literal["contribution", "pmi"]  # what the branches' weights are
    branches: list[Branch]  # largest absolute weight first


def around_document(
    review: Review,
    word_graph: WordGraph,
    tokens: Tokens,
    position: int | None,
    explanation: Explanation,
) -> Neighborhood:
    """The words that contribute most, each with the most similar training documents that have it.

    Where too few training documents have a word, unlabelled ones follow.

    Args:
        review: The run.
        word_graph: Its graph.
        tokens: The document.
        position: Its position in the corpus, or None for a new text.
        explanation: The model's explanation of that document, which weighs the inner edges.
    """
    priority = word_graph.similarities(tokens).astype(np.float64)
    splits = review.corpus.splits
    priority[splits == Split.TRAIN] += 2  # above any cosine
    priority[(splits != Split.TRAIN) & (splits != Split.UNLABELLED)] = -np.inf
    if position is not None:
        priority[position] = -np.inf
    branches = [
        Branch(word, contribution, _take(review, word_graph, word, priority))
        for word, contribution in explanation.top_words(_WORDS)
    ]
    center = "" if position is None else review.corpus.ids[position]
    return Neighborhood(center, "contribution", branches)


def around_word(review: Review, word_graph: WordGraph, page: WordProfile) -> Neighborhood:
    """The word's neighbours by PMI, each with the documents that contain both words."""
    priority = np.full(len(review.labels), -np.inf)
    priority[page.documents] = page.weights
    neighbors = sorted(page.neighbors[:_WORDS], key=lambda each: -each.pmi)
    branches = [
        Branch(each.word, each.pmi, _take(review, word_graph, each.word, priority))
        for each in neighbors
    ]
    return Neighborhood(page.word, "pmi", branches)


def _take(
    review: Review, word_graph: WordGraph, word: str, priority: NDArray[np.float64]
) -> list[DocumentEdge]:
    """The word's documents of highest priority. Those taken get a priority of minus infinity."""
    if word not in review.corpus.vocabulary.ids:
        return []
    documents, weights = word_graph.postings(word)
    best: Indices = np.argsort(-priority[documents], kind="stable")[:_DOCUMENTS_PER_WORD]
    best = best[np.isfinite(priority[documents[best]])]
    priority[documents[best]] = -np.inf
    return [
        DocumentEdge(review.corpus.ids[at], review.label_of(at), weight)
        for at, weight in zip(documents[best].tolist(), weights[best].tolist(), strict=True)
    ]
