"""The answers given while labelling, as an append-only JSON Lines log beside the user's runs.

Each change is one line, flushed to disk before the call returns. A line that a kill cut short has
no newline: it is ignored when read, and dropped by the next write.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.errors import check_version
from textgraph_tui.labelling.estimate import Estimate
from textgraph_tui.runs import layout
from textgraph_tui.runs.folders import run_stem
from textgraph_tui.utils.display import one_line, quoted
from textgraph_tui.utils.files import atomic_write
from textgraph_tui.utils.locks import locked
from textgraph_tui.utils.paths import home, user_path

_FORMAT_VERSION = 1
_DIGITS = 12  # of the hash of a path, in the name of its log


@dataclass(frozen=True)
class Answer:
    """One label for one or more documents. With no label, they were skipped.

    The texts are kept because row numbers change when a table is sorted or extended.
    """

    ids: list[str]
    texts: list[str]
    label: str | None

    def __str__(self) -> str:
        texts = quoted(one_line(self.texts[0], 40))
        if others := len(self.texts) - 1:
            texts += f" and {others:,} more"
        return f"skipped {texts}" if self.label is None else f"{one_line(self.label)} for {texts}"


@dataclass(frozen=True)
class Rename:
    """Gives every earlier answer of one class another name, which merges them if it is in use."""

    old: str
    new: str

    def __str__(self) -> str:
        return f"renamed {quoted(self.old)} to {quoted(self.new)}"


Step = Answer | Rename


class AnswerLog:
    """The steps that have not been undone, and the accuracy estimates made along the way.

    Several processes may share a log: each write first reads what the others have added.

    Args:
        path: The log, which is created by the first write.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.estimates: list[Estimate] = []  # in order of their number of labels
        self.reading = ReadSettings()  # how the corpus was last read
        self._steps: dict[int, Step] = {}  # by line number
        self._lines = self._bytes = 0  # read so far
        if path.exists():
            self._read_new()

    @property
    def steps(self) -> list[Step]:
        return list(self._steps.values())

    def answers(self) -> Iterator[Answer]:
        """Newest first, with their classes' present names."""
        renamed: dict[str | None, str] = {}
        for step in reversed(self._steps.values()):
            if isinstance(step, Rename):
                renamed[step.old] = renamed.get(step.new, step.new)
            elif step.label in renamed:
                yield Answer(step.ids, step.texts, renamed[step.label])
            else:
                yield step

    def add_answer(self, documents: Sequence[Document], label: str | None) -> None:
        ids, texts = [each.id for each in documents], [each.plain_text for each in documents]
        self._append({"answer": asdict(Answer(ids, texts, label))})

    def add_rename(self, old: str, new: str) -> None:
        self._append({"rename": asdict(Rename(old, new))})

    def add_estimate(self, estimate: Estimate) -> None:
        self._append({"estimate": asdict(estimate)})

    def remember_reading(self, reading: ReadSettings) -> None:
        if reading != self.reading:
            self._append({"reading": {option.name: value for option, value in reading.changed()}})

    def undo(self) -> Step | None:
        """Take back the last step that this object knows of, and return it."""
        if not self._steps:
            return None
        line, step = next(reversed(self._steps.items()))
        self._append({"undo": line})
        return step

    def _append(self, entry: dict[str, Any]) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with locked(self.path.parent):
            if not (self.path.exists() and self.path.stat().st_size):
                with atomic_write(self.path) as file:
                    file.write(_line({"answers_format_version": _FORMAT_VERSION}))
                self._steps, self._lines, self._bytes = {}, 0, 0
            self._read_new()
            with self.path.open("ab") as file:
                file.truncate(self._bytes)
                file.write(_line(entry))
                file.flush()
                os.fsync(file.fileno())
            self._read_new()

    def _read_new(self) -> None:
        remedy = "Repair it, or give another file with --answers."
        with layout.reading(self.path, remedy), self.path.open("rb") as file:
            file.seek(self._bytes)
            for line in file:
                # The first line is written atomically, so a file without one is somebody else's.
                if self._lines and not line.endswith(b"\n"):
                    break
                self._apply(line)
                self._lines, self._bytes = self._lines + 1, self._bytes + len(line)

    def _apply(self, line: bytes) -> None:
        try:
            entry = json.loads(line)
        except ValueError:
            entry = None
        match entry, self._lines:
            case {"answers_format_version": int(version)}, 0:
                check_version(self.path, version, _FORMAT_VERSION)
            case _, 0:
                raise ValueError("it is not a file of answers")
            case {"answer": {"ids": ids, "texts": [_, *_] as texts, "label": label}}, _:
                self._steps[self._lines] = Answer(ids, texts, label)
            case {"rename": {"old": str(old), "new": str(new)}}, _:
                self._steps[self._lines] = Rename(old, new)
            case {"undo": int(undone)}, _:
                self._steps.pop(undone, None)
            case {"estimate": dict(fields)}, _:
                estimate = Estimate(**_with_tuples(fields))
                earlier = [each for each in self.estimates if each.labels < estimate.labels]
                self.estimates = [*earlier, estimate]
            case {"reading": dict(fields)}, _:
                self.reading = ReadSettings(**_with_tuples(fields))
            case _:
                raise ValueError(f"line {self._lines + 1} is not an answer")


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(each) if isinstance(each, list) else each for key, each in fields.items()}


def _line(entry: dict[str, Any]) -> bytes:
    return json.dumps(entry, ensure_ascii=False).encode() + b"\n"


def default_log_path(data: str) -> Path:
    """Where the answers for DATA, a path or a known corpus's name, are kept."""
    identity = data.lower() if data.lower() in known_corpora() else str(user_path(data).resolve())
    digest = hashlib.sha256(os.fsencode(identity)).hexdigest()[:_DIGITS]
    return home() / "answers" / f"{run_stem(identity, digest)}.jsonl"


def logs_of_namesakes(data: str) -> list[Path]:
    """The logs of files that have DATA's name in other folders, such as DATA before it moved."""
    own = default_log_path(data)
    return sorted(set(own.parent.glob(own.stem[:-_DIGITS] + "?" * _DIGITS + own.suffix)) - {own})
