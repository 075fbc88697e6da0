"""run.json: a run's settings, status and scores."""

import json
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

import msgspec

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.text_pipeline import TextPipeline
from textgraph_tui.errors import check_version
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.journal import is_being_written
from textgraph_tui.training.scores import CROSS_VALIDATION, Score
from textgraph_tui.utils.display import counted, quoted
from textgraph_tui.utils.files import json_bytes, write_bytes


class Status(StrEnum):
    RUNNING = "running"
    FINISHED = "finished"
    STOPPED = "stopped"
    FAILED = "failed"


@dataclass(frozen=True)
class RunRecord:
    """A run's settings, status and scores, as run.json holds them."""

    request: TrainRequest
    corpus: str
    checksum: str
    device: str
    created: str
    versions: dict[str, str]
    status: Status = Status.RUNNING
    cause: str | None = None  # of a failure
    has_model: bool = False  # a stopped run has one if an epoch ended first
    seconds: float | None = None
    peak_memory: int | None = None  # of the whole process, in bytes
    vectors: str | None = None  # where the word vectors came from, for a model that has some
    validation: Score | None = None
    test: Score | None = None
    no_score: str | None = None  # why the headline is missing, and how to get one
    learnt_test: bool = False  # after scoring, the model was fitted on a drawn test split too
    # By split, the score of each part alone, for a model that mixes several.
    parts: dict[str, dict[str, Score]] = field(default_factory=dict)
    added_words: int | None = None  # for a model that rewrites its training texts
    findings: list[str] = field(default_factory=list)  # what the model chose for itself
    strategy: str | None = None  # by which the default model learnt from the labels
    multi_label: bool = False
    numbered_labels: dict[str, str] = field(default_factory=dict)  # as --classes named them
    encoder_revision: str | None = None  # its commit on the hub
    encoder_pooling: str | None = None
    encoder_prefix: str | None = None
    file_checksums: dict[str, str] = field(default_factory=dict)  # of weights and predictions
    warnings: list[str] = field(default_factory=list)  # about the data and flags, as from `check`
    columns: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of the text and the label

    @property
    def pipeline(self) -> TextPipeline:
        return TextPipeline.of(self.request, self.columns)

    @property
    def measure(self) -> str:
        """The name of a score's headline."""
        if score := self.test or self.validation:
            return score.measure
        return "micro-F1" if self.multi_label else "accuracy"

    @property
    def scores(self) -> dict[str, Score]:
        """The scores by split, for those that were scored."""
        both = {"validation": self.validation, "test": self.test}
        return {split: score for split, score in both.items() if score}

    @property
    def shown_scores(self) -> dict[str, Score]:
        """`scores`, less a validation split that is too small to stand beside cross-validation."""
        if self.test and self.test.protocol == CROSS_VALIDATION:
            return {"test": self.test}
        return self.scores

    @property
    def score_warnings(self) -> list[str]:
        """Reasons to doubt the test score, or with none, the validation score."""
        if self.no_score:
            return [self.no_score]
        split = "test" if self.test else "validation"
        return list(self.scores[split].warnings(split)) if self.scores else []

    @property
    def score_notes(self) -> list[str]:
        """Notes on how else the headline score could have been measured."""
        split = "test" if self.test else "validation"
        return list(self.scores[split].notes(split)) if self.scores else []

    @property
    def remarks(self) -> list[str]:
        """What there is to say of this run's model, beyond its scores."""
        remarks = [f"Word vectors: {self.vectors}."] if self.vectors else []
        if encoder := self.request.encoder.encoder:
            details = [
                self.encoder_revision and f"revision {self.encoder_revision}",
                self.encoder_pooling and f"{self.encoder_pooling} pooling",
                self.encoder_prefix and f"prefix {quoted(self.encoder_prefix)}",
            ]
            remarks.append(f"Encoder: {', '.join(filter(None, [encoder, *details]))}.")
        if self.added_words is not None:
            remarks.append(
                f"Synonym replacement added {counted(self.added_words, 'word')} to the vocabulary."
            )
        if self.learnt_test:
            remarks.append("After scoring, the model was fitted once more, on every label.")
        return remarks + self.findings

    def to_json(self) -> bytes:
        return json_bytes({"format_version": layout.FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, content: bytes, origin: Path | str) -> Self:
        """Parse run.json, of any format version. `origin` names the file in messages."""
        stored = json.loads(content)
        version = stored.pop("format_version")
        check_version(origin, version, layout.FORMAT_VERSION)
        stored = migrations.record(stored, version)
        record = msgspec.convert(stored, cls)
        # Which class the settings are of depends on the model.
        settings = msgspec.convert(stored["request"]["settings"], record.request.spec.settings)
        return replace(record, request=replace(record.request, settings=settings))

    def save(self, folder: Path) -> None:
        write_bytes(folder / layout.RECORD, self.to_json())

    @classmethod
    def load(cls, folder: Path) -> Self:
        # Asked first: a writer saves its last status before it releases the journal's lock.
        alive = is_being_written(folder)
        with layout.reading(folder / layout.RECORD) as path:
            record = cls.from_json(path.read_bytes(), path)
        if record.status is Status.RUNNING and not alive and not is_being_written(folder):
            cause = "The training process was killed, by a signal or for lack of memory."
            return replace(record, status=Status.FAILED, cause=cause)
        return record

    def summary(self, folder: Path) -> dict[str, Any]:
        """The run as `train --json` and `runs --json` print it."""
        stored = asdict(self) | {split: score.to_json() for split, score in self.scores.items()}
        stored["warnings"] = self.warnings + self.score_warnings
        shown = (
            "corpus",
            "status",
            "cause",
            "created",
            "device",
            "seconds",
            "peak_memory",
            "vectors",
            "validation",
            "test",
            "no_score",
            "learnt_test",
            "parts",
            "added_words",
            "findings",
            "strategy",
            "multi_label",
            "encoder_revision",
            "encoder_pooling",
            "encoder_prefix",
            "warnings",
        )
        names = {"model": self.request.model, "encoder": self.request.encoder.encoder}
        return {"run": str(folder)} | names | {key: stored[key] for key in shown}
