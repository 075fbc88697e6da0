"""A document's most similar documents, and the two-hop graph around a document or a word."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.explain import Explanation
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.analysis.word_graph import WordGraph, WordProfile
from textgraph_tui.corpus.documents import Split

NEIGHBORS = 10
_SHARED_WORDS = 10
_WORDS = 12
_DOCUMENTS = 48  # shared out among the words
_MAX_DOCUMENTS_PER_WORD = 12
# A stop word, or one that most documents have, is drawn as if it contributed this share.
_DISCOUNT = 0.25
_LEAST_DRAWN = 0.05  # of the strongest word's contribution, for a discounted one


@dataclass(frozen=True)
class Neighbor:
    """A similar training document. `similarity` is the cosine of their TF-IDF vectors."""

    id: str
    label: str
    similarity: float
    shared_words: list[str]  # content words first, and those that add most to the similarity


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
    branches: list[Branch]  # the most worth drawing first
    # The centre's words that no other training or unlabelled document has, so they lead nowhere.
    unshared: list[str] = field(default_factory=list)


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
        ids = sorted(theirs.indices[shared].tolist(), key=lambda at: not terms.is_content[at])
        words = [terms.words[at] for at in ids[:_SHARED_WORDS]]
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
    """Join the words that say most to the most similar training documents that have them.

    Where too few training documents have a word, unlabelled ones follow.
    """
    priority = (terms.tfidf @ terms.vector(scored.tokens(document))).astype(np.float64)
    splits = scored.corpus.splits
    priority[splits == Split.TRAIN] += 2  # above any cosine
    priority[(splits != Split.TRAIN) & (splits != Split.UNLABELLED)] = -np.inf
    center = ""
    if not isinstance(document, str):
        center, priority[document] = scored.corpus.ids[document], -np.inf
    is_shared = np.zeros(len(terms.words), bool)
    is_shared[terms.counts[priority > -np.inf].indices] = True
    ids, ranked = scored.corpus.vocabulary.ids, explanation.top_words()
    shared = {word: value for word, value in ranked if word in ids and is_shared[ids[word]]}
    branches = _branches(scored, word_graph, _worth_drawing(scored, terms, shared), priority)
    unshared = [word for word, _ in ranked if word not in shared]
    return Neighborhood(center, "contribution", branches, unshared)


def around_word(
    scored: ScoredRun, terms: TermIndex, word_graph: WordGraph, profile: WordProfile
) -> Neighborhood:
    """Join the word's neighbours by PMI to the documents that contain both words."""
    priority = np.full(len(scored.labels), -np.inf)
    priority[scored.positions(profile.documents)] = list(profile.documents.values())
    ids = scored.corpus.vocabulary.ids
    content_first = sorted(profile.neighbors, key=lambda each: not terms.is_content[ids[each.word]])
    words = [(each.word, each.pmi) for each in content_first[:_WORDS]]
    branches = _branches(scored, word_graph, sorted(words, key=lambda each: -each[1]), priority)
    return Neighborhood(profile.word, "pmi", branches)


def _worth_drawing(
    scored: ScoredRun, terms: TermIndex, contributions: dict[str, float]
) -> list[tuple[str, float]]:
    """The words that contribute most, where one with little meaning must contribute more."""
    ids, strongest = scored.corpus.vocabulary.ids, max(map(abs, contributions.values()), default=0)
    means_much = terms.is_content & (2 * terms.document_frequency <= len(scored.labels))
    worth = {}
    for word, value in contributions.items():
        if means_much[ids[word]]:
            worth[word] = abs(value)
        elif _DISCOUNT * abs(value) >= _LEAST_DRAWN * strongest:
            worth[word] = _DISCOUNT * abs(value)
    chosen = sorted(worth, key=lambda word: -worth[word])[:_WORDS]
    return [(word, contributions[word]) for word in chosen]


def _branches(
    scored: ScoredRun,
    word_graph: WordGraph,
    words: Sequence[tuple[str, float]],
    priority: NDArray[np.float64],
) -> list[Branch]:
    """Give each word its documents of highest priority. They choose in turns, the rarest first."""
    branches = [Branch(word, weight, []) for word, weight in words]
    postings = [(branch, *word_graph.postings(branch.word)) for branch in branches]
    postings.sort(key=lambda each: len(each[1]))
    for _ in range(min(_DOCUMENTS // max(1, len(words)), _MAX_DOCUMENTS_PER_WORD)):
        for branch, documents, weights in postings:
            best = priority[documents].argmax()
            if priority[at := int(documents[best])] > -np.inf:
                priority[at] = -np.inf
                edge = DocumentEdge(
                    scored.corpus.ids[at], scored.label_of(at), float(weights[best])
                )
                branch.documents.append(edge)
    return branches
