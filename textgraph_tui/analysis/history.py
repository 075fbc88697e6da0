"""A run's training history, live or finished, rebuilt from its event log."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from textgraph_tui.events import EpochEnded, LearnerAdded, Notice, Progress, StageStarted
from textgraph_tui.runs.journal import Entry, JournalReader


@dataclass(frozen=True)
class Activity:
    task: str
    started: float  # seconds into the run


class History:
    """The epochs, warnings and current activity of a run."""

    def __init__(self) -> None:
        self.epochs: list[EpochEnded] = []  # of every stage, in order
        self.learners: list[LearnerAdded] = []  # of a stacked model
        self.steps: list[Activity] = []  # each task and stage, at its first mention
        self.notices: list[str] = []
        self.stage: StageStarted | None = None
        self.progress: Progress | None = None  # the current task, between epochs
        self.elapsed = 0.0
        self.memory = 0

    @classmethod
    def of(cls, folder: Path) -> "History":
        history = cls()
        for entry in JournalReader(folder).read_new():
            history.add(entry)
        return history

    def add(self, entry: Entry) -> None:
        self.elapsed, self.memory = entry.elapsed, entry.memory
        match entry.event:
            case Notice(text) if text not in self.notices:
                self.notices.append(text)
            case Progress():
                self.progress = entry.event
            case StageStarted():
                self.stage, self.progress = entry.event, None
            case LearnerAdded(step=step):
                self.learners[step - 1 :] = [entry.event]  # a resumed run starts again from 1
            case EpochEnded(stage, epoch):
                # A run that goes on from a checkpoint repeats the epochs after it.
                while (
                    self.epochs and (last := self.epochs[-1]).stage == stage and last.epoch >= epoch
                ):
                    self.epochs.pop()
                self.epochs.append(entry.event)
                self.progress = None
        if isinstance(entry.event, Progress | StageStarted):
            task = self.activity[0]
            if all(step.task != task for step in self.steps):
                self.steps.append(Activity(task, entry.elapsed))

    @property
    def activity(self) -> tuple[str, float | None]:
        """What a run that has not ended is doing, and how much of that is done."""
        if self.progress:
            return self.progress.task, self.progress.fraction
        if self.stage:
            return self.stage.stage.capitalize(), len(self.stage_epochs) / self.stage.max_epochs
        return "Preparing the corpus", None

    @property
    def has_curves(self) -> bool:
        """Whether some stage had several epochs."""
        return any(each.epoch > 1 for each in self.epochs)

    @property
    def stage_epochs(self) -> list[EpochEnded]:
        return [epoch for epoch in self.epochs if self.stage and epoch.stage == self.stage.stage]

    @property
    def stage_starts(self) -> dict[str, int]:
        """The index in `epochs` of each stage's first epoch."""
        return {each.stage: at for at, each in enumerate(self.epochs) if each.epoch == 1}

    @property
    def best(self) -> int | None:
        """The index in `epochs` of the epoch whose weights are kept."""
        if not self.epochs:
            return None
        return len(self.epochs) - 1 - (self.epochs[-1].epoch - self.epochs[-1].best_epoch)

    @property
    def most_seconds_left(self) -> float | None:
        """The time left in this stage, unless early stopping ends it sooner."""
        if not self.stage or not (done := self.stage_epochs):
            return None
        pace = statistics.median(epoch.seconds for epoch in done[-10:])
        return pace * (self.stage.max_epochs - len(done))
