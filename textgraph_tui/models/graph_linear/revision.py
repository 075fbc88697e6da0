"""Revising the labels that a model made, since stacking's learners take every label as true."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from textgraph_tui.config import size_limits
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.events import Progress
from textgraph_tui.features.featurizer import Featurizer
from textgraph_tui.features.views import Documents
from textgraph_tui.semisupervised.model_labels import revised_labels, transduce_with_evidence
from textgraph_tui.semisupervised.pool_classifier import PoolClassifier
from textgraph_tui.stages import Task

_LEAST_SHARE = 0.05  # of the labels. Fewer are outvoted anyway, and not worth a graph.


class Reviser:
    """Weighs a model's labels on the document graph, which it builds only if there are any."""

    def __init__(self, task: Task, featurizer: Featurizer, graph: Documents) -> None:
        self._task, self._featurizer, self._graph = task, featurizer, graph

    def __call__(self, examples: Examples) -> Examples:
        """The examples, with the most probable class in place of each label from a model."""
        if not self._applies_to(examples):
            return examples
        task, pool, size = self._task, self._pool, len(self._graph.nodes)
        task.report(Progress("Weighing the labels that a model made"))
        labels = examples.by_node(examples.labels, size, NO_LABEL)
        beliefs = transduce_with_evidence(
            pool.graph,
            labels,
            pool.names(labels, task.classes, task.descriptions),
            examples.by_node(examples.weights, size, np.float32(1)),
            cues=pool.cues(task.classes, task.descriptions),
            origins=examples.by_node(examples.origins, size, Origin.OWN),
        )
        return replace(examples, labels=revised_labels(labels, beliefs)[examples.batch.nodes])

    def _applies_to(self, examples: Examples) -> bool:
        context, limits = self._featurizer.context, size_limits.CURRENT
        if examples.origins is None or np.mean(examples.origins == Origin.MODEL) < _LEAST_SHARE:
            return False
        size = len(self._graph.nodes)
        fits = size <= limits.revised_documents and size * context.classes <= limits.revised_scores
        return fits and self._featurizer.settings.graph and not context.label_space.is_multilabel

    @cached_property
    def _pool(self) -> PoolClassifier:
        task = self._task
        return PoolClassifier(self._graph, self._featurizer, task.vocabulary, task.report)
