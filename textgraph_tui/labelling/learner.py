"""The default model's document graph over a pool, and the choice of texts that rests on it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import compress

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.corpus.links import read_links
from textgraph_tui.events import Listener, silent
from textgraph_tui.labelling.diffusion import diffusion_embedding
from textgraph_tui.labelling.pool import NONE, Pool, PoolLabels
from textgraph_tui.labelling.selection import select, uncertainty_weights
from textgraph_tui.pipeline.labelling_graph import build_pool
from textgraph_tui.pipeline.supervision import listed_classes
from textgraph_tui.semisupervised.document_graph import transition_matrix
from textgraph_tui.utils.arrays import Floats, Indices

# In simulations, about half of a model's labels with less probability than this were wrong.
_DOUBTFUL_BELOW = 0.7


class ActiveLearner:
    """Building it takes seconds, or longer for texts that the encoder has not seen.

    Args:
        pool: The texts.
        request: Gives the encoder, the classes, the links, the seed and the hardware.
        report: Receives progress and warnings.
        classes: How many there are so far, for the check of memory.

    Attributes:
        classifier: Has the graph and the texts' features.
        descriptions: The classes that the user listed.
        vectors: Each node's document vector, of unit length.
        transition: The random walk on the graph.
    """

    def __init__(
        self, pool: Pool, request: LabellingRequest, report: Listener = silent, classes: int = 0
    ) -> None:
        self.pool, self.seed = pool, request.seed
        self._threads = max(1, request.compute.thread_count - 1)  # one is left to draw the screen
        self.has_encoder = bool(request.encoder.encoder)
        self.descriptions = listed_classes(request.for_training(), pool.documents)
        texts = [pool.document(node).text for node in range(len(pool))]
        links = pool_links(pool, request, report)
        self.classifier = build_pool(texts, request.for_training(), links, report, classes)
        self.vectors = self.classifier.graph.vectors
        self.transition = transition_matrix(self.classifier.graph.adjacency)

    @cached_property
    def embedding(self) -> Floats:
        """Each node's diffusion embedding, which a hunt does without."""
        with self.limiting_threads():
            return diffusion_embedding(self.vectors, self.transition, self.classifier.graph.threads)

    def limiting_threads(self) -> AbstractContextManager[object]:
        limits: AbstractContextManager[object] = threadpool_limits(self._threads)
        return limits

    def probabilities(self, labels: PoolLabels, hidden: NDArray[np.bool_] | None = None) -> Floats:
        """Fit the model to the labels, and return nodes by classes.

        Args:
            labels: The labels so far.
            hidden: Nodes to take as unlabelled. A class that only they have gets no probability,
                since its name alone would give them away.
        """
        is_labelled = labels.labels != NONE
        nodes = np.flatnonzero(is_labelled if hidden is None else is_labelled & ~hidden)
        targets = labels.targets(nodes)
        is_known = targets.any(axis=0) | np.isin(labels.classes, list(self.descriptions))
        probabilities = np.zeros((len(self.pool), len(labels.classes)), np.float32)
        if not is_known.any():
            return probabilities
        classes, targets = list(compress(labels.classes, is_known)), targets[:, is_known]
        with self.limiting_threads():
            if labels.is_multi_label:
                fitted = self.classifier.label_set_probabilities(
                    targets, nodes, classes, self.descriptions
                )
            else:
                numbers = np.full(len(self.pool), NONE)
                numbers[nodes] = targets.argmax(axis=1)
                fitted = self.classifier.probabilities(
                    numbers, classes, self.descriptions, labels.origins
                )
        probabilities[:, is_known] = fitted
        return probabilities

    def is_right(
        self, labels: PoolLabels, nodes: Indices, hidden: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        """Whether these nodes get exactly their labels from a model without the hidden ones'."""
        probabilities = self.probabilities(labels, hidden)[nodes]
        decisions = labels.space.decide(probabilities) & (probabilities > 0)
        return np.asarray((decisions == labels.targets(nodes)).all(axis=1))

    def select(
        self,
        labels: PoolLabels,
        probabilities: Floats,
        count: int,
        asked: Sequence[int] = (),
        drawn: Sequence[int] = (),
        *,
        review: bool = False,
    ) -> list[int]:
        """The nodes to label next, the most useful first.

        Args:
            labels: The labels so far.
            probabilities: Nodes by classes, from a model of those that are not `held_out`.
            count: At most this many.
            asked: Nodes that are about to be labelled.
            drawn: Likewise, but they will be held out, so their neighbours count as uncovered.
            review: Begin with the nodes whose label from a model is in doubt.
        """
        doubts = _doubtful(labels, probabilities) if review else []
        doubts = [node for node in doubts if node not in drawn][:count]
        seen = labels.seen()
        seen[[*asked, *drawn]] = True
        covered = seen & ~labels.held_out
        covered[list(drawn)] = False
        weights = self.pool.copies * uncertainty_weights(
            probabilities, labels.count, multi_label=labels.is_multi_label
        )
        random = np.random.default_rng([self.seed, labels.count])
        with self.limiting_threads():
            more = count - len(doubts)
            return doubts + select(
                self.embedding, self.vectors, weights, seen, covered, more, random
            )


def _doubtful(labels: PoolLabels, probabilities: Floats) -> list[int]:
    """The nodes whose label from a model is improbable, the least first. None was skipped."""
    nodes = labels.undrawn[labels.by_model[labels.undrawn]]
    if labels.is_multi_label or not len(nodes):
        return []
    support = probabilities[nodes, labels.labels[nodes]]
    ranked = np.argsort(support, kind="stable")
    return [int(node) for node in nodes[ranked[support[ranked] < _DOUBTFUL_BELOW]]]


def pool_links(
    pool: Pool, request: LabellingRequest, report: Listener = silent
) -> csr_array | None:
    """The weights of --links, nodes by nodes."""
    if not (name := request.supervision.links):
        return None
    # Documents outside the pool share one more node, so that their ids are not taken for unknown.
    nodes = np.where(pool.nodes == NONE, len(pool), pool.nodes).tolist()
    rows = {each.id: node for each, node in zip(pool.documents, nodes, strict=True)}
    links = read_links(name, rows, encoding=request.reading.encoding, report=report)
    return csr_array(links[: len(pool), : len(pool)])
