"""A pool of documents as a graph, ready to be classified from any set of labels."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.classification.labels import catch_all_among
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.events import Listener, Progress
from textgraph_tui.features.characters import subword_matrix
from textgraph_tui.features.document_vectors import DocumentVectorizer, sparse_features
from textgraph_tui.features.featurizer import Featurizer
from textgraph_tui.features.views import Documents
from textgraph_tui.graphs.knn_graph import knn_graph
from textgraph_tui.semisupervised.class_names import (
    NameCues,
    class_texts,
    names_are_informative,
)
from textgraph_tui.semisupervised.cross_validation import calibrated
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.label_sets import LabelSetClassifier
from textgraph_tui.semisupervised.model_labels import transduce_with_evidence
from textgraph_tui.utils.arrays import Floats, Indices

# Classes that the user listed, each with its description, which may be empty.
Descriptions = Mapping[str, str]

_MAX_UNKNOWN_PER_KNOWN = 0.25


class PoolClassifier:
    """A pool's graph, built once, over which each new set of labels is quickly propagated.

    Attributes:
        graph: The documents' vectors and their k-nearest-neighbour graph.
        documents: Their views and embeddings.
        sparse: Their `sparse_features`.
        subwords: Words by character n-grams.
    """

    def __init__(
        self,
        documents: Documents,
        featurizer: Featurizer,
        vocabulary: Vocabulary,
        report: Listener,
    ) -> None:
        """`documents` are what `featurizer.fit` returned."""
        self.documents, self._featurizer, self._vocabulary = documents, featurizer, vocabulary
        self.subwords = subword_matrix(vocabulary.words, lengths=(4,))
        report(Progress("Computing document vectors"))
        self.sparse = sparse_features(documents, self.subwords)
        self._vectorize = DocumentVectorizer(
            documents, self.sparse, featurizer.context.seed, featurizer.encoder_weight
        )
        vectors, threads = self._vectorize(documents, self.sparse), documents.views.threads
        self.graph = DocumentGraph(vectors, knn_graph(vectors, threads, report), threads)
        self._name_vectors = {"": np.zeros(vectors.shape[1], np.float32)}
        self._name_embeddings = {"": np.zeros(documents.embeddings.shape[1], np.float32)}
        self._encoding = threading.Lock()  # a search may come while a thread encodes class names

    def probabilities(
        self,
        labels: Indices,
        classes: Sequence[str],
        descriptions: Descriptions | None = None,
        origins: Indices | None = None,
    ) -> Floats:
        """Propagate the labels, and return probabilities, documents by classes.

        Args:
            labels: Each document's index in `classes`, or NO_LABEL.
            classes: The class names, at least one. A class needs no label.
            descriptions: The classes that the user listed.
            origins: Each label's `Origin`.
        """
        names, cues = self.names(labels, classes, descriptions), self.cues(classes, descriptions)
        return calibrated(
            transduce_with_evidence(self.graph, labels, names, cues=cues, origins=origins)
        )

    def label_set_probabilities(
        self,
        targets: Decisions,
        labelled: Indices,
        classes: Sequence[str],
        descriptions: Descriptions | None = None,
    ) -> Floats:
        """Each label's own probability in a multi-label pool, documents by classes.

        Args:
            targets: The labels of the documents `labelled`, as an indicator matrix.
            labelled: Those documents, which may be none.
            classes, descriptions: As for `probabilities`.
        """
        return self.label_sets(classes, descriptions).predict(labelled, targets).pool

    def label_sets(
        self, classes: Sequence[str], descriptions: Descriptions | None = None
    ) -> LabelSetClassifier:
        """The classifier of a multi-label pool, with these classes' names."""
        texts = class_texts(classes, descriptions or {})
        sparse_names, names = self.features(texts)
        names[[not text for text in texts]] = 0
        words = self.documents.views["words"]
        return LabelSetClassifier(self.graph, self.sparse, words, names, sparse_names)

    def features(self, texts: list[str]) -> tuple[csr_array, Floats]:
        """The rows that other texts would have in `sparse` and in the graph's vectors."""
        return self._features(texts)[1:]

    def query_features(self, texts: list[str]) -> tuple[csr_array, Floats]:
        """`features`, but a text with many unknown words is read by the encoder alone.

        Those say the most, and the rest, such as "by", would otherwise stand for the whole text.
        """
        read, has_encoder = self._vocabulary.encode(texts), self.documents.embeddings.size > 0
        is_foreign = has_encoder & (read.unknown > _MAX_UNKNOWN_PER_KNOWN * read.tokens.lengths)
        words = ["" if blank else text for text, blank in zip(texts, is_foreign, strict=True)]
        return self._features(texts, words)[1:]

    def names(
        self, labels: Indices, classes: Sequence[str], descriptions: Descriptions | None = None
    ) -> Floats:
        """A vector for each class's name, or zeros where the name is of no use.

        Listed classes are trusted. Names that come from the labels must prove informative.
        """
        texts = self._encoded_names(classes, descriptions)
        names = np.stack([self._name_vectors[text] for text in texts])
        labelled = np.flatnonzero(labels != NO_LABEL)
        if not names_are_informative(names, self.graph.vectors[labelled], labels[labelled]):
            names[[name not in (descriptions or {}) for name in classes]] = 0
        return names

    def sparse_names(
        self, names: Floats, classes: Sequence[str], descriptions: Descriptions
    ) -> csr_array:
        """The classes' names as rows of `sparse`, which are empty where `names` has zeros."""
        texts = class_texts(classes, descriptions)
        kept = [text if vector.any() else "" for text, vector in zip(texts, names, strict=True)]
        return self.features(kept)[0]

    def cues(self, classes: Sequence[str], descriptions: Descriptions | None = None) -> NameCues:
        """What the names say besides their vectors."""
        name = catch_all_among(classes)
        catch_all = None if name is None else classes.index(name)
        if not self.documents.embeddings.size:
            return NameCues(None, catch_all)
        texts = self._encoded_names(classes, descriptions)
        embeddings = np.stack([self._name_embeddings[text] for text in texts])
        return NameCues(self.documents.embeddings @ embeddings.T, catch_all)

    def _encoded_names(
        self, classes: Sequence[str], descriptions: Descriptions | None
    ) -> list[str]:
        """The classes' texts, once each has its vector and its embedding."""
        texts = class_texts(classes, descriptions or {})
        if new := sorted(set(texts) - self._name_vectors.keys()):
            embeddings, _, vectors = self._features(new)
            self._name_embeddings.update(zip(new, embeddings, strict=True))
            self._name_vectors.update(zip(new, vectors, strict=True))
        return texts

    def _features(
        self, texts: list[str], words: list[str] | None = None
    ) -> tuple[Floats, csr_array, Floats]:
        batch = Batch.new(self._vocabulary.encode(words or texts).tokens, texts)
        with self._encoding:
            encoded = self._featurizer(batch, every_word=True)
        sparse = sparse_features(encoded, self.subwords)
        return encoded.embeddings, sparse, self._vectorize(encoded, sparse)
