"""The progress events that a job reports. The caller decides how to show them."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    task: str
    fraction: float | None = None  # None when the amount of work is unknown


@dataclass(frozen=True)
class Notice:
    """Something that the user should know, but that does not stop the job."""

    text: str


@dataclass(frozen=True)
class StageStarted:
    stage: str
    max_epochs: int


@dataclass(frozen=True)
class EpochEnded:
    stage: str
    epoch: int  # from 1 in each stage
    best_epoch: int
    seconds: float
    train_loss: float
    train_accuracy: float
    validation_loss: float | None  # None when there are no validation documents
    validation_accuracy: float | None


@dataclass(frozen=True)
class LearnerAdded:
    """A stacked model has cross-validated one more base learner."""

    learner: str
    step: int  # from 1
    steps: int
    accuracy_alone: float  # out of fold
    accuracy: float  # of the blend of all the learners so far, on the same documents


Event = Progress | Notice | StageStarted | EpochEnded | LearnerAdded

# A listener stops the job by raising KeyboardInterrupt, so every event is a chance to stop.
Listener = Callable[[Event], None]
OnProgress = Callable[[float], None]  # takes the fraction of a task that is done


def silent(event: Event) -> None:
    """The listener for a job that nobody watches."""


def warn_of_notices(event: Event) -> None:
    """The listener for a job that a program starts."""
    if isinstance(event, Notice):
        warnings.warn(event.text, stacklevel=2)
