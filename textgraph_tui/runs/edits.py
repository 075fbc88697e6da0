"""A user's edits to a corpus, and the log that holds a run's marks or a table's answers.

A key names a document: its id in a run, and its text in a table, whose rows may move.

The log is JSON Lines, and is only appended to. Each change is one line, flushed to disk before the
call returns. A last line that a kill cut short is ignored when read, and dropped by the next write.
"""

import codecs
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from textgraph_tui.classification.labels import shown
from textgraph_tui.errors import InputError, check_version
from textgraph_tui.runs import layout
from textgraph_tui.utils.display import counted, listing, one_line, quoted
from textgraph_tui.utils.files import prepare_to_extend, write_bytes
from textgraph_tui.utils.locks import locked

# As in `corpus.origins`. "random" speaks of the first key: any others were picked to go with it.
OriginName = Literal["random", "chosen", "group", "model"]
Keys = Annotated[list[str], Meta(min_length=1)]
Name = Annotated[str, Meta(min_length=1)]

FORMAT_VERSION = 2


class _Edit(Struct, frozen=True, tag_field="edit", forbid_unknown_fields=True):
    pass


class Relabel(_Edit, frozen=True, tag="label"):
    """Gives documents a label. None takes back a run's earlier marks."""

    keys: Keys
    label: Name | tuple[str, ...] | None
    origin: OriginName = "chosen"

    def __str__(self) -> str:
        return "unmarked" if self.label is None else f"→ {shown(self.label)}"


class Exclude(_Edit, frozen=True, tag="exclude"):
    """Leaves documents out: of a run's corrected corpus, or of the texts to label.

    Attributes:
        hunt: A class or a search. If it is given, they are left out of the hunt for that alone.
    """

    keys: Keys
    origin: OriginName = "chosen"
    hunt: Name | UnsetType = UNSET

    def __str__(self) -> str:
        return "excluded"


class Rename(_Edit, frozen=True, tag="rename"):
    """Gives classes one name, in the edits so far too. A name that is in use merges them."""

    classes: tuple[str, ...]
    into: Name

    def __str__(self) -> str:
        return f"{listing(self.classes)} → {self.into}"

    def apply(self, name: str) -> str:
        return self.into if name in self.classes else name


class Ignore(_Edit, frozen=True, tag="ignore"):
    """A token, or a regular expression's matches, to remove from every text."""

    text: str
    is_pattern: bool = False

    def __str__(self) -> str:
        return f"ignore the {'pattern' if self.is_pattern else 'word'} {quoted(self.text)}"


Edit = Relabel | Exclude | Rename | Ignore


class Step(Struct, frozen=True, tag_field="record", tag="step", omit_defaults=True):
    """Edits that are made and undone together.

    Attributes:
        number: What an undo refers to, so that deleting a damaged line changes no other.
        file: The table or the language model that the edits came from, if any. Such a step may
            go on in later lines, which repeat its number.
    """

    edits: Annotated[list[Edit], Meta(min_length=1)]
    number: int = 0
    file: str = ""

    def __str__(self) -> str:
        keyed = [each for each in self.edits if isinstance(each, Relabel | Exclude)]
        if self.file:
            count = sum(len(each.keys) for each in keyed if isinstance(each, Relabel))
            return f"{counted(count, 'answer')} from {one_line(self.file)}"
        done = listing(dict.fromkeys(map(str, self.edits)), 3) if keyed[1:] else str(self.edits[0])
        if not keyed:
            return done
        count = sum(len(each.keys) for each in keyed)
        subject = counted(count, "document") if count > 1 else one_line(keyed[0].keys[0], 40)
        return f"{subject} {done}"


class Undo(msgspec.Struct, tag_field="record", tag="undo"):
    """Takes back the step that has this number."""

    number: int


class Note(msgspec.Struct, tag_field="record", tag="note"):
    """Something to remember that no undo takes back, such as the flags of a session."""

    name: str
    value: dict[str, Any]


Record = Step | Undo | Note
_DECODER = msgspec.json.Decoder(Record)


class EditLog:
    """A log of edits on disk, and those of its steps that have not been undone.

    Several processes may share a log, and a person may edit it: each write first reads it again.

    Args:
        path: The log, which is created by the first write.

    Attributes:
        steps: Oldest first.
    """

    kind: ClassVar[str]  # "marks" or "answers", which the first line says
    remedy: ClassVar[str]
    _read: bytes  # the whole records so far

    def __init__(self, path: Path) -> None:
        self.path = path
        self._forget()
        self.reload()

    def add(self, *edits: Edit, file: str = "") -> None:
        """Record the edits as one step."""
        with self._editing():
            self._append([Step(list(edits), self._last_number + 1, file)])

    def undo(self) -> Step | None:
        """Take back the last step that this object knows of, and return it.

        So nobody undoes what another window has done since, unseen.
        """
        if not (known := list(self.steps)):
            return None
        with self._editing():
            step = next((each for each in reversed(known) if each in self.steps), None)
            if step is not None:
                self._append([Undo(step.number)])
            return step

    def reload(self) -> None:
        """Read what has changed in the file."""
        content = self._content()
        if not content.startswith(self._read):
            self._forget()
        start = len(self._read)
        try:
            with layout.reading(self.path, self.remedy):
                self._read = content[: start + self._replay(content, start)]
        except InputError:
            self._forget()
            raise

    def _content(self) -> bytes:
        """The log in today's format."""
        with layout.reading(self.path, self.remedy):
            content = self.path.read_bytes() if self.path.exists() else b""
        return content.removeprefix(codecs.BOM_UTF8)

    def _forget(self) -> None:
        self.steps: list[Step] = []
        self._read = b""
        self._last_number = 0

    def _replay(self, content: bytes, start: int) -> int:
        """Apply the lines from `start` on, and return the length of those that are whole."""
        end = start
        for line in content[start:].splitlines(keepends=True):
            # The first line is written atomically, so a file without one is somebody else's.
            if not end:
                self._check_header(line)
            elif end + len(line) == len(content) and _is_cut_short(line):
                break
            elif line.strip():
                try:
                    self._apply(_DECODER.decode(line))
                except (msgspec.DecodeError, ValueError, TypeError) as error:
                    number = content.count(b"\n", 0, end) + 1
                    raise ValueError(f"line {number} is not an edit: {error}") from error
            end += len(line)
        return end - start

    def _check_header(self, line: bytes) -> None:
        try:
            version = msgspec.json.decode(line, type=dict[str, int])[f"{self.kind}_format_version"]
        except (msgspec.DecodeError, ValueError, KeyError):
            raise InputError(f"{self.path} is not a file of {self.kind}. Give another.") from None
        check_version(self.path, version, FORMAT_VERSION)

    def _apply(self, record: Record) -> None:
        match record:
            case Step(edits, number, file) if file and self._is_last_step(number, file):
                self.steps[-1].edits.extend(edits)
            case Step():
                number = record.number or self._last_number + 1  # one added by hand may have none
                self.steps.append(msgspec.structs.replace(record, number=number))
                self._last_number = max(self._last_number, number)
            case Undo(number):
                found = [at for at, step in enumerate(self.steps) if step.number == number]
                if found:
                    del self.steps[found[-1]]

    def _is_last_step(self, number: int, file: str) -> bool:
        return any((step.number, step.file) == (number, file) for step in self.steps[-1:])

    @contextmanager
    def _editing(self) -> Iterator[None]:
        with locked(self.path.parent):
            self.reload()
            yield

    def _append(self, records: Sequence[Record]) -> None:
        """Write the records to the end of the log. Call it within `_editing`."""
        try:
            lines = msgspec.json.Encoder().encode_lines(records)
        except UnicodeEncodeError as error:
            raise InputError(
                f"{error.object!a} has a byte that is not UTF-8. Type it again."
            ) from error
        whole = self._read or b'{"%b_format_version":%d}' % (self.kind.encode(), FORMAT_VERSION)
        if not whole.endswith(b"\n"):
            whole += b"\n"
        if self.path.exists() and self.path.read_bytes() == whole:
            prepare_to_extend(self.path)
            with self.path.open("ab") as file:
                file.write(lines)
                file.flush()
                os.fsync(file.fileno())
        else:  # it is new, in an older format, or cut short
            write_bytes(self.path, whole + lines)
        self.reload()


def _is_cut_short(last_line: bytes) -> bool:
    """Whether a kill interrupted the line, as opposed to an editor dropping its newline."""
    if last_line.endswith(b"\n"):
        return False
    try:
        msgspec.json.decode(last_line)
    except (msgspec.DecodeError, ValueError):
        return True
    return False
