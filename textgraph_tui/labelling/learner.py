"""The default model's document graph over a pool, and the choice of texts that rests on it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.links import read_links
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.labelling.diffusion import diffusion_embedding
from textgraph_tui.labelling.pool import NONE, Pool, PoolLabels
from textgraph_tui.labelling.selection import select, uncertainty_weights
from textgraph_tui.pipeline.labelling_graph import build_pool
from textgraph_tui.pipeline.supervision import listed_classes
from textgraph_tui.semisupervised.document_graph import transition_matrix
from textgraph_tui.utils.arrays import Floats, Indices


class ActiveLearner:
    """Building it takes seconds, or longer for texts that the encoder has not seen.

    Args:
        pool: The texts.
        request: Gives the encoder, the classes, the links, the seed and the hardware.
        report: Receives progress and warnings.
        classes: How many there are so far, for the check of memory.

    Attributes:
        vectors: Each node's document vector, of unit length.
        transition: The random walk on the graph.
        embedding: Each node's diffusion embedding.
    """

    def __init__(
        self, pool: Pool, request: TrainRequest, report: Listener = silent, classes: int = 0
    ) -> None:
        self.pool, self.seed = pool, request.protocol.seed
        self._threads = max(1, request.compute.thread_count - 1)  # one is left to draw the screen
        self.has_encoder = bool(request.encoder.encoder)
        self._descriptions = listed_classes(request, pool.documents)
        texts = [pool.document(node).text for node in range(len(pool))]
        links = pool_links(pool, request, report)
        self._classifier = build_pool(texts, request, links, report, classes)
        self.vectors = self._classifier.graph.vectors
        self.transition = transition_matrix(self._classifier.graph.adjacency)
        report(Progress("Smoothing over the graph"))
        with self.limiting_threads():
            self.embedding = diffusion_embedding(self.vectors, self.transition)

    def limiting_threads(self) -> AbstractContextManager[object]:
        limits: AbstractContextManager[object] = threadpool_limits(self._threads)
        return limits

    def probabilities(self, classes: Sequence[str], labels: Indices) -> Floats:
        """Fit the model to each node's label (or NONE), and return nodes by classes."""
        if not classes:
            return np.zeros((len(self.pool), 0), np.float32)
        with self.limiting_threads():
            return self._classifier.probabilities(labels, classes, self._descriptions)

    def without(self, labels: PoolLabels, hidden: NDArray[np.bool_]) -> tuple[Indices, Floats]:
        """Fit the model as if the hidden nodes had never been labelled.

        A class that only they have is left out, since its name alone would give them away.

        Returns:
            The classes that are left, as indices of `labels.classes`, and nodes by those.
        """
        visible = np.where(hidden, NONE, labels.labels)
        listed = [at for at, name in enumerate(labels.classes) if name in self._descriptions]
        kept = np.union1d(visible[visible != NONE], listed).astype(np.intp)
        renumbered = np.where(visible == NONE, NONE, np.searchsorted(kept, visible))
        return kept, self.probabilities([labels.classes[at] for at in kept], renumbered)

    def predict_without(self, labels: PoolLabels, hidden: NDArray[np.bool_]) -> Indices:
        """Each node's class by that model, or NONE if it has no class."""
        kept, probabilities = self.without(labels, hidden)
        return kept[probabilities.argmax(axis=1)] if len(kept) else np.full(len(hidden), NONE)

    def select(
        self,
        labels: PoolLabels,
        probabilities: Floats,
        count: int,
        pending: Sequence[int] = (),
        ignored: Sequence[int] = (),
    ) -> list[int]:
        """The nodes to label next, the most useful first.

        Args:
            labels: The labels so far.
            probabilities: Nodes by classes, from a model of those labels.
            count: At most this many.
            pending: Nodes that are about to be labelled.
            ignored: Labelled or pending nodes whose neighbours still count as uncovered.
        """
        seen = labels.seen()
        seen[list(pending)] = True
        covered = seen.copy()
        covered[list(ignored)] = False
        weights = self.pool.copies * uncertainty_weights(probabilities, labels.count)
        random = np.random.default_rng([self.seed, labels.count])
        with self.limiting_threads():
            return select(self.embedding, self.vectors, weights, seen, covered, count, random)


def pool_links(pool: Pool, request: TrainRequest, report: Listener = silent) -> csr_array | None:
    """The weights of --links, nodes by nodes."""
    if not (name := request.supervision.links):
        return None
    # Documents outside the pool share one more node, so that their ids are not taken for unknown.
    nodes = np.where(pool.nodes == NONE, len(pool), pool.nodes).tolist()
    rows = {each.id: node for each, node in zip(pool.documents, nodes, strict=True)}
    links = read_links(name, rows, encoding=request.reading.encoding, report=report)
    return csr_array(links[: len(pool), : len(pool)])
