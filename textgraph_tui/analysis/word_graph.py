"""Neighbours in the word-document graph. They depend on the corpus alone, not on the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.classification.labels import shown
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.errors import InputError
from textgraph_tui.graphs.builder import EdgeWeigher, edges_of_word, term_counts
from textgraph_tui.ops.matrices import rows_of, unit_rows, with_values
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.display import counted, quoted

NEIGHBORS = 10
_SHARED_WORDS = 10
_WORD_NEIGHBORS = 50
# PMI favours chance co-occurrences, so words that share this many documents come first.
_MIN_SHARED_DOCUMENTS = 3


@dataclass(frozen=True)
class Neighbor:
    id: str
    label: str
    similarity: float
    shared_words: list[str]  # those that add most to the similarity first


@dataclass(frozen=True)
class WordNeighbor:
    word: str
    pmi: float
    documents: int  # that contain both words


@dataclass(frozen=True)
class ClassAssociation:
    label: str
    documents: int  # training documents of this class that contain the word
    share: float  # of all the training documents that contain the word
    lift: float  # that share over the class's share of the training documents


@dataclass(frozen=True)
class WordProfile:
    word: str
    occurrences: int
    neighbors: list[WordNeighbor]
    associations: list[ClassAssociation]
    documents: Indices  # heaviest edge first
    weights: list[float]

    @property
    def usage(self) -> str:
        return f"{counted(self.occurrences, 'time')} in {counted(len(self.documents), 'document')}"


class WordGraph:
    """Looks up the neighbours of documents and words."""

    def __init__(self, review: Review) -> None:
        self._corpus = corpus = review.corpus
        self._settings = review.run.record.request.graph
        self._graph_tokens = corpus.tokens.select(corpus.in_graph)
        self._weigher = EdgeWeigher.fit(self._graph_tokens, self._settings)
        self._training = corpus.members(Split.TRAIN)
        self._unit_rows = unit_rows(self._weigher.edges(corpus.tokens.select(self._training)))

    def edge_weights(self, document: Tokens) -> dict[str, float]:
        """One document's words, heaviest edge first."""
        edges, words = self._weigher.edges(document), self._corpus.vocabulary.words
        order = np.argsort(-edges.data, kind="stable")
        return {words[edges.indices[at]]: float(edges.data[at]) for at in order}

    def similarities(self, document: Tokens) -> Floats:
        """The cosine of its edge weights with those of each of the run's documents."""
        vector = unit_rows(self._weigher.edges(document))
        products = vector.data @ self._edges_by_word[vector.indices]
        return np.asarray(products / self._norms, np.float32)

    def neighbors(
        self, document: Tokens, own_position: int | None = None, count: int = NEIGHBORS
    ) -> list[Neighbor]:
        """The nearest training documents, by the cosine of their edge weights."""
        corpus, vector = self._corpus, unit_rows(self._weigher.edges(document)).toarray()[0]
        similarities = self._unit_rows @ vector
        similarities[self._training == own_position] = 0
        linked = np.flatnonzero(similarities > 0)
        found = []
        for row in linked[np.argsort(-similarities[linked], kind="stable")[:count]]:
            theirs = self._unit_rows[[row]]
            products = theirs.data * vector[theirs.indices]
            shared = np.argsort(-products, kind="stable")[: np.count_nonzero(products)]
            position = self._training[row]
            found.append(
                Neighbor(
                    corpus.ids[position],
                    shown(corpus.distinct_labels[corpus.labels[position]]),
                    min(1.0, float(similarities[row])),
                    [corpus.vocabulary.words[at] for at in theirs.indices[shared[:_SHARED_WORDS]]],
                )
            )
        return found

    def postings(self, word: str) -> tuple[Indices, Floats]:
        """The documents that contain a vocabulary word, and the weight of each one's edge to it."""
        number, edges = self._corpus.vocabulary.ids[word], self._edges_by_word
        row = slice(edges.indptr[number], edges.indptr[number + 1])
        return edges.indices[row], edges.data[row]

    def word_profile(self, typed: str) -> WordProfile:
        """Raises InputError unless `typed` is one word of the vocabulary."""
        number = self._word_id(typed)
        word = self._corpus.vocabulary.words[number]
        documents, weights = self.postings(word)
        order = np.argsort(-weights, kind="stable")
        return WordProfile(
            word,
            int(self.counts_by_word[[number]].sum()),
            self._word_neighbors(number, documents),
            self._associations(documents),
            documents[order],
            weights[order].tolist(),
        )

    @cached_property
    def counts_by_word(self) -> csr_array:
        """Words by documents: term counts."""
        return term_counts(self._corpus.tokens).T.tocsr()

    @cached_property
    def _edges_by_word(self) -> csr_array:
        # The counts give the pattern, since a word of every document has edges of weight zero.
        counts, edges = self.counts_by_word, self._weigher.edges(self._corpus.tokens).T.tocsr()
        if edges.nnz == counts.nnz:
            return edges
        return with_values(counts, edges[rows_of(counts), counts.indices])

    @cached_property
    def _norms(self) -> Floats:
        norms = np.sqrt(self._edges_by_word.power(2).sum(axis=0))
        return np.asarray(np.maximum(norms, np.finfo(np.float32).tiny))

    def _word_id(self, typed: str) -> int:
        vocabulary = self._corpus.vocabulary
        spelled = [typed] if typed in vocabulary.ids else vocabulary.tokenizer.tokens(typed)
        if len(spelled) != 1 or spelled[0] not in vocabulary.ids:
            raise InputError(
                f"{quoted(typed)} is not a word in this run's vocabulary. "
                "Look for it in the texts with `textgraph documents RUN --search`."
            )
        return vocabulary.ids[spelled[0]]

    def _word_neighbors(self, word: int, documents: Indices) -> list[WordNeighbor]:
        others, pmi = edges_of_word(self._graph_tokens, self._settings, word)
        contains = np.zeros(len(self._corpus.ids), np.float32)
        contains[documents] = 1
        shared = (self.counts_by_word[others].sign() @ contains).astype(np.int64)
        order = np.lexsort((-shared, -pmi, shared < _MIN_SHARED_DOCUMENTS))[:_WORD_NEIGHBORS]
        words = self._corpus.vocabulary.words
        return [WordNeighbor(words[others[at]], float(pmi[at]), int(shared[at])) for at in order]

    def _associations(self, documents: Indices) -> list[ClassAssociation]:
        corpus = self._corpus
        overall = corpus.indicator_matrix(self._training).sum(axis=0) / max(len(self._training), 1)
        training = documents[corpus.splits[documents] == Split.TRAIN]
        counts = corpus.indicator_matrix(training).sum(axis=0)
        shares = counts / max(len(training), 1)
        return [
            ClassAssociation(
                corpus.label_names[at],
                int(counts[at]),
                float(shares[at]),
                float(shares[at] / overall[at]),
            )
            for at in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        ]
