"""The default model as the student of distillation (Hinton et al. 2015).

It stacks its base learners on the labels and on a teacher's pseudo-labels together. What it stores
is the default model's state, so a model file of it loads as any other.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from textgraph_tui.classification.calibration import scale_for_targets
from textgraph_tui.config.hyperparameters import STACKING
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.models.capabilities import OutOfFold
from textgraph_tui.models.graph_linear.model import GraphLinear
from textgraph_tui.models.graph_linear.training_data import sample_of
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Floats

# Fewer held-out labels calibrate it worse than the teacher does.
_LEAST_LABELS = 100
_TINY = np.float32(1e-12)


@dataclass(frozen=True)
class TaughtExamples(Examples):
    """Examples in the order of their nodes, of which some have a teacher's label.

    Attributes:
        probabilities: Documents by classes: the teacher's, or else a true label's indicators.
    """

    probabilities: Floats = field(kw_only=True)


class TaughtGraphLinear(GraphLinear):
    """Learns from `TaughtExamples`, and is as sure as its teacher expects it to be right.

    Its cross-validation shows only how well it copies the teacher, so that gives no score.
    """

    _pool: OutOfFold | None = None

    def check_ready(self, corpus: EncodedCorpus) -> None:
        self._strategy_name = STACKING

    def stages(self, task: Task) -> Iterator[Stage]:
        yield from super().stages(task)
        taught, space = task.training, self.context.label_space
        assert isinstance(taught, TaughtExamples)
        if (folds := super().out_of_fold()) and len(folds.nodes):
            rows = np.searchsorted(taught.batch.nodes, folds.nodes)
            logits = np.log(folds.probabilities + _TINY)
            if space.is_multilabel:
                logits -= np.log(1 - folds.probabilities + _TINY)
        else:  # the corpus is so large that it hardly overfits, or too small to hold any out
            sample = sample_of(taught).batch
            rows, logits = np.searchsorted(taught.batch.nodes, sample.nodes), self.logits(sample)
        scale = scale_for_targets(logits, taught.probabilities[rows], space)
        self.head = replace(self.head, scale=scale)
        self._labelled = _LEAST_LABELS
        self._pool = OutOfFold(
            rows[:0],
            logits[:0],
            is_distilled=True,
            pool_nodes=taught.batch.nodes[rows],
            pool_probabilities=space.probabilities(scale * logits),
        )

    def out_of_fold(self) -> OutOfFold | None:
        return self._pool
