"""The training loop: validation, early stopping, the best weights, checkpoints and resuming."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from textgraph_tui.corpus.batches import Examples
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import EpochEnded, Listener, Progress, StageStarted
from textgraph_tui.models.base import Model
from textgraph_tui.models.capabilities import KeepsPartialFit
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, array_of_text, prefixed, text_of_array, under

_STOP = "last-stop"


class CheckpointStore(Protocol):
    """Named sets of arrays that outlive the process."""

    @property
    def is_due(self) -> bool: ...

    def has(self, name: str) -> bool: ...

    def save(self, name: str, arrays: Arrays) -> None: ...

    def load(self, name: str) -> Arrays: ...


@dataclass
class _EarlyStopping:
    """A stage's best epoch so far, and how long ago it last improved."""

    epoch: int = 0
    best_epoch: int = 0
    best_accuracy: float = -math.inf
    best_loss: float = math.inf
    lowest_loss: float = math.inf
    last_improvement: int = 0

    def update(self, loss: float, accuracy: float) -> None:
        self.epoch += 1
        if (accuracy, -loss) > (self.best_accuracy, -self.best_loss):
            self.best_accuracy, self.best_loss = accuracy, loss
            self.best_epoch = self.last_improvement = self.epoch
        if loss < self.lowest_loss:
            self.lowest_loss, self.last_improvement = loss, self.epoch

    def should_stop(self, stage: Stage) -> bool:
        return self.epoch >= min(stage.max_epochs, self.last_improvement + stage.patience)


class Trainer:
    def __init__(
        self,
        model: Model[Any],
        validation: Examples | None,
        report: Listener,
        checkpoints: CheckpointStore | None = None,
    ) -> None:
        self._model = model
        self._validation = validation
        self._report = report
        self._checkpoints = checkpoints
        self._best: Callable[[], Arrays] | None = None
        self._stages_begun = 0
        self._stopping = _EarlyStopping()

    def fit(self, task: Task) -> bool:
        """Leave the model on its best weights, and say whether it ran to the end.

        An interruption that leaves nothing to keep, as in most first epochs, is passed on. So is
        one that comes sooner than the run's last, whose weights are the better.
        """
        try:
            for stage in self._model.stages(task):
                self._run(stage)
                self._restore_best()
        except KeyboardInterrupt:
            model = self._model
            if (
                self._best is None
                and isinstance(model, KeepsPartialFit)
                and model.keep_partial_fit()
            ):
                self._best = self._model.snapshot()
            if self._best is None or not self._record_stop():
                raise
            self._restore_best()
            return False
        return True

    def _record_stop(self) -> bool:
        """Returns False if an earlier interruption of this run came later in training."""
        if not self._checkpoints:
            return True
        here = [self._stages_begun, self._stopping.epoch]
        if self._checkpoints.has(_STOP) and here < self._checkpoints.load(_STOP)[_STOP].tolist():
            return False
        self._checkpoints.save(_STOP, {_STOP: np.array(here)})
        return True

    def _restore_best(self) -> None:
        if self._best is not None:
            self._model.load_state_dict(self._best())

    def _run(self, stage: Stage) -> None:
        name = f"stage-{self._stages_begun + 1}"
        self._stopping = stopping = self._load_checkpoint(name, stage)
        self._stages_begun += 1
        if not stopping.should_stop(stage):
            self._report(StageStarted(stage.name, stage.max_epochs))
        while not stopping.should_stop(stage):
            started, epoch = time.monotonic(), stopping.epoch + 1
            training = stage.epoch(partial(self._progress, epoch))
            _check_finite(training.loss, "training", epoch)
            loss, accuracy = self._validate(epoch)
            # With nothing to validate on, later is better.
            stopping.update(-epoch if loss is None else loss, (accuracy or 0) * stage.by_accuracy)
            if stopping.best_epoch == epoch:
                self._best = self._model.snapshot()
            ended = EpochEnded(
                stage.name,
                epoch,
                stopping.best_epoch,
                seconds=time.monotonic() - started,
                train_loss=training.loss,
                train_accuracy=training.accuracy,
                validation_loss=loss,
                validation_accuracy=accuracy,
            )
            try:
                self._report(ended)  # first, so that the curves lack no epoch of a checkpoint
            finally:
                self._save_checkpoint(name, stage, stopping)

    def _save_checkpoint(self, name: str, stage: Stage, stopping: _EarlyStopping) -> None:
        is_edge = stopping.epoch == 1 or stopping.should_stop(stage)
        if not self._checkpoints or not (is_edge or self._checkpoints.is_due):
            return
        arrays = prefixed("best", self._best() if self._best else {})
        for number, stateful in enumerate(stage.stateful):
            arrays |= prefixed(f"stateful.{number}", stateful.state_dict())
        arrays["early_stopping"] = array_of_text(json.dumps(asdict(stopping)))
        self._checkpoints.save(name, arrays)

    def _load_checkpoint(self, name: str, stage: Stage) -> _EarlyStopping:
        if not self._checkpoints or not self._checkpoints.has(name):
            return _EarlyStopping()
        arrays = self._checkpoints.load(name)
        for number, stateful in enumerate(stage.stateful):
            stateful.load_state_dict(under(f"stateful.{number}", arrays))
        self._best = under("best", arrays).copy
        return _EarlyStopping(**json.loads(text_of_array(arrays["early_stopping"])))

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
