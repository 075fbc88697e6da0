"""The TextGCN authors' pair of files: data/NAME.txt lists what data/corpus/NAME.txt holds."""

from itertools import zip_longest
from pathlib import Path

from textgraph_tui.corpus.documents import split_in_name
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.corpus.readers.textfile import text_lines
from textgraph_tui.errors import InputError
from textgraph_tui.utils.paths import user_path

_COLUMNS = ("id", "split", "label", "text")


def usual_texts(index: Path) -> Path:
    """Where the authors keep the texts of an index."""
    return index.parent / "corpus" / index.name


def is_index_line(line: str) -> bool:
    """Whether a line is a name, a split and a label."""
    cells = line.strip().split("\t")
    return len(cells) == 3 and split_in_name(cells[1]) is not None


def read_authors_pair(index: Path, finder: ColumnFinder) -> Items:
    """Read an index and its texts, line by line."""
    given = finder.settings.texts_file
    texts = user_path(given) if given else usual_texts(index)
    if not texts.is_file():
        raise InputError(
            f"{finder.source} lists documents as the TextGCN authors do, but their texts are not "
            f"at {texts}. Give --texts-file, or else --header if this is a table without one."
        )
    entries = (
        (f"{finder.source}, line {number}", line)
        for number, line in enumerate(text_lines(index, finder.source, finder.encoding), start=1)
        if line.strip()
    )
    pairs = zip_longest(entries, text_lines(texts, str(texts), finder.encoding))
    for count, (entry, text) in enumerate(pairs):
        if text is None or (entry is None and text.strip()):
            raise InputError(
                f"{texts} has {'fewer' if text is None else 'more'} lines than {finder.source} has "
                f"documents: one of them ends after {count:,}. Give each document exactly one "
                "line, with no line break inside its text."
            )
        if entry is not None:
            place, line = entry
            yield Row(place, _COLUMNS, (*_index_cells(place, line), text))


def _index_cells(place: str, entry: str) -> tuple[str, str, str]:
    cells = [cell.strip() for cell in entry.rstrip().split("\t")]
    if len(cells) not in (2, 3):
        raise InputError(
            f"{place} should be a name, a split and a label, with tabs between them. "
            "If the file is no TextGCN index, say what it is with --input-format."
        )
    name, split, label = [*cells, ""][:3]
    known = split_in_name(split)
    return name, split if known is None else known.title, label
