"""The user's corrections to a run's corpus, kept in the run's folder and never in the data."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from textgraph_tui.errors import InputError, check_version
from textgraph_tui.labels.names import Label, from_json, label_set, shown
from textgraph_tui.runs import layout
from textgraph_tui.utils.display import counted, listing, quoted
from textgraph_tui.utils.files import check_output, write_json
from textgraph_tui.utils.locks import locked


@dataclass(frozen=True)
class Mark:
    """A document's new label, or its exclusion. With neither, it clears an earlier mark."""

    id: str
    label: Label | None = None
    excluded: bool = False

    def __str__(self) -> str:
        if self.excluded:
            return "excluded"
        return "unmarked" if self.label is None else f"→ {shown(self.label)}"


@dataclass(frozen=True)
class BulkMark:
    """Marks that were made together, and are undone together."""

    marks: tuple[Mark, ...]

    def __str__(self) -> str:
        outcomes = dict.fromkeys(map(str, self.marks))
        return f"{counted(len(self.marks), 'document')} {listing(outcomes, 3)}"


@dataclass(frozen=True)
class Merge:
    """Classes that take one name. With a single class and a new name, it is a renaming."""

    classes: tuple[str, ...]
    into: str

    def __str__(self) -> str:
        return f"{listing(self.classes)} → {self.into}"

    def apply(self, name: str) -> str:
        return self.into if name in self.classes else name


@dataclass(frozen=True)
class Ignore:
    """A token, or a regular expression's matches, to remove from every text."""

    text: str
    is_pattern: bool = False

    def __str__(self) -> str:
        return f"ignore the {'pattern' if self.is_pattern else 'word'} {quoted(self.text)}"


Correction = Mark | BulkMark | Merge | Ignore


def summary_of(correction: Correction) -> str:
    return f"{correction.id} {correction}" if isinstance(correction, Mark) else str(correction)


class Marks:
    """A run's history of corrections, and the state that it leads to.

    Attributes:
        history: Every correction, oldest first.
        current: Each marked document's latest mark, by id, with later merges applied.
        renames: The present name of each class that was merged or renamed.
        ignored: The words and patterns to remove.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / layout.MARKS
        self.history: list[Correction] = []
        self.current: dict[str, Mark] = {}
        self.renames: dict[str, str] = {}
        self.ignored: list[Ignore] = []
        self._read_from = b""
        self.reload()

    @property
    def can_undo(self) -> bool:
        return bool(self.history)

    def renamed(self, label: Label) -> Label:
        """One of the run's own labels, after the merges."""
        if isinstance(label, str):
            return self.renames.get(label, label)
        return label_set(self.renames.get(name, name) for name in label)

    def reload(self) -> None:
        with layout.reading(self._path, remedy="Mend it, or delete it to drop the marks."):
            content = self._path.read_bytes() if self._path.exists() else None
            if content is None:
                self._replay([])
            elif content != self._read_from or not self.history:
                stored = json.loads(content)
                check_version(self._path, stored["format_version"], layout.FORMAT_VERSION)
                self._replay(list(map(_from_stored, stored["history"])))
            self._read_from = content or b""

    def add(self, correction: Correction) -> None:
        with self._editing() as history:
            history.append(correction)

    def undo(self) -> Correction | None:
        """Remove the last correction, and return it."""
        with self._editing() as history:
            return history.pop() if history else None

    @contextmanager
    def _editing(self) -> Iterator[list[Correction]]:
        if not self._path.parent.is_dir():
            raise InputError(f"The run {self._path.parent} has been moved or deleted.")
        check_output(self._path)
        # Another window may be marking the same run, so the file is read again under a lock.
        with locked(self._path.parent):
            self.reload()
            history = list(self.history)
            yield history
            stored = {
                "format_version": layout.FORMAT_VERSION,
                "history": list(map(_to_stored, history)),
            }
            write_json(self._path, stored, indent=None)
            self._read_from = self._path.read_bytes()
        self._replay(history)

    def _replay(self, history: list[Correction]) -> None:
        latest: dict[str, Mark] = {}
        renames: dict[str, str] = {}
        for correction in history:
            match correction:
                case Mark():
                    latest[correction.id] = correction
                case BulkMark(marks):
                    latest.update((mark.id, mark) for mark in marks)
                case Merge(classes, into):
                    latest = {key: _merged(mark, correction) for key, mark in latest.items()}
                    earlier = {old: correction.apply(new) for old, new in renames.items()}
                    renames = dict.fromkeys(classes, into) | earlier
        self.history = history
        self.current = {
            key: mark for key, mark in latest.items() if mark.excluded or mark.label is not None
        }
        self.renames = {old: new for old, new in renames.items() if old != new}
        self.ignored = list(dict.fromkeys(each for each in history if isinstance(each, Ignore)))


def _merged(mark: Mark, merge: Merge) -> Mark:
    if mark.label is None:
        return mark
    if isinstance(mark.label, str):
        return replace(mark, label=merge.apply(mark.label))
    return replace(mark, label=label_set(map(merge.apply, mark.label)))


def _to_stored(correction: Correction) -> dict[str, Any]:
    match correction:
        case Mark(identifier, label, excluded):
            return {"id": identifier, "label": label, "excluded": excluded}
        case BulkMark(marks):
            return {"marks": list(map(_to_stored, marks))}
        case Merge(classes, into):
            return {"merge": classes, "into": into}
        case Ignore(text, is_pattern):
            return {"ignore_pattern" if is_pattern else "ignore_word": text}


def _from_stored(entry: dict[str, Any]) -> Correction:
    match entry:
        case {"marks": list(marks)}:
            return BulkMark(tuple(map(_stored_mark, marks)))
        case {"merge": list(classes), "into": str(into)}:
            return Merge(tuple(map(str, classes)), into)
        case {"ignore_word": str(word)}:
            return Ignore(word)
        case {"ignore_pattern": str(pattern)}:
            return Ignore(pattern, is_pattern=True)
    return _stored_mark(entry)


def _stored_mark(entry: dict[str, Any]) -> Mark:
    return Mark(entry["id"], from_json(entry["label"]), entry.get("excluded", False))
