"""What an output may replace: anything that can be made again. Every `-o` is decided here."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.compression import open_bytes
from textgraph_tui.corpus.readers.corpus_reader import CorpusReader
from textgraph_tui.corpus.readers.formats import is_table
from textgraph_tui.corpus.source import files_read
from textgraph_tui.errors import InputError
from textgraph_tui.runs import layout
from textgraph_tui.utils.display import counted
from textgraph_tui.utils.files import check_writable, write_bytes
from textgraph_tui.utils.paths import home, user_path

if TYPE_CHECKING:  # building a graph should not wait for this import
    from textgraph_tui.config.request import TrainRequest

StoredLabels = Callable[[], Iterable[Document]]

_RUN_FILES = (
    layout.RECORD,
    layout.EVENTS,
    layout.DOCUMENTS,
    layout.NAMES,
    layout.CORPUS,
    layout.PREDICTIONS,
    layout.CROSS_VALIDATION,
    layout.MAP,
    layout.SYNONYMS,
    layout.THRESHOLDS,
    layout.MARKS,
    layout.STOP,
    f"*{layout.WEIGHTS}",
    f"{layout.CHECKPOINTS}/*",
    "marks.json",
    "evaluation.json",
    "*-corrected.jsonl",  # these are the input of a retrained run
    "*-corrected.tsv",
)
_LOG_HEADER = re.compile(r'\s*\{\s*"(answers|marks)_format_version"')
# How the tables begin in which every label is a model's, or a copy of a run's.
_COMPUTED_TABLE = re.compile(
    r'id,label,probability,text|id,split,label,predicted,|\{"id": .*?, "probability": '
    r"|id,topic\s|label,rank,word,|(id|word),v0,"
)
_BYTES_OF_HEADER = 8192
_STDIN_FILENO = 0


def check_output(
    path: Path,
    inputs: Iterable[Path] = (),
    *,
    force: bool = False,
    stored_labels: StoredLabels = tuple,
    trusts_earlier: bool = True,
) -> None:
    """Refuse, before any long work, a file that cannot be written or could not be made again.

    Args:
        path: The output.
        inputs: The files that the job reads, besides standard input.
        force: Replace it whatever it holds.
        stored_labels: Gives the labels that are kept elsewhere, which a table may hold.
        trusts_earlier: Whether a table that is still as textgraph wrote it can be made again.
    """
    check_writable(path)
    if force:
        return
    loss = None
    if _is_file_of_run(path):
        loss = "is a file of a run."
    elif path.exists():
        header = _header(path)
        if _is_same_file(path, _STDIN_FILENO) or any(_is_same_file(path, each) for each in inputs):
            loss = "is the input file."
        elif log := _LOG_HEADER.match(header):
            loss = f"is a log of {log[1]}."
        elif is_table(path) and not (trusts_earlier and _is_as_written(path, header)):
            loss = _lost_labels(path, header, stored_labels)
    if loss:
        raise InputError(f"{path} {loss} Write to another name, or replace it with --force.")


def remember_table(path: Path) -> None:
    """Note a table of labels as it was written, so that `check_output` can tell an edit to it."""
    if is_table(path):
        with suppress(OSError):
            write_bytes(_stamp_file(path), _digest(path))


def input_files(request: "TrainRequest") -> Iterator[Path]:
    """Every file that the request may read."""
    yield from files_read(request.data, request.reading)
    others = request.supervision.classes, request.supervision.links, request.words.vectors
    yield from map(user_path, filter(None, others))


def _is_file_of_run(path: Path) -> bool:
    target = path.resolve()
    return any(
        target.match(pattern) and (target.parents[pattern.count("/")] / layout.RECORD).is_file()
        for pattern in _RUN_FILES
    )


def _is_same_file(path: Path, other: Path | int) -> bool:
    try:
        return os.path.samestat(path.stat(), os.stat(other))  # noqa: PTH116 (it may be a descriptor)
    except OSError:
        return False


def _header(path: Path) -> str:
    """The first line, well enough to find ASCII names in it, also in UTF-16."""
    with suppress(InputError), open_bytes(path) as file:
        return file.readline(_BYTES_OF_HEADER).decode("ascii", "ignore").replace("\0", "")
    return ""


def _is_as_written(path: Path, header: str) -> bool:
    """With no note of it, as on another machine, a table of predictions is taken to be."""
    try:
        return _stamp_file(path).read_bytes() == _digest(path)
    except OSError:
        return bool(_COMPUTED_TABLE.match(header))


def _stamp_file(path: Path) -> Path:
    return home() / "written" / hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _lost_labels(path: Path, header: str, stored_labels: StoredLabels) -> str | None:
    """Says what labels only this table has, if it has any."""
    try:
        finder = ColumnFinder(str(path), ReadSettings(), keeps_blank_rows=True)
        rows = [each for each in CorpusReader(str(path), finder) if each.label is not None]
    except InputError:  # a spreadsheet may have saved it in another encoding
        if "label" in header.lower():
            return "may have labels that nobody has imported."
        return None
    stored = {key for each in (stored_labels() if rows else ()) for key in _keys(each)}
    if lost := sum(stored.isdisjoint(_keys(each)) for each in rows):
        return f"has {counted(lost, 'label')} that nobody has imported, as `answer --from` does."
    return None


def _keys(document: Document) -> Iterator[tuple[bytes | str, frozenset[str]]]:
    """The label with the text, and with the id unless that may be just the row's number."""
    from textgraph_tui.classification.labels import names_in
    from textgraph_tui.corpus.copies import copy_key

    names = frozenset(name.casefold() for name in names_in(document.label))
    yield copy_key(document.plain_text), names
    if document.id and not document.id.isdecimal():
        yield document.id, names
