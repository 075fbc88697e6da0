"""A document a line: plain, or with fastText's labels."""

import re
from collections.abc import Iterator
from pathlib import Path

from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.records import Items, record_of
from textgraph_tui.corpus.readers.textfile import read_lines
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import counted

# fastText takes any word with this prefix for a label, wherever it stands.
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")
# What a table's writer makes of such a line.
_STUCK_LABEL = re.compile(r'^"__label__|^__label__\S+,\S')


def text_lines(path: Path, name: str, encoding: str) -> Iterator[str]:
    """Texts hold stray carriage returns, so one ends a line only in a file with no line feed."""
    for number, line in enumerate(read_lines(path, name, encoding, newline="\n")):
        if number == 0 and not line.endswith("\n"):
            yield from line.removesuffix("\r").split("\r")
        else:
            yield line.rstrip("\r\n")


def read_plain_lines(path: Path, finder: ColumnFinder) -> Items:
    if "label" in finder.required:
        raise InputError(
            f"{finder.source} was read as a text a line, which gives no labels. "
            "If it is in another format, name that with --input-format."
        )
    keys, blank, kept_blank, has_tab = finder.header(["text"]).roles, 0, 0, set()
    for number, line in enumerate(text_lines(path, finder.source, finder.encoding), start=1):
        if not line.strip():
            blank += 1  # those at the end are no documents
            continue
        for text in [""] * blank + [line]:
            yield record_of(f"{finder.source}, line {number}", {"text": text}, keys)
        blank, kept_blank = 0, kept_blank + blank
        has_tab.add("\t" in line.strip())
    if has_tab == {True}:
        yield Notice(
            f"{finder.source} was read as a text a line, but every line has a tab. "
            "If it is a table, name its columns, as in --header label,text."
        )
    if kept_blank:
        yield Notice(
            f"{finder.source} has {counted(kept_blank, 'blank line')}. Each is an empty document, "
            "so that the documents line up with the file."
        )


def read_fasttext(path: Path, finder: ColumnFinder) -> Items:
    keys = finder.header(["text", "label"]).roles
    for number, line in enumerate(text_lines(path, finder.source, finder.encoding), start=1):
        if line.strip():
            if _STUCK_LABEL.search(line):
                raise InputError(
                    f"{finder.source}, line {number}: a label has a quote or a comma against it. "
                    "Part the labels and the text with spaces alone."
                )
            names = list(dict.fromkeys(FASTTEXT_LABEL.findall(line)))
            label = names if len(names) > 1 else "".join(names)
            row = {"text": FASTTEXT_LABEL.sub("", line).strip(), "label": label}
            yield record_of(f"{finder.source}, line {number}", row, keys)
