import numpy as np
import pytest

from textgraph_tui.graphs.knn_graph import knn_graph
from textgraph_tui.ops.dense import unit_length
from textgraph_tui.semisupervised.document_graph import DocumentGraph


@pytest.fixture(scope="session")
def clusters():
    """A graph of noisy clusters of the given sizes, each node's class, and the true centres."""

    def make(*sizes, noise=0.3):
        random = np.random.default_rng(0)
        classes = np.repeat(np.arange(len(sizes)), sizes)
        centres = np.eye(len(sizes), 32, dtype=np.float32)
        vectors = unit_length(centres[classes] + noise * random.standard_normal((len(classes), 32)))
        return DocumentGraph(vectors, knn_graph(vectors)), classes, centres

    return make
