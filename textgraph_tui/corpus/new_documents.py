"""Reading documents to predict: exactly one for each row or line of the input."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from textgraph_tui.config.ignored_flags import ignored_by_format
from textgraph_tui.config.settings import IN_MEMORY, STANDARD_INPUT, ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.readers.columns import ROLES, ColumnFinder
from textgraph_tui.corpus.readers.corpus_reader import CorpusReader
from textgraph_tui.corpus.readers.folders import is_one_document
from textgraph_tui.corpus.readers.formats import format_of, format_of_lines
from textgraph_tui.corpus.readers.json_objects import read_json_lines
from textgraph_tui.corpus.readers.limits import MAX_JSON_LINE_LENGTH
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.readers.row_reader import RowReader
from textgraph_tui.corpus.readers.textfile import decode_lines, text_lines
from textgraph_tui.corpus.readers.unpacking import on_disk, title_of
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, silent
from textgraph_tui.utils.display import listing
from textgraph_tui.utils.permissions import note_input


def read_new_documents(
    data: str | Rows,
    settings: ReadSettings,
    trained: ReadSettings | None = None,
    report: Listener = silent,
    *,
    labelled: bool = False,
    stdin: IO[bytes] | None = None,
    shard: str = "",
) -> Iterator[Document]:
    """Stream a document for each row, blank rows included. Ids may repeat.

    Args:
        data: A path, "-" for standard input, or rows in memory. Unless it is a table or a folder,
            each line is a document.
        settings: The format and the columns.
        trained: How the model's training data was read. Its text and feature columns are used.
        report: Receives notices.
        labelled: Read any labels and splits too, which holds the whole table in memory.
        stdin: Read in place of standard input, where that has plain lines or JSON Lines.
        shard: The table's path within its folder of shards, which names its rows that have no id.
    """
    if settings.validation_file or settings.test_file:
        raise InputError("--validation-file and --test-file are for training. Give one FILE.")
    if settings.raw_text and trained and not trained.raw_text:
        report(Notice("--raw-text is ignored: a model reads texts as it did in training."))
    if data == STANDARD_INPUT:
        note_input(0)
    name = title_of(data) if isinstance(data, str) else IN_MEMORY
    roles = ROLES if labelled else ("text", "id")
    finder = ColumnFinder(
        name, settings, roles, trained=trained, keeps_blank_rows=True, shard=shard
    )
    reader = CorpusReader(data, finder, report)
    is_table = (
        settings.input_format not in (None, "lines")
        or settings.says_delimited
        or settings.text_column
    )
    if not isinstance(data, str):
        yield from reader
    elif data == STANDARD_INPUT and not is_table:
        yield from _one_a_line(
            _piped_lines(stdin or sys.stdin.buffer, finder, report), finder, report
        )
    elif data == STANDARD_INPUT and stdin and settings.input_format == "json":
        lines = decode_lines(stdin, name, settings.encoding, limit=MAX_JSON_LINE_LENGTH)
        for batch in RowReader(finder, report).batches(read_json_lines(lines, finder), at_once=1):
            yield from batch
    else:
        with on_disk(data) as path:
            is_whole = path.is_dir() or (is_one_document(path) and not settings.input_format)
            if is_whole or format_of(path, finder) not in (None, "lines"):
                yield from chain.from_iterable(reader.read([(path, finder, None)]))
            else:
                yield from _one_a_line(text_lines(path, name, settings.encoding), finder, report)


def missing_features_notice(columns: Iterable[str]) -> Notice:
    """The warning for bare texts that are given to a model with feature columns."""
    return Notice(
        f"The model also uses {listing(columns)}, which plain text lacks. "
        "For its best predictions, give a table with those columns."
    )


def _piped_lines(pipe: IO[bytes], finder: ColumnFinder, report: Listener) -> Iterator[str]:
    """Each line as it arrives, so that an endless stream can be labelled."""
    lines = decode_lines(pipe, finder.source, finder.encoding)
    for number, line in enumerate(lines):
        is_unsaid = number == 0 and not finder.settings.input_format
        if is_unsaid and (kind := format_of_lines([line[:100_000]], finder)):
            report(Notice(f"Every line is taken for a text. If not, give --input-format {kind}."))
        yield line.rstrip("\r\n")


def _one_a_line(lines: Iterator[str], finder: ColumnFinder, report: Listener) -> Iterator[Document]:
    for warning in ignored_by_format(finder.settings, "lines", finder.source):
        report(Notice(warning))
    if features := finder.chosen("feature"):
        report(missing_features_notice(features))
    return (Document(str(number), line) for number, line in enumerate(lines))
