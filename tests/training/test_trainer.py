import math
from dataclasses import replace

import numpy as np
import pytest

from tests.oracle import as_tokens
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import EpochEnded
from textgraph_tui.models.base import Model
from textgraph_tui.stages import Context, Stage, TrainingScore
from textgraph_tui.training.trainer import Trainer


class Scripted(Model):
    """Its margin for the right class follows a script for each stage."""

    def __init__(self, *scripts):
        super().__init__(None, Context(2, None, 0, "cpu", 1))
        self.scripts, self.margin, self.began_on = scripts, 0.0, []

    def stages(self, task):
        for number, script in enumerate(self.scripts):
            self.began_on.append(self.margin)
            margins = iter(script)

            def epoch(progress, margins=margins):
                self.margin = next(margins)
                if self.margin is None:
                    raise KeyboardInterrupt
                return TrainingScore(-self.margin, 1.0)

            yield Stage(f"stage {number}", epoch, len(script), patience=2)

    def logits(self, batch):
        return np.array([[self.margin, 0]], np.float32)

    def state_dict(self):
        return {"margin": self.margin}

    def load_state_dict(self, state):
        self.margin = state["margin"]


def fit(model, validated=True):
    events = []
    validation = Examples(Batch.new(as_tokens([[]], 1)), np.array([0])) if validated else None
    completed = Trainer(model, validation, events.append).fit(None)
    return completed, [event.best_epoch for event in events if isinstance(event, EpochEnded)]


def test_it_stops_early_on_the_best_weights():
    model = Scripted([1, 3, 2, 2, 9])
    assert (*fit(model), model.margin) == (True, [1, 2, 2, 2], 3)


def test_a_stage_begins_on_the_best_weights_of_the_one_before():
    model = Scripted([3, 1], [4, 5])
    fit(model)
    assert (model.began_on, model.margin) == ([0, 3], 5)


def test_without_validation_the_last_weights_are_kept():
    model = Scripted([3, 2, 1, 0.5])
    assert (*fit(model, validated=False), model.margin) == (True, [1, 2, 3, 4], 0.5)


def test_an_interruption_keeps_the_best_weights():
    model = Scripted([3, 1, None])
    assert (*fit(model), model.margin) == (False, [1, 1], 3)


@pytest.mark.parametrize("loss", [math.nan, math.inf])
def test_a_loss_that_is_not_finite_is_a_failure(loss):
    with pytest.raises(TextgraphError, match=r"not finite.*epoch 2"):
        fit(Scripted([1, loss]))


def test_a_stage_can_choose_by_accuracy():
    class Pair(Scripted):
        def stages(self, task):
            return (replace(stage, by_accuracy=True) for stage in super().stages(task))

        def logits(self, batch):
            # A margin of 1 gets both right; 2 gets one wrong, at a lower loss.
            return np.array([[0.1, 0]] * 2 if self.margin == 1 else [[9, 0], [-0.1, 0]], np.float32)

    model, both = Pair([1, 2]), Examples(Batch.new(as_tokens([[], []], 1)), np.array([0, 0]))
    Trainer(model, both, lambda event: None).fit(None)
    assert model.margin == 1
