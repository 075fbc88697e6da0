"""What training predicted for its own corpus, and which of those predictions were scored."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.models.base import Model
from textgraph_tui.models.capabilities import OutOfFold
from textgraph_tui.training.samples import Sample
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under


@dataclass(frozen=True)
class CorpusPredictions:
    """The content of a run's predictions.safetensors.

    Attributes:
        probabilities: Documents by classes. A held-out document's are by a model without its label.
        chosen: A multi-label model's decisions, of the same shape.
        samples: By split, the documents that its score was measured on.
        out_of_fold: The model's own cross-validation, with positions in place of nodes.
    """

    probabilities: Floats
    chosen: Decisions | None = None
    samples: dict[str, Sample] = field(default_factory=dict)
    out_of_fold: OutOfFold | None = None

    def state_dict(self) -> Arrays:
        state: Arrays = {"probabilities": self.probabilities}
        if self.chosen is not None:
            state["chosen"] = self.chosen
        for split, sample in self.samples.items():
            state |= prefixed(f"samples.{split}", sample.state_dict())
        if self.out_of_fold:
            state |= prefixed("out_of_fold", self.out_of_fold.state_dict())
        return state

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        stored = {split: under(f"samples.{split}", state) for split in ("validation", "test")}
        samples = {split: Sample.restore(each) for split, each in stored.items() if each}
        folds = under("out_of_fold", state)
        out_of_fold = OutOfFold.restore(folds) if folds else None
        return cls(state["probabilities"], state.get("chosen"), samples, out_of_fold)


def probabilities_at(model: Model[Any], corpus: EncodedCorpus, positions: Indices) -> Floats:
    """The model's probabilities for these documents of the corpus, a batch at a time."""
    probabilities = np.empty((len(positions), corpus.classes), np.float32)
    for start in range(0, len(positions), model.batch_size):
        rows = slice(start, start + model.batch_size)
        probabilities[rows] = model.probabilities(Batch.of(corpus, positions[rows]))
    return probabilities
