"""A document's most similar documents, and the two-hop graph around a document or a word."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.explain import Explanation
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.analysis.word_graph import WordGraph, WordProfile
from textgraph_tui.corpus.documents import Split
from textgraph_tui.utils.arrays import Indices

NEIGHBORS = 10
_SHARED_WORDS = 10
_WORDS = 12
_DOCUMENTS_PER_WORD = 4


@dataclass(frozen=True)
class Neighbor:
    """A similar training document. `similarity` is the cosine of their TF-IDF vectors."""

    id: str
    label: str
    similarity: float
    shared_words: list[str]  # those that add most to the similarity first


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
    """A tree of a centre, its words and their documents. No document is in two branches."""

    center: str  # a document's id, or a word
    measure: Literal["contribution", "pmi"]  # what the branches' weights are
    branches: list[Branch]  # largest absolute weight first


def nearest_documents(
    scored: ScoredRun, terms: TermIndex, document: int | str, count: int
) -> list[Neighbor]:
    """Find the training documents most similar to the one at a position, or to a new text."""
    vector = terms.vector(scored.tokens(document))
    similarities = np.where(scored.corpus.splits == Split.TRAIN, terms.tfidf @ vector, 0)
    if not isinstance(document, str):
        similarities[document] = 0
    linked = np.flatnonzero(similarities > 0)
    found = []
    for position in linked[np.argsort(-similarities[linked], kind="stable")[:count]]:
        theirs = terms.tfidf[[position]]
        products = theirs.data * vector[theirs.indices]
        shared = np.argsort(-products, kind="stable")[: np.count_nonzero(products)]
        words = [terms.words[at] for at in theirs.indices[shared[:_SHARED_WORDS]]]
        similarity = min(1.0, float(similarities[position]))
        label = str(scored.label_of(position))
        found.append(Neighbor(scored.corpus.ids[position], label, similarity, words))
    return found


def around_document(
    scored: ScoredRun,
    terms: TermIndex,
    word_graph: WordGraph,
    document: int | str,
    explanation: Explanation,
) -> Neighborhood:
    """Join the words that contribute most to the most similar training documents that have them.

    Where too few training documents have a word, unlabelled ones follow.
    """
    priority = (terms.tfidf @ terms.vector(scored.tokens(document))).astype(np.float64)
    splits = scored.corpus.splits
    priority[splits == Split.TRAIN] += 2  # above any cosine
    priority[(splits != Split.TRAIN) & (splits != Split.UNLABELLED)] = -np.inf
    center = ""
    if not isinstance(document, str):
        center, priority[document] = scored.corpus.ids[document], -np.inf
    branches = [
        Branch(word, contribution, _take(scored, word_graph, word, priority))
        for word, contribution in explanation.top_words(_WORDS)
    ]
    return Neighborhood(center, "contribution", branches)


def around_word(scored: ScoredRun, word_graph: WordGraph, profile: WordProfile) -> Neighborhood:
    """Join the word's neighbours by PMI to the documents that contain both words."""
    priority = np.full(len(scored.labels), -np.inf)
    priority[scored.positions(profile.documents)] = list(profile.documents.values())
    neighbors = sorted(profile.neighbors[:_WORDS], key=lambda each: -each.pmi)
    branches = [
        Branch(each.word, each.pmi, _take(scored, word_graph, each.word, priority))
        for each in neighbors
    ]
    return Neighborhood(profile.word, "pmi", branches)


def _take(
    scored: ScoredRun, word_graph: WordGraph, word: str, priority: NDArray[np.float64]
) -> list[DocumentEdge]:
    """Take the word's documents of highest priority, and set theirs to minus infinity."""
    if word not in scored.corpus.vocabulary.ids:
        return []
    documents, weights = word_graph.postings(word)
    best: Indices = np.argsort(-priority[documents], kind="stable")[:_DOCUMENTS_PER_WORD]
    best = best[np.isfinite(priority[documents[best]])]
    priority[documents[best]] = -np.inf
    return [
        DocumentEdge(scored.corpus.ids[at], scored.label_of(at), weight)
        for at, weight in zip(documents[best].tolist(), weights[best].tolist(), strict=True)
    ]
