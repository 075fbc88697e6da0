"""The default model's two ways to learn from labels, and the choice between them.

Stacking cross-validates several classifiers and weighs them, which takes some dozens of labels a
class. Propagation spreads labels and class names over a graph of nearest neighbours. It needs next
to no labels, but it does need good neighbours: from many unlabelled documents, or from an encoder.

    few labels, and a pool or an encoder        propagation
    up to some hundreds a class, and a pool     both, weighed by cross-validation
    anything else                               stacking
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from textgraph_tui.config import size_limits
from textgraph_tui.config.hyperparameters import (
    AUTO,
    BOTH,
    PROPAGATION,
    STACKING,
    GraphLinearSettings,
)
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.scarcity import are_few, is_pool, labels_per_class
from textgraph_tui.errors import InputError
from textgraph_tui.features.featurizer import Featurizer
from textgraph_tui.features.views import Documents
from textgraph_tui.models.capabilities import OutOfFold
from textgraph_tui.models.graph_linear.head import Head
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.ops.dense import single_threaded_blas
from textgraph_tui.stages import Predictor, Stage, Task
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.display import listing


def choose_strategy(corpus: EncodedCorpus, settings: GraphLinearSettings, encoder: str) -> str:
    """The strategy that was set, or else the one that suits the labels.

    Raises:
        InputError: The one that was set cannot learn from these labels.
    """
    labels = corpus.members(Split.TRAIN)
    sizes = corpus.indicator_matrix(labels).sum(axis=0)[: corpus.classes].tolist()
    # A class that is not listed lacks labels only while its documents are held out.
    only_named = [
        name
        for name, size in zip(corpus.label_names, sizes, strict=False)
        if not size and name in corpus.descriptions
    ]
    if only_named and settings.strategy in (STACKING, BOTH):
        raise InputError(
            f"Stacking cannot learn a class that has no training label: {listing(only_named, 6)}. "
            "Leave --set strategy out, or label an example of each."
        )
    # The sum of two heads has no place for a sigmoid's thresholds, or for links' evidence twice.
    can_sum = not corpus.label_space.is_multilabel and corpus.links is None
    if settings.strategy == BOTH and not can_sum:
        raise InputError(
            "strategy=both is for documents with one label each, and no --links. "
            "Leave --set strategy out."
        )
    if settings.strategy != AUTO:
        return settings.strategy
    if only_named:
        return PROPAGATION

    unlabelled = int(np.count_nonzero(corpus.splits[corpus.in_graph] == Split.UNLABELLED))
    has_pool = is_pool(unlabelled, len(labels))
    has_good_neighbors = has_pool or (bool(encoder) and not corpus.label_space.is_multilabel)
    if not (settings.graph and has_good_neighbors):
        return STACKING
    if are_few(sizes):
        return PROPAGATION
    are_many = labels_per_class(sizes) >= size_limits.CURRENT.labels_per_class_for_both
    return BOTH if has_pool and can_sum and not are_many else STACKING


class Trainee(Predictor, Protocol):
    """The model in training. The trainer validates, saves and restores its head between stages."""

    head: Head


@dataclass
class FoldPredictions:
    """The predictions of cross-validation. A checkpoint holds them, but the model's state not."""

    predictions: OutOfFold | None = None

    def state_dict(self) -> Arrays:
        return self.predictions.state_dict() if self.predictions else {}

    def load_state_dict(self, state: Arrays) -> None:
        self.predictions = OutOfFold.restore(state) if state else None


class Strategy(ABC):
    """Learns a `Head` from a task's labels. `graph` is what `featurizer.fit` made of its texts."""

    def __init__(self, task: Task, featurizer: Featurizer, graph: Documents) -> None:
        self.task, self.featurizer, self.graph = task, featurizer, graph
        self.context = featurizer.context
        self.out_of_fold = FoldPredictions()
        # BLAS's rounding depends on its threads, which also spin on the cores that ours need.
        self._until_closed = ExitStack()
        self._until_closed.enter_context(single_threaded_blas())

    @abstractmethod
    def stages(self, model: Trainee) -> Iterator[Stage]:
        """The stages of training on the task's labels. Each sets the model's head."""

    @abstractmethod
    def fit(self, examples: Examples, earlier: Head) -> Head:
        """After the stages, fit on these examples, which include the task's."""

    @abstractmethod
    def fit_like(self, earlier: Head, warm_start: Arrays) -> Head:
        """In place of the stages, fit on the task's labels with what another task's selected."""

    def partial_head(self) -> Head | None:
        """What can be kept if the first stage is interrupted."""
        return None

    def close(self) -> Arrays:
        """End training, and return a warm start for a task that only adds to this one."""
        self._until_closed.close()
        return {}

    def finished(self, scorer: Scorer) -> Scorer:
        """The scorer as a run stores it, with its weights for unknown words."""
        return scorer.with_unknown_words(self.featurizer.extractor.unknown_words).rounded()
