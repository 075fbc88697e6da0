"""Decoding labels: from one column or several, as names, lists or vectors, in one spelling each.

What a cell means can depend on the others, so all are read first.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from textgraph_tui.classification.labels import (
    Label,
    label_set,
    names_in,
    normalized,
    with_names_mapped,
)
from textgraph_tui.config.settings import LEVEL_JOINER, ReadSettings
from textgraph_tui.corpus.cells import JsonLiteral, cell_text
from textgraph_tui.corpus.documents import Document, Split, canonical, column_names, label_counts
from textgraph_tui.corpus.origins import is_provenance_column, with_classes_renamed
from textgraph_tui.corpus.readers.annotation_tools import empty_lists_notice
from textgraph_tui.corpus.readers.label_cells import (
    Parsed,
    complement,
    parse_cell,
    parse_unquoted,
    positive_names,
    score,
)
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice
from textgraph_tui.utils.display import listing, quoted

Decoded = dict[str, str | Parsed]  # by the cell's text

_FASTTEXT_PREFIX = "__label__"

_INTEGER = re.compile(r"(-?\d+)(?:\.0*)?")
_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_BOOLEAN_SPELLINGS = {"true": "1", "false": "0"}
_YES_OR_NO = {"true", "false", "yes", "no", "y", "n", "t", "f"}
_LITERALLY = "To keep each as it is, give --literal-labels."

_VALUES = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y", "x"], True),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n"], False),
    **dict.fromkeys(["", "-1", "-1.0", "na", "n/a", "#n/a", "nan", "null"], None),
}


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
    missing = settings.missing_label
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
    if not all(labels.get(cell) == cell and type(cell) is str for cell in given):
        documents = [
            each._replace(label=labels.get(each.label)) if isinstance(each.label, str) else each
            for each in documents
        ]
    if settings.literal_labels or not any(map(is_provenance_column, column_names(documents))):
        return documents
    # A spreadsheet may write 4 in the labels' column, and 4.0 in that of the earlier labels.
    return list(spelled_as(documents, list(label_counts(documents))))


def _is_hidden_test_label(
    documents: list[Document], counts: Counter[str], report: Listener
) -> bool:
    """Whether the label -1 means unlabelled here.

    Hugging Face datasets give -1 to rows whose label is withheld, but -1 can be a class.
    """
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
    """Parse the text cells that hold lists of labels.

    A cell that merely looks like a list, among plain labels, stays a label.
    """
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
    """Decode lists that are vectors of scores, one for each class, and leave lists of class ids."""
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


def merge_spellings(labels: dict[str, Label], report: Listener) -> dict[str, Label]:
    """Return the labels, by the same keys, with one spelling for each name."""
    names = {name for label in labels.values() for name in names_in(label)}
    composed = {name: normalized(name.strip()) for name in names}
    labels = {cell: _respelled(label, composed) for cell, label in labels.items()}
    names = set(composed.values())
    if not (alike := [group for group in _group_spellings(names).values() if len(group) > 1]):
        return labels
    shown = listing((" / ".join(group) for group in alike), 5)
    report(Notice(f"These spellings are read as one label each: {shown}. {_LITERALLY}"))
    kept = {name: min(group, key=_plainness) for group in alike for name in group}
    return {cell: _respelled(label, kept) for cell, label in labels.items()}


def _plainness(name: str) -> tuple[bool, bool, int]:
    return not name.isalpha(), name != name.lower(), len(name)


def spelled_as(documents: Iterable[Document], classes: Sequence[str]) -> Iterator[Document]:
    """Give each label the spelling that a model has for it, so that 1.0 counts as its class 1."""

    @cache
    def spelling(name: str) -> str:
        if name in classes:
            return name
        group = next(each for each in _group_spellings({name, *classes}).values() if name in each)
        return next((each for each in group if each != name), name)

    return (with_classes_renamed(document, spelling) for document in documents)


def _group_spellings(names: set[str]) -> dict[str, list[str]]:
    """Group 1 with 1.0, and true with TRUE, if all the names are numbers or booleans."""
    groups = defaultdict(list)
    is_typed = all(_NUMBER.fullmatch(name) or name.lower() in _YES_OR_NO for name in names)
    for name in sorted(names):
        key = normalized(name.strip())
        if is_typed:
            integer = _INTEGER.fullmatch(name)
            key = integer[1] if integer else _BOOLEAN_SPELLINGS.get(name.lower(), name.lower())
        groups[key].append(name)
    return groups


def _respelled(label: Label, names: Mapping[str, str]) -> Label:
    """Return the label with each name that is a key of `names` replaced by its value."""
    return with_names_mapped(label, lambda name: names.get(name, name))


def find_indicators(documents: Sequence[Document], tolerance: float = 0) -> list[str]:
    """The other columns of 0s and 1s, with at most the share `tolerance` of other values."""
    allowed = tolerance * len(documents)
    names = [name for name in column_names(documents[:1]) if not is_provenance_column(name)]
    return [name for name in names if _is_indicator(documents, name, allowed)]


def _is_indicator(documents: Sequence[Document], name: str, allowed: float) -> bool:
    has_one, others = False, 0
    for document in documents:
        cell = document.columns.get(name, "").strip().lower()
        if (others := others + (cell not in _VALUES)) > allowed:
            return False
        has_one |= bool(_VALUES.get(cell))
    return has_one


def gather_labels(documents: Sequence[Document], names: Sequence[str]) -> list[Document]:
    """Move these columns into each document's label cell: as 0/1 values, or as a path of names.

    A row in which all of them are missing keeps the label that it has, if any.
    """
    label_of = {canonical(name): name for name in names}
    spelled = {
        c: label_of[canonical(c)] for c in column_names(documents) if canonical(c) in label_of
    }
    if spelled and all(_holds_names(documents, column) for column in spelled):
        levels = sorted(spelled, key=lambda column: names.index(spelled[column]))
        return [_with_path(document, levels) for document in documents]
    cells: dict[tuple[bool | None, ...], str] = {}
    gathered = []
    for document in documents:
        values = tuple(_value(document, column) for column in spelled)
        if values not in cells:
            pairs = zip(spelled.values(), values, strict=True)
            cells[values] = cell_text([{"label": name, "value": bool(v)} for name, v in pairs])
        is_missing = all(value is None for value in values)
        rest = {name: cell for name, cell in document.columns.items() if name not in spelled}
        label = document.label if is_missing else cells[values]
        gathered.append(document._replace(label=label).with_columns(rest))
    return gathered


def _holds_names(documents: Sequence[Document], column: str) -> bool:
    cells = [cell for each in documents if (cell := each.columns.get(column, "").strip().lower())]
    return 2 * sum(cell in _VALUES for cell in cells) <= len(cells) > 0


def _with_path(document: Document, levels: Sequence[str]) -> Document:
    names = [document.columns.get(column, "").strip() for column in levels]
    while names and not names[-1]:
        names.pop()
    if "" in names:
        raise InputError(
            f"Document {quoted(document.id)} has {quoted(names[-1])}, and nothing in the column "
            f"{quoted(levels[names.index('')])} above it. Fill that in."
        )
    rest = {name: cell for name, cell in document.columns.items() if name not in levels}
    return document._replace(label=LEVEL_JOINER.join(names) or document.label).with_columns(rest)


def _value(document: Document, column: str) -> bool | None:
    cell = document.columns.get(column, "")
    try:
        return _VALUES[cell.strip().lower()]
    except KeyError:
        raise InputError(
            f"The column {quoted(column)} holds {quoted(cell)}, in document {quoted(document.id)}. "
            "When --label-column is repeated, the columns must all hold 0 or 1, or all hold names."
        ) from None
