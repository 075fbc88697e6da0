"""Requests to open a screen. The app answers them, so that screens need not import each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from textual.message import Message

from textgraph_tui.analysis.query import Query
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.tui.subject import Subject
from textgraph_tui.tui.workspace import Workspace

if TYPE_CHECKING:
    from textgraph_tui.labelling.session import LabellingSession
    from textgraph_tui.tui.widgets.document_table import DocumentTable


@dataclass
class SetUp(Message):
    request: TrainRequest


@dataclass
class Label(Message):
    """The labelling screen, for a corpus or for a session that is already open."""

    source: "TrainRequest | LabellingSession"


@dataclass
class Train(Message):
    request: TrainRequest


@dataclass
class Resume(Message):
    folder: Path


@dataclass
class OpenRun(Message):
    """Its analyses, or its curves if it has no model."""

    folder: Path


@dataclass
class ListRuns(Message):
    """Those in one folder, such as a sweep's."""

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
    """On the corrected corpus. The comparison opens when the training ends."""

    workspace: Workspace


@dataclass
class ListDocuments(Message):
    workspace: Workspace
    query: Query
    title: str = "Documents"
    within: Sequence[int] | None = None  # only these positions, in this order
    subject: Subject | None = None  # the classes or the pattern that the list is evidence for


@dataclass
class OpenClass(Message):
    workspace: Workspace
    label: str


@dataclass
class OpenDocument(Message):
    workspace: Workspace
    position: int
    origin: "DocumentTable | None" = None  # the list that next and previous step through


@dataclass
class OpenWord(Message):
    workspace: Workspace
    word: str


@dataclass
class TryText(Message):
    workspace: Workspace
    text: str


@dataclass
class Deploy(Message):
    workspace: Workspace
