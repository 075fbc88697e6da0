"""The user's corrections to a run's corpus, kept in the run's folder and never in the data."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from textgraph_tui.errors import InputError, check_version
from textgraph_tui.labels.names import Label, label_set, shown
from textgraph_tui.runs import layout
from textgraph_tui.utils.display import counted, listing, one_line, quoted
from textgraph_tui.utils.files import check_output, write_json
from textgraph_tui.utils.locks import locked


class Outcome(NamedTuple):
    """A new label, or an exclusion. With neither, it clears an earlier mark."""

    label: Label | None = None
    excluded: bool = False

    def __str__(self) -> str:
        if self.excluded:
            return "excluded"
        return "unmarked" if self.label is None else f"→ {shown(self.label)}"


CLEARED, EXCLUDED = Outcome(), Outcome(excluded=True)


@dataclass(frozen=True)
class Mark:
    """One document's outcome."""

    id: str
    label: Label | None = None
    excluded: bool = False

    def __str__(self) -> str:
        return str(Outcome(self.label, self.excluded))


@dataclass(frozen=True)
class BulkMark:
    """Marks that are made and undone together. They are grouped, since they may be 100,000."""

    ids: Mapping[Outcome, Sequence[str]]

    def __str__(self) -> str:
        count = sum(map(len, self.ids.values()))
        return f"{counted(count, 'document')} {listing(map(str, self.ids), 3)}"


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
        outcomes: Each marked document's latest outcome, by id, with later merges applied.
        renames: The present name of each class that was merged or renamed.
        ignored: The words and patterns to remove.
    """

    def __init__(self, folder: Path) -> None:
        self._path = folder / layout.MARKS
        self.history: list[Correction] = []
        self.outcomes: dict[str, Outcome] = {}
        self.renames: dict[str, str] = {}
        self.ignored: list[Ignore] = []
        self._read_from = b""
        self.reload()

    @property
    def current(self) -> dict[str, Mark]:
        """`outcomes` as marks, made afresh at each use."""
        return {key: Mark(key, *outcome) for key, outcome in self.outcomes.items()}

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
                if not isinstance(version := stored.get("format_version"), int):
                    raise ValueError('its "format_version" is not a number')
                check_version(self._path, version, layout.FORMAT_VERSION)
                self._replay(list(map(_from_stored, stored["history"])))
            self._read_from = content or b""

    def add(self, correction: Correction) -> None:
        with self._editing():
            self._save([*self.history, correction])
            self._apply(correction)

    def undo(self) -> Correction | None:
        """Remove the last correction, and return it."""
        with self._editing():
            if not self.history:
                return None
            *earlier, last = self.history
            self._save(earlier)
            self._replay(earlier)
            return last

    @contextmanager
    def _editing(self) -> Iterator[None]:
        if not self._path.parent.is_dir():
            raise InputError(f"The run {self._path.parent} has been moved or deleted.")
        check_output(self._path)
        # Another window may be marking the same run, so the file is read again under a lock.
        with locked(self._path.parent):
            self.reload()
            yield

    def _save(self, history: list[Correction]) -> None:
        stored = list(map(_to_stored, history))
        write_json(
            self._path, {"format_version": layout.FORMAT_VERSION, "history": stored}, indent=None
        )
        self._read_from = self._path.read_bytes()

    def _replay(self, history: list[Correction]) -> None:
        self.history, self.outcomes, self.renames, self.ignored = [], {}, {}, []
        for correction in history:
            self._apply(correction)

    def _apply(self, correction: Correction) -> None:
        self.history.append(correction)
        match correction:
            case Mark(identifier, label, excluded):
                self._set([identifier], Outcome(label, excluded))
            case BulkMark(groups):
                for outcome, ids in groups.items():
                    self._set(ids, outcome)
            case Merge(classes, into):
                merged = {each: _merged(each, correction) for each in set(self.outcomes.values())}
                self.outcomes = {key: merged[each] for key, each in self.outcomes.items()}
                earlier = {old: correction.apply(new) for old, new in self.renames.items()}
                renames = dict.fromkeys(classes, into) | earlier
                self.renames = {old: new for old, new in renames.items() if old != new}
            case Ignore() if correction not in self.ignored:
                self.ignored.append(correction)

    def _set(self, ids: Sequence[str], outcome: Outcome) -> None:
        if outcome != CLEARED:
            self.outcomes |= dict.fromkeys(ids, outcome)
            return
        for identifier in ids:
            self.outcomes.pop(identifier, None)


def _merged(outcome: Outcome, merge: Merge) -> Outcome:
    if outcome.label is None:
        return outcome
    if isinstance(outcome.label, str):
        return outcome._replace(label=merge.apply(outcome.label))
    return outcome._replace(label=label_set(map(merge.apply, outcome.label)))


def _to_stored(correction: Correction) -> dict[str, Any]:
    match correction:
        case Mark(identifier, label, excluded):
            return {"id": identifier, "label": label, "excluded": excluded}
        case BulkMark(groups):
            return {"marks": [{"ids": ids, **each._asdict()} for each, ids in groups.items()]}
        case Merge(classes, into):
            return {"merge": classes, "into": into}
        case Ignore(text, is_pattern):
            return {"ignore_pattern" if is_pattern else "ignore_word": text}


def _from_stored(entry: Any) -> Correction:
    match entry:
        case {"id": str(identifier)}:
            return Mark(identifier, *_stored_outcome(entry))
        case {"marks": list(groups)}:
            ids: dict[Outcome, list[str]] = {}
            for each in groups:
                own = _strings(each["ids"] if "ids" in each else [each["id"]])
                ids.setdefault(_stored_outcome(each), []).extend(own)
            return BulkMark(ids)
        case {"merge": classes, "into": str(into)}:
            return Merge(tuple(_strings(classes)), into)
        case {"ignore_word": str(word)}:
            return Ignore(word)
        case {"ignore_pattern": str(pattern)}:
            return Ignore(pattern, is_pattern=True)
    raise ValueError(f"{_excerpt(entry)} is not a mark, a merge or ignored text")


def _stored_outcome(entry: dict[str, Any]) -> Outcome:
    label, excluded = entry.get("label", ""), entry.get("excluded", False)
    if label == "":
        raise ValueError(f'{_excerpt(entry)} needs a "label", which may be null')
    if not isinstance(excluded, bool):
        raise ValueError(f'"excluded" is {_excerpt(excluded)}, not true or false')
    if label is None or isinstance(label, str):
        return Outcome(label, excluded)
    return Outcome(label_set(_strings(label)), excluded)


def _strings(stored: Any) -> list[str]:
    if not (isinstance(stored, list) and set(map(type, stored)) <= {str}):
        raise ValueError(f"{_excerpt(stored)} should be text in quotes, or a list of such")
    return stored


def _excerpt(stored: Any) -> str:
    return one_line(json.dumps(stored, ensure_ascii=False), 80)
