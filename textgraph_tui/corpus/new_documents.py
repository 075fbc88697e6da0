"""Texts to label."""

import sys
from collections.abc import Iterator

from textgraph_tui.config.settings import STANDARD_INPUT, ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.file_reader import FileReader
from textgraph_tui.corpus.readers.formats import format_of, format_of_lines
from textgraph_tui.corpus.readers.lines import text_lines
from textgraph_tui.corpus.readers.pipes import on_disk, title_of
from textgraph_tui.corpus.readers.textfile import decode_lines
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, Report, ignore


def read_new_documents(
    name: str, settings: ReadSettings, likely_text: str | None = None, report: Report = ignore
) -> Iterator[Document]:
    """Where nothing says otherwise, every line is one, even a blank one."""
    if settings.validation_file or settings.test_file:
        raise InputError("--validation-file and --test-file are for training. Give one FILE.")
    finder = ColumnFinder(title_of(name), settings, ("text", "id"), likely_text=likely_text)
    is_table = (
        settings.input_format not in (None, "lines") or settings.header or settings.text_column
    )
    if name == STANDARD_INPUT and not is_table:
        yield from _one_a_line(_piped_lines(finder, report))
        return
    with on_disk(name) as path:
        if path.is_dir() or format_of(path, finder) not in (None, "lines"):
            yield from FileReader(finder, report).documents(path)
        else:
            yield from _one_a_line(text_lines(path, name, settings.encoding))


def _piped_lines(finder: ColumnFinder, report: Report) -> Iterator[str]:
    """Each as it comes, so that an endless stream can be labelled."""
    lines = decode_lines(sys.stdin.buffer, finder.source, finder.encoding, newline="\n")
    for number, line in enumerate(lines):
        is_unsaid = number == 0 and not finder.settings.input_format
        if is_unsaid and (kind := format_of_lines([line[:100_000]], finder)):
            report(Notice(f"Every line is taken for a text. If not, give --input-format {kind}."))
        yield line.rstrip("\r\n")


def _one_a_line(lines: Iterator[str]) -> Iterator[Document]:
    return (Document(str(number), line) for number, line in enumerate(lines))
