"""A pool of documents as a graph, ready to be classified from any set of labels."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.events import Listener, Progress
from textgraph_tui.graphs.knn_graph import knn_graph
from textgraph_tui.models.graph_linear.document_vectors import DocumentVectorizer, sparse_features
from textgraph_tui.models.graph_linear.scorer import Documents
from textgraph_tui.semisupervised.class_names import class_texts, names_are_informative
from textgraph_tui.semisupervised.cross_validation import calibrated
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.transduction import transduce
from textgraph_tui.utils.arrays import Floats, Indices

# Classes that the user listed, each with its description, which may be empty.
Descriptions = Mapping[str, str]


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
        subwords: csr_array,
        encode: Callable[[list[str]], Documents],
        seed: int,
        report: Listener,
    ) -> None:
        """`encode` gives the views and embeddings of new texts, here the class names."""
        self.documents, self.subwords, self._encode = documents, subwords, encode
        report(Progress("Computing document vectors"))
        self.sparse = sparse_features(documents, subwords)
        self._vectorize = DocumentVectorizer(documents, self.sparse, seed)
        vectors, threads = self._vectorize(documents, self.sparse), documents.views.threads
        self.graph = DocumentGraph(vectors, knn_graph(vectors, threads, report), threads)
        self._name_vectors = {"": np.zeros(vectors.shape[1], np.float32)}

    def probabilities(
        self, labels: Indices, classes: Sequence[str], descriptions: Descriptions | None = None
    ) -> Floats:
        """Documents by classes, at the usual temperature.

        Args:
            labels: Each document's index in `classes`, or NO_LABEL.
            classes: The class names, at least one. A class needs no label.
            descriptions: The classes that the user listed.
        """
        return calibrated(transduce(self.graph, labels, self.names(labels, classes, descriptions)))

    def names(
        self, labels: Indices, classes: Sequence[str], descriptions: Descriptions | None = None
    ) -> Floats:
        """A vector for each class's name, or zeros where the name is of no use.

        Listed classes are trusted. Names that come from the labels must prove informative.
        """
        texts = class_texts(classes, descriptions or {})
        if new := sorted(set(texts) - self._name_vectors.keys()):
            encoded = self._encode(new)
            vectors = self._vectorize(encoded, sparse_features(encoded, self.subwords))
            self._name_vectors.update(zip(new, vectors, strict=True))
        names = np.stack([self._name_vectors[text] for text in texts])
        labelled = np.flatnonzero(labels != NO_LABEL)
        if not names_are_informative(names, self.graph.vectors[labelled], labels[labelled]):
            names[[name not in (descriptions or {}) for name in classes]] = 0
        return names
