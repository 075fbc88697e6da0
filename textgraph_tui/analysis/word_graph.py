"""A run's word-document graph, which depends on the corpus alone and not on the model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.errors import InputError
from textgraph_tui.graphs.builder import EdgeWeigher, edges_of_word
from textgraph_tui.ops.matrices import rows_of, with_values
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.display import counted, quoted

_WORD_NEIGHBORS = 50
# PMI favours chance co-occurrences, so words that share this many documents come first.
_MIN_SHARED_DOCUMENTS = 3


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
    """A word's neighbours by PMI, its association with each class, and its documents."""

    word: str
    occurrences: int
    neighbors: list[WordNeighbor]
    associations: list[ClassAssociation]
    documents: dict[str, float]  # each one's edge weight, by id, the heaviest first

    @property
    def usage(self) -> str:
        return f"{counted(self.occurrences, 'time')} in {counted(len(self.documents), 'document')}"


class WordGraph:
    """Looks up the edges of documents and words."""

    def __init__(self, scored: ScoredRun, terms: TermIndex) -> None:
        self._corpus = corpus = scored.corpus
        self._settings = scored.run.record.request.graph
        self._graph_tokens = corpus.tokens.select(corpus.in_graph)
        self._weigher = EdgeWeigher.fit(self._graph_tokens, self._settings)
        self._training = corpus.members(Split.TRAIN)
        self._counts_by_word = terms.counts.T.tocsr()

    def edge_weights(self, document: Tokens) -> dict[str, float]:
        """One document's words, heaviest edge first."""
        edges, words = self._weigher.edges(document), self._corpus.vocabulary.words
        order = np.argsort(-edges.data, kind="stable")
        return {words[edges.indices[at]]: float(edges.data[at]) for at in order}

    def postings(self, word: str) -> tuple[Indices, Floats]:
        """The documents that contain a vocabulary word, and the weight of each one's edge to it."""
        number, edges = self._corpus.vocabulary.ids[word], self._edges_by_word
        row = slice(edges.indptr[number], edges.indptr[number + 1])
        return edges.indices[row], edges.data[row]

    def word_profile(self, typed: str) -> WordProfile:
        """Describe a word. Raises InputError unless `typed` is one word of the vocabulary."""
        number = self._word_id(typed)
        word = self._corpus.vocabulary.words[number]
        documents, weights = self.postings(word)
        order = np.argsort(-weights, kind="stable")
        ids = [self._corpus.ids[at] for at in documents[order].tolist()]
        return WordProfile(
            word,
            int(self._counts_by_word[[number]].sum()),
            self._word_neighbors(number, documents),
            self._associations(documents),
            dict(zip(ids, weights[order].tolist(), strict=True)),
        )

    @cached_property
    def _edges_by_word(self) -> csr_array:
        # The counts give the pattern, since a word of every document has edges of weight zero.
        counts, edges = self._counts_by_word, self._weigher.edges(self._corpus.tokens).T.tocsr()
        if edges.nnz == counts.nnz:
            return edges
        return with_values(counts, edges[rows_of(counts), counts.indices])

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
        shared = (self._counts_by_word[others].sign() @ contains).astype(np.int64)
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
