"""The user's corrections to a run's documents, kept in the run's folder and never in the data."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from textgraph_tui.errors import check_version
from textgraph_tui.labels.names import Label, from_json, shown
from textgraph_tui.runs import layout
from textgraph_tui.utils.files import check_output, write_json
from textgraph_tui.utils.locks import locked


@dataclass(frozen=True)
class Mark:
    """A new label, or an exclusion. With neither, it clears the document's earlier mark."""

    id: str
    label: Label | None = None
    excluded: bool = False

    def __str__(self) -> str:
        if self.excluded:
            return "excluded"
        return "unmarked" if self.label is None else f"→ {shown(self.label)}"


class Marks:
    def __init__(self, folder: Path) -> None:
        self._path = folder / layout.MARKS
        self.current: dict[str, Mark] = {}  # by document id
        self.can_undo = False
        self.reload()

    def reload(self) -> None:
        self._replay(self._history())

    def add(self, mark: Mark) -> None:
        with self._editing() as history:
            history.append(mark)

    def undo(self) -> Mark | None:
        """Take back the last mark, and return it."""
        with self._editing() as history:
            return history.pop() if history else None

    @contextmanager
    def _editing(self) -> Iterator[list[Mark]]:
        check_output(self._path)
        # Another window may be marking the same run, so the file is read again under a lock.
        with locked(self._path.parent):
            history = self._history()
            yield history
            stored = {
                "format_version": layout.FORMAT_VERSION,
                "history": list(map(asdict, history)),
            }
            write_json(self._path, stored)
        self._replay(history)

    def _history(self) -> list[Mark]:
        if not self._path.exists():
            return []
        with layout.reading(self._path, remedy="Mend it, or delete it to drop the marks."):
            stored = json.loads(self._path.read_bytes())
            check_version(self._path, stored["format_version"], layout.FORMAT_VERSION)
            return [
                Mark(**mark | {"label": from_json(mark["label"])}) for mark in stored["history"]
            ]

    def _replay(self, history: list[Mark]) -> None:
        self.can_undo = bool(history)
        latest = {mark.id: mark for mark in history}
        self.current = {key: mark for key, mark in latest.items() if mark != Mark(key)}
