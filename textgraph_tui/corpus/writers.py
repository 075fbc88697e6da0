"""Writing documents as CSV or JSON Lines that the readers take back unchanged."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from textgraph_tui.classification.labels import Label
from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, column_names, is_multi_label, renamed_beside
from textgraph_tui.corpus.readers.label_cells import parse_cell
from textgraph_tui.errors import InputError
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.files import atomic_write

SUFFIXES = (".csv", ".jsonl")


def check_suffix(path: Path) -> None:
    """Raise an InputError unless `write_documents` can tell the format from the name."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} must end in .csv or .jsonl, to say which format to write.")


def write_documents(
    path: Path, documents: Sequence[Document], label_separator: str | None = None
) -> str | None:
    """Write each document's id, text, label, split and other columns, atomically.

    Args:
        path: A name that ends in .csv or .jsonl.
        documents: The rows.
        label_separator: Joins several labels in a CSV cell. Default: "|".

    Returns:
        The --label-separator with which the file must be read, if it needs one.
    """
    check_suffix(path)
    if path.suffix.lower() == ".jsonl":
        with atomic_write(path) as file:
            file.writelines(map(Document.json_line, documents))
        return None
    separator = cell_separator(label_separator)
    rows = (
        (each.id, each.plain_text, _label_cell(each.label, separator), each.split_title)
        for each in documents
    )
    write_csv(path, *beside_columns(Document._fields, rows, documents))
    return separator if is_multi_label(documents) else None


def cell_separator(label_separator: str | None) -> str:
    """What joins several labels in a cell of a CSV file that is written."""
    return (label_separator or "").strip() or "|"


def beside_columns(
    header: Sequence[str], rows: Iterable[Iterable[object]], documents: Sequence[Document]
) -> tuple[list[str], Iterator[list[object]]]:
    """Append the documents' other columns to a table that has a row for each document."""
    names = tuple(column_names(documents))
    widened = (
        [*row, *map(document.columns.get, names)]
        for row, document in zip(rows, documents, strict=True)
    )
    return [*header, *renamed_beside(tuple(header), names)], widened


def _label_cell(label: Label | None, separator: str) -> str | None:
    """A label as a CSV cell.

    An empty cell means unlabelled, so the empty set is written as a lone separator.
    """
    if not isinstance(label, tuple):
        return label
    for name in label:
        if separator in name:
            raise InputError(
                f"The label {quoted(name)} contains {quoted(separator)}, which separates the "
                "labels in a CSV cell. Write a .jsonl file instead."
            )
    cell = separator.join(label) or separator
    is_exact = parse_cell(cell) is None and all(name == name.strip() for name in label)
    return cell if is_exact else cell_text(label)
