"""The answers given while labelling, as an append-only JSON Lines log beside the user's runs.

Each change is one line, flushed to disk before the call returns. A last line that a kill cut short
is ignored when read, and dropped by the next write.
"""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from textgraph_tui.config.options import Options
from textgraph_tui.config.settings import EncoderSettings, ProtocolSettings, ReadSettings
from textgraph_tui.config.supervision import SupervisionSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.errors import InputError, check_version
from textgraph_tui.labelling.estimate import Estimate
from textgraph_tui.runs import layout
from textgraph_tui.runs.folders import run_stem
from textgraph_tui.utils.display import counted, one_line, quoted
from textgraph_tui.utils.files import atomic_write
from textgraph_tui.utils.locks import locked
from textgraph_tui.utils.paths import home, user_path

_FORMAT_VERSION = 1
_DIGITS = 12  # of the hash of a path, in the name of its log
# The flags that are remembered, by their key in the log.
_SETTINGS: dict[str, type[Options]] = {
    "reading": ReadSettings,
    "encoder": EncoderSettings,
    "supervision": SupervisionSettings,
    "protocol": ProtocolSettings,
}

OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Answer:
    """One label for one or more documents. With no label, they were skipped.

    The texts are kept because row numbers change when a table is sorted or extended.
    """

    ids: list[str]
    texts: list[str]
    label: str | None
    origin: Origin = Origin.CHOSEN  # RANDOM speaks of the first text alone

    @classmethod
    def of(cls, documents: Sequence[Document], label: str | None, origin: Origin) -> Self:
        ids, texts = [each.id for each in documents], [each.plain_text for each in documents]
        return cls(ids, texts, label, origin)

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


@dataclass(frozen=True)
class Import:
    """The answers that one file gave."""

    file: str
    answers: list[Answer]

    def __str__(self) -> str:
        return f"{counted(len(self.answers), 'answer')} from {one_line(self.file)}"


Step = Answer | Rename | Import
_STEP_KEYS = {Answer: "answer", Rename: "rename", Import: "import"}


class AnswerLog:
    """The steps that have not been undone, and the accuracy estimates made along the way.

    Several processes may share a log: each write first reads what the others have added.

    Args:
        path: The log, which is created by the first write.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.estimates: list[Estimate] = []  # in order of their number of labels
        self._settings: dict[type[Options], Any] = {}
        # An undo refers to a step's number, so that deleting a damaged line changes no other.
        self._steps: list[tuple[int, Step]] = []
        self._last_number = 0
        self._lines = self._bytes = 0  # read so far
        self._lacks_newline = False
        if path.exists():
            self._read_new()

    @property
    def steps(self) -> list[Step]:
        return [step for _, step in self._steps]

    def answers(self) -> Iterator[Answer]:
        """Newest first, with their classes' present names."""
        renamed: dict[str | None, str] = {}
        for step in reversed(self.steps):
            if isinstance(step, Rename):
                renamed[step.old] = renamed.get(step.new, step.new)
                continue
            for answer in step.answers if isinstance(step, Import) else [step]:
                name = renamed.get(answer.label)
                yield replace(answer, label=name) if name else answer

    def settings(self, kind: type[OptionsT]) -> OptionsT:
        """The flags of this kind with which the last answer was given."""
        remembered: OptionsT = self._settings.get(kind) or kind()
        return remembered

    def remember(self, *groups: Options) -> None:
        keys = {kind: key for key, kind in _SETTINGS.items()}
        for group in groups:
            if group != self.settings(type(group)):
                changed = {option.name: value for option, value in group.changed()}
                self._append({keys[type(group)]: changed})

    def add(self, step: Step) -> None:
        self._append({_STEP_KEYS[type(step)]: asdict(step)}, is_step=True)

    def add_estimate(self, estimate: Estimate) -> None:
        self._append({"estimate": asdict(estimate)})

    def undo(self) -> Step | None:
        """Take back the last step that this object knows of, and return it."""
        if not self._steps:
            return None
        number, step = self._steps[-1]
        self._append({"undo": number})
        return step

    def _append(self, entry: dict[str, Any], *, is_step: bool = False) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with locked(self.path.parent):
            if not (self.path.exists() and self.path.stat().st_size):
                with atomic_write(self.path) as file:
                    file.write(_line({"answers_format_version": _FORMAT_VERSION}))
                self._steps, self._settings, self._lines, self._bytes = [], {}, 0, 0
                self._lacks_newline = False
            self._read_new()
            if is_step:
                entry = {"step": self._last_number + 1} | entry
            with self.path.open("ab") as file:
                file.truncate(self._bytes)
                file.write(b"\n" * self._lacks_newline + _line(entry))
                file.flush()
                os.fsync(file.fileno())
            self._read_new()

    def _read_new(self) -> None:
        remedy = "Repair or delete that line, or give another file with --answers."
        with layout.reading(self.path, remedy), self.path.open("rb") as file:
            file.seek(self._bytes)
            for line in file:
                entry, is_ended = _parsed(line), line.endswith(b"\n")
                # The first line is written atomically, so a file without one is somebody else's.
                if not self._lines:
                    self._check_header(entry)
                elif entry is None and not is_ended:
                    break
                elif line.strip():
                    self._apply(entry)
                self._lines += not self._lacks_newline
                self._bytes, self._lacks_newline = self._bytes + len(line), not is_ended

    def _check_header(self, entry: object) -> None:
        match entry:
            case {"answers_format_version": int(version)}:
                check_version(self.path, version, _FORMAT_VERSION)
            case _:
                raise InputError(f"{self.path} is not a file of answers. Give --answers another.")

    def _apply(self, entry: Any) -> None:
        match entry:
            case {"undo": int(number)}:
                for at in [at for at, each in enumerate(self._steps) if each[0] == number][-1:]:
                    del self._steps[at]
            case {"estimate": dict(fields)}:
                estimate = Estimate(**_with_tuples(fields))
                earlier = [each for each in self.estimates if each.labels < estimate.labels]
                self.estimates = [*earlier, estimate]
            case dict() if keys := entry.keys() & _SETTINGS.keys():
                for key in keys:
                    self._settings[_SETTINGS[key]] = _SETTINGS[key](**_with_tuples(entry[key]))
            case _ if step := _step(entry):
                given = entry.get("step")  # one that was added by hand has none
                number = given if isinstance(given, int) else self._lines
                self._steps.append((number, step))
                self._last_number = max(self._last_number, number)
            case _:
                raise ValueError(f"line {self._lines + 1} is not an answer")


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def _step(entry: object) -> Step | None:
    match entry:
        case {"answer": fields}:
            return _answer(fields)
        case {"rename": {"old": str(old), "new": str(new)}} if new:
            return Rename(old, new)
        case {"import": {"file": str(file), "answers": list(listed)}}:
            answers = list(filter(None, map(_answer, listed)))
            return Import(file, answers) if len(answers) == len(listed) else None
    return None


def _answer(fields: object) -> Answer | None:
    match fields:
        case {"ids": list(ids), "texts": list(texts), "label": str() | None as label}:
            if texts and all(isinstance(each, str) for each in texts):
                return Answer(ids, texts, label or None, Origin(fields.get("origin", 2)))
    return None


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
