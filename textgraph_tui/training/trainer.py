"""The one trainer: validation, early stopping, best weights, failure, stopping and going on."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

import numpy as np

from textgraph_tui.corpus.batches import Examples
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import EpochEnded, Progress, Report, StageStarted
from textgraph_tui.models.base import Model
from textgraph_tui.nn.stages import Stage, Task
from textgraph_tui.runs.checkpoints import Checkpoints
from textgraph_tui.utils.arrays import Arrays, array_of_text, prefixed, text_of_array, under

_STOP = "last-stop"


@dataclass
class _Tally:
    """How a stage has gone so far."""

    epoch: int = 0
    best_epoch: int = 0
    best_accuracy: float = -math.inf
    best_loss: float = math.inf
    lowest_loss: float = math.inf
    last_gain: int = 0

    def add(self, loss: float, accuracy: float) -> None:
        self.epoch += 1
        if (accuracy, -loss) > (self.best_accuracy, -self.best_loss):
            self.best_accuracy, self.best_loss = accuracy, loss
            self.best_epoch = self.last_gain = self.epoch
        if loss < self.lowest_loss:
            self.lowest_loss, self.last_gain = loss, self.epoch

    def ends(self, stage: Stage) -> bool:
        return self.epoch >= min(stage.max_epochs, self.last_gain + stage.patience)


class Trainer:
    def __init__(
        self,
        model: Model[Any],
        validation: Examples | None,
        report: Report,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        self._model = model
        self._validation = validation
        self._report = report
        self._checkpoints = checkpoints
        self._best: Callable[[], Arrays] | None = None
        self._stages_begun = 0
        self._tally = _Tally()

    def fit(self, task: Task) -> bool:
        """Leave the model on its best weights, and say whether it ran to the end.

        An interruption before the first epoch ends leaves nothing to keep, and is passed on. So is
        one that comes sooner than the run's last, whose weights are the better.
        """
        try:
            for stage in self._model.stages(task):
                self._run(stage)
                self._restore_best()
        except KeyboardInterrupt:
            if self._best is None or not self._record_stop():
                raise
            self._restore_best()
            return False
        return True

    def _record_stop(self) -> bool:
        """Says whether no earlier stop was further on."""
        if not self._checkpoints:
            return True
        here = [self._stages_begun, self._tally.epoch]
        if self._checkpoints.has(_STOP):
            with self._checkpoints.reading(_STOP) as arrays:
                if here < arrays[_STOP].tolist():
                    return False
        self._checkpoints.save(_STOP, {_STOP: np.array(here)})
        return True

    def _restore_best(self) -> None:
        if self._best is not None:
            self._model.load_state_dict(self._best())

    def _run(self, stage: Stage) -> None:
        name = f"stage-{self._stages_begun + 1}"
        self._tally = tally = self._recall(name, stage)
        self._stages_begun += 1
        if not tally.ends(stage):
            self._report(StageStarted(stage.name, stage.max_epochs))
        while not tally.ends(stage):
            started, epoch = time.monotonic(), tally.epoch + 1
            training = stage.epoch(partial(self._progress, epoch))
            _check_finite(training.loss, "training", epoch)
            loss, accuracy = self._validate(epoch)
            # With nothing to validate on, later is better.
            tally.add(-epoch if loss is None else loss, (accuracy or 0) * stage.by_accuracy)
            if tally.best_epoch == epoch:
                self._best = self._model.snapshot()
            ended = EpochEnded(
                stage.name,
                epoch,
                tally.best_epoch,
                seconds=time.monotonic() - started,
                train_loss=training.loss,
                train_accuracy=training.accuracy,
                validation_loss=loss,
                validation_accuracy=accuracy,
            )
            try:
                self._report(ended)  # first, so that the curves lack no epoch of a checkpoint
            finally:
                self._remember(name, stage, tally)

    def _remember(self, name: str, stage: Stage, tally: _Tally) -> None:
        is_edge = tally.epoch == 1 or tally.ends(stage)
        if not self._checkpoints or not (is_edge or self._checkpoints.is_due):
            return
        arrays = prefixed("best", self._best() if self._best else {})
        for number, memory in enumerate(stage.stateful):
            arrays |= prefixed(f"memory{number}", memory.state_dict())
        self._checkpoints.save(name, arrays | {"tally": array_of_text(json.dumps(asdict(tally)))})

    def _recall(self, name: str, stage: Stage) -> _Tally:
        if not self._checkpoints or not self._checkpoints.has(name):
            return _Tally()
        with self._checkpoints.reading(name) as arrays:
            for number, memory in enumerate(stage.stateful):
                memory.load_state_dict(under(f"memory{number}", arrays))
            self._best = under("best", arrays).copy
            return _Tally(**json.loads(text_of_array(arrays["tally"])))

    def _progress(self, epoch: int, fraction: float) -> None:
        if fraction < 1:
            self._report(Progress(f"Epoch {epoch}", fraction))

    def _validate(self, epoch: int) -> tuple[float, float] | tuple[None, None]:
        if self._validation is None:
            return None, None
        labels, label_space = self._validation.labels, self._model.context.label_space
        with np.errstate(invalid="ignore"):
            probabilities = self._model.probabilities(self._validation.batch)
        loss = label_space.loss(probabilities, labels)
        _check_finite(loss, "validation", epoch)
        return loss, label_space.accuracy(probabilities, labels)


def _check_finite(loss: float, split: str, epoch: int) -> None:
    if not math.isfinite(loss):
        raise TextgraphError(
            f"The {split} loss is not finite ({loss}) in epoch {epoch}. Lower the learning rate."
        )
