"""The one trainer: validation, early stopping, best weights, failure and stopping."""

import math
import time
from typing import Any

import numpy as np

from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import EpochEnded, Progress, Report, StageStarted
from textgraph_tui.models.base import Examples, Model, Stage, Step, Task
from textgraph_tui.runs.arrays import Arrays
from textgraph_tui.scores import cross_entropy


class Trainer:
    def __init__(self, model: Model[Any], validation: Examples | None, report: Report) -> None:
        self._model = model
        self._validation = validation
        self._report = report
        self._best: Arrays | None = None

    def fit(self, task: Task) -> bool:
        """Leave the model on its best weights, and say whether it ran to the end.

        An interruption before the first epoch ends leaves nothing to keep, and is passed on.
        """
        try:
            for stage in self._model.stages(task):
                self._run(stage)
                self._restore_best()
        except KeyboardInterrupt:
            if self._best is None:
                raise
            self._restore_best()
            return False
        return True

    def _restore_best(self) -> None:
        if self._best is not None:
            self._model.load_state(self._best)

    def _run(self, stage: Stage) -> None:
        self._report(StageStarted(stage.name, stage.max_epochs))
        best_rank, best_epoch = (math.inf, math.inf), 0
        lowest_loss, last_gain = math.inf, 0
        for epoch in range(1, stage.max_epochs + 1):
            started = time.monotonic()
            steps = self._steps(stage, epoch)
            loss, accuracy = self._validate(epoch)
            # With nothing to validate on, later is better.
            rank = (-(accuracy or 0) * stage.by_accuracy, -epoch if loss is None else loss)
            if rank < best_rank:
                best_rank, best_epoch, last_gain = rank, epoch, epoch
                self._best = self._model.state()
            if rank[1] < lowest_loss:
                lowest_loss, last_gain = rank[1], epoch
            sizes = [step.documents for step in steps]
            self._report(
                EpochEnded(
                    stage.name,
                    epoch,
                    best_epoch,
                    seconds=time.monotonic() - started,
                    train_loss=float(np.average([step.loss for step in steps], weights=sizes)),
                    train_accuracy=float(
                        np.average([step.accuracy for step in steps], weights=sizes)
                    ),
                    validation_loss=loss,
                    validation_accuracy=accuracy,
                )
            )
            if epoch - last_gain >= stage.patience:
                return

    def _steps(self, stage: Stage, epoch: int) -> list[Step]:
        steps = []
        for step in stage.epoch():
            _check_finite(step.loss, "training", epoch)
            steps.append(step)
            if step.fraction < 1:
                self._report(Progress(f"Epoch {epoch}", step.fraction))
        return steps

    def _validate(self, epoch: int) -> tuple[float, float] | tuple[None, None]:
        if self._validation is None:
            return None, None
        labels = self._validation.labels
        with np.errstate(invalid="ignore"):
            probabilities = self._model.probabilities(self._validation.batch)
        loss = cross_entropy(probabilities, labels)
        _check_finite(loss, "validation", epoch)
        return loss, float(np.mean(probabilities.argmax(axis=1) == labels))


def _check_finite(loss: float, split: str, epoch: int) -> None:
    if not math.isfinite(loss):
        raise TextgraphError(
            f"The {split} loss is not finite ({loss}) in epoch {epoch}. Lower the learning rate."
        )
