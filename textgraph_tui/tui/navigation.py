"""Requests to open a screen. The app answers them, so that screens need not import each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from textual.message import Message

from textgraph_tui.analysis.query import Query
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.tui.subject import Subject
from textgraph_tui.tui.workspace import Workspace

if TYPE_CHECKING:
    from textgraph_tui.labelling.session import LabellingSession


class DocumentCursor(Protocol):
    """A list of documents' positions, with a cursor."""

    @property
    def items(self) -> Sequence[int]: ...
    @property
    def cursor(self) -> int: ...
    def action_move(self, rows: int, /) -> None: ...


@dataclass
class SetUp(Message):
    request: TrainRequest


@dataclass
class Label(Message):
    """Open the labelling screen, for a corpus or for a session that is already open."""

    source: "TrainRequest | LabellingSession"


@dataclass
class Train(Message):
    request: TrainRequest


@dataclass
class Resume(Message):
    folder: Path


@dataclass
class ShowRun(Message):
    """Open a run's analyses, or its curves if it has no model."""

    folder: Path


@dataclass
class ListRuns(Message):
    """List the runs in one folder, such as a sweep's."""

    folder: Path


@dataclass
class Watch(Message):
    folders: list[Path]


@dataclass
class Compare(Message):
    first: Path
    second: Path


@dataclass
class Retrain(Message):
    """Train on the corrected corpus, and then open the comparison."""

    workspace: Workspace


@dataclass
class ListDocuments(Message):
    workspace: Workspace
    query: Query
    title: str = "Documents"
    within: Sequence[int] | None = None  # only these positions, in this order
    subject: Subject | None = None  # the classes or the pattern that the list is evidence for


@dataclass
class ShowClass(Message):
    workspace: Workspace
    label: str


@dataclass
class ShowDocument(Message):
    workspace: Workspace
    position: int
    origin: DocumentCursor | None = None  # the list that next and previous step through


@dataclass
class ShowWord(Message):
    workspace: Workspace
    word: str


@dataclass
class TryText(Message):
    workspace: Workspace
    text: str


@dataclass
class Deploy(Message):
    workspace: Workspace
