"""Decoding a label column. What a cell means can depend on the others, so all are read first."""

from collections import Counter
from collections.abc import Iterable

from textgraph_tui.classification.labels import Label, label_set
from textgraph_tui.config.options import as_tuple
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.cells import JsonLiteral
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.readers.annotation_tools import empty_lists_notice
from textgraph_tui.corpus.readers.label_cells import (
    Parsed,
    complement,
    parse_cell,
    parse_unquoted,
    positive_names,
    score,
)
from textgraph_tui.corpus.readers.label_spellings import merge_spellings
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice
from textgraph_tui.utils.display import quoted

Decoded = dict[str, str | Parsed]  # by the cell's text

_FASTTEXT_PREFIX = "__label__"


def decode_labels(
    documents: list[Document], settings: ReadSettings, report: Listener, *, is_export: bool = False
) -> list[Document]:
    """Replace each label cell by a label, by a set of labels if any row has several, or by None.

    Args:
        documents: Documents whose labels are the text of their cells.
        settings: The flags that concern labels.
        report: Told of each interpretation that the user might not expect.
        is_export: Whether textgraph wrote the file, in which an empty list is a known empty set.
    """
    counts = Counter(each.label for each in documents if isinstance(each.label, str))
    given = list(counts)
    missing = as_tuple(settings.missing_label)
    for cell in given:
        if cell in missing or (cell.strip() in missing and not settings.literal_labels):
            del counts[cell]
    if not settings.literal_labels and _is_hidden_test_label(documents, counts, report):
        del counts["-1"]
    cells = _parse(counts, settings)
    if settings.literal_labels:
        labels = _as_labels(cells, counts, settings, report, is_export)
    else:
        labels = _as_labels(_as_vectors(cells, report), counts, settings, report, is_export)
        labels = merge_spellings(labels, report)
    if all(labels.get(cell) == cell and type(cell) is str for cell in given):
        return documents
    return [
        each._replace(label=labels.get(each.label)) if isinstance(each.label, str) else each
        for each in documents
    ]


def _is_hidden_test_label(
    documents: list[Document], counts: Counter[str], report: Listener
) -> bool:
    """Hugging Face datasets give -1 to rows whose label is withheld, but -1 can be a class."""
    if "-1" not in counts or not all(cell.isdigit() for cell in counts.keys() - {"-1"}):
        return False
    if all((each.label == "-1") == (each.split is Split.TEST) for each in documents if each.label):
        report(Notice("Only the test rows have the label -1, so they are read as unlabelled."))
        return True
    if {"0", "2"} <= counts.keys() and "-2" not in counts:
        report(Notice("-1 is read as a class. If it means no label, give --missing-label=-1."))
    return False


def _parse(cells: Iterable[str], settings: ReadSettings) -> Decoded:
    decoded: Decoded = {cell: str(cell) for cell in cells}
    typed: list[str] = [
        cell for cell in decoded if isinstance(cell, JsonLiteral) and cell[0] in "[{"
    ]
    for cell in typed:
        if (items := parse_cell(cell)) is None:
            raise InputError(
                f"The label {quoted(cell)} holds several values of an unknown shape. Give each "
                "document a label, a flat list of labels, or a score from 0 to 1 for each label."
            )
        decoded[cell] = items
    if not settings.literal_labels:
        texts = [cell for cell, each in decoded.items() if isinstance(each, str)]
        decoded |= _parse_text(texts, parses_any=bool(settings.label_separator))
    if separator := settings.label_separator:
        for cell in [cell for cell, each in decoded.items() if isinstance(each, str)]:
            decoded[cell] = [name.strip() for name in cell.split(separator) if name.strip()]
    # An empty object, unlike an empty list, has no answer either way.
    return {cell: each for cell, each in decoded.items() if each != [] or cell[0] != "{"}


def _parse_text(cells: list[str], parses_any: bool) -> Decoded:
    """A cell that merely looks like a list, among plain labels, stays a label."""
    if cells and all(cell.startswith(_FASTTEXT_PREFIX) for cell in cells):
        return {c: [n.strip(" ,") for n in c.split(_FASTTEXT_PREFIX)[1:]] for c in cells}
    parsed = {cell: items for cell in cells if (items := parse_cell(cell)) is not None}
    plain = set(cells) - parsed.keys()
    if parses_any or not plain or any(plain.intersection(items) for items in parsed.values()):
        return dict(parsed)
    unquoted = {cell: items for cell in cells if (items := parse_unquoted(cell)) is not None}
    if len(unquoted) == len(cells) and any(len(items) > 1 for items in unquoted.values()):
        return dict(unquoted)
    return {c: items for c, items in parsed.items() if '"choices"' in c or '"taxonomy"' in c}


def _as_vectors(cells: Decoded, report: Listener) -> Decoded:
    """Lists of equal length with a number from 0 to 1 for each class, as opposed to class ids."""
    lists = {cell: items for cell, items in cells.items() if isinstance(items, list) and items}
    scores = {cell: list(map(score, items)) for cell, items in lists.items()}
    if not lists or any(None in each for each in scores.values()):
        return cells
    lengths = sorted(set(map(len, lists.values())))
    if len(lengths) > 1 and any(len(set(items)) < len(items) for items in lists.values()):
        raise InputError(
            f"The labels look like 0/1 vectors, but their lengths differ: {lengths[0]} and "
            f"{lengths[-1]}. Give every row a value for each class."
        )
    if len(lengths) > 1 or all(items == sorted(set(items)) for items in lists.values()):
        return cells
    report(
        Notice(
            f"The labels are vectors of {lengths[0]} values, so the classes are named by position, "
            f"0 to {lengths[0] - 1}."
        )
    )
    return cells | {
        cell: positive_names({str(at): value or 0 for at, value in enumerate(values)})
        for cell, values in scores.items()
    }


def _as_labels(
    cells: Decoded, counts: Counter[str], settings: ReadSettings, report: Listener, is_export: bool
) -> dict[str, Label]:
    sets = {
        cell: label_set([each] if isinstance(each, str) else each) for cell, each in cells.items()
    }
    empty = [cell for cell, names in sets.items() if not names]
    is_known_empty = any(is_export or isinstance(cells[cell], frozenset) for cell in empty)
    if settings.multi_label or settings.label_separator or any(len(s) > 1 for s in sets.values()):
        return dict(sets)
    if is_known_empty and len(names := {name for each in sets.values() for name in each}) == 1:
        return {cell: each[0] if each else complement(*names) for cell, each in sets.items()}
    if is_known_empty:
        return dict(sets)
    if empty:
        report(empty_lists_notice(sum(counts[cell] for cell in empty)))
    return {cell: each[0] for cell, each in sets.items() if each}
