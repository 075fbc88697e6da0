"""The user's corrections to a run's corpus, kept in the run's folder and never in the data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from textgraph_tui.classification.labels import Label, shown, with_names_mapped
from textgraph_tui.corpus.origins import LabelOrigin, Origin
from textgraph_tui.errors import InputError
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.edits import (
    Edit,
    EditLog,
    Exclude,
    Ignore,
    OriginName,
    Relabel,
    Rename,
    Step,
)
from textgraph_tui.utils.files import check_writable


class Outcome(NamedTuple):
    """A new label, or an exclusion. With neither, it clears an earlier mark."""

    label: Label | None = None
    excluded: bool = False

    def __str__(self) -> str:
        if self.excluded:
            return "excluded"
        return "unmarked" if self.label is None else f"→ {shown(self.label)}"

    def edit(self, ids: Sequence[str], origin: OriginName) -> Relabel | Exclude:
        """The edit that gives documents this outcome."""
        if self.excluded:
            return Exclude(list(ids), origin)
        return Relabel(list(ids), self.label, origin)


CLEARED, EXCLUDED = Outcome(), Outcome(excluded=True)


@dataclass(frozen=True)
class Mark:
    """One document's outcome."""

    id: str
    label: Label | None = None
    excluded: bool = False


class Marks(EditLog):
    """A run's log of edits, by id, and the state that it leads to.

    Attributes:
        outcomes: Each marked document's latest outcome, by id, with later merges applied.
        origins: The origin of each of `outcomes`: chosen, a group or a model.
        renames: The present name of each class that was merged or renamed.
        ignored: The words and patterns to remove.
    """

    kind = "marks"
    remedy = "Mend it, or delete it to drop the marks."

    def __init__(self, folder: Path) -> None:
        self._older = folder / migrations.MARKS_1
        self._clear()
        super().__init__(folder / layout.MARKS)

    @property
    def current(self) -> dict[str, Mark]:
        """`outcomes` as marks, made afresh at each use."""
        return {key: Mark(key, *outcome) for key, outcome in self.outcomes.items()}

    def renamed(self, label: Label) -> Label:
        """One of the run's own labels, after the merges."""
        return with_names_mapped(label, lambda name: self.renames.get(name, name))

    def label_of(self, identifier: str, given: Label | None) -> Label | None:
        """A document's label in the corrected corpus, from the one that it has in the run."""
        if (label := self.outcomes.get(identifier, CLEARED).label) is not None:
            return label
        return None if given is None else self.renamed(given)

    def reload(self) -> None:
        super().reload()
        if self.steps[: len(self._applied)] != self._applied:
            self._clear()
        for step in self.steps[len(self._applied) :]:
            self._applied.append(step)
            for edit in step.edits:
                self._apply_edit(edit)

    def _content(self) -> bytes:
        if self.path.exists() or not self._older.exists():
            return super()._content()
        with layout.reading(self._older, self.remedy):
            return migrations.marks(self._older)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        if not self.path.parent.is_dir():
            raise InputError(f"The run {self.path.parent} has been moved or deleted.")
        check_writable(self.path)
        with super()._editing():
            yield
            if self.path.exists():  # it has taken over any older file's steps
                self._older.unlink(missing_ok=True)

    def _clear(self) -> None:
        self._applied: list[Step] = []
        self.outcomes: dict[str, Outcome] = {}
        self.origins: dict[str, LabelOrigin] = {}
        self.renames: dict[str, str] = {}
        self.ignored: list[Ignore] = []

    def _apply_edit(self, edit: Edit) -> None:
        match edit:
            case Relabel(ids, None):
                for identifier in ids:
                    self.outcomes.pop(identifier, None)
                    self.origins.pop(identifier, None)
            case Relabel(ids, label, origin):
                self._set(ids, Outcome(label), origin)
            case Exclude(ids, origin):
                self._set(ids, EXCLUDED, origin)
            case Rename(classes, into):
                merged = {each: _merged(each, edit) for each in set(self.outcomes.values())}
                self.outcomes = {key: merged[each] for key, each in self.outcomes.items()}
                earlier = {old: edit.apply(new) for old, new in self.renames.items()}
                renames = dict.fromkeys(classes, into) | earlier
                self.renames = {old: new for old, new in renames.items() if old != new}
            case Ignore() if edit not in self.ignored:
                self.ignored.append(edit)

    def _set(self, ids: list[str], outcome: Outcome, name: OriginName) -> None:
        origin = LabelOrigin(Origin[name.upper()], ids[0] if name == "group" else "")
        self.outcomes |= dict.fromkeys(ids, outcome)
        self.origins |= dict.fromkeys(ids, origin)


def _merged(outcome: Outcome, rename: Rename) -> Outcome:
    if outcome.label is None:
        return outcome
    return outcome._replace(label=with_names_mapped(outcome.label, rename.apply))
