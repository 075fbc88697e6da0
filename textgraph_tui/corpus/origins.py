"""Where each label came from, which decides whether a score may be measured against it.

The origins travel in columns of the table itself, so they survive an export and a spreadsheet.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.labels import Label, label_set, normalized, with_names_mapped
from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, canonical, column_names, is_multi_label
from textgraph_tui.errors import InputError
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import quoted

LABEL_ORIGIN = "label_origin"
# What a corrected or excluded row's label was. Scores are measured against that.
LABEL_BEFORE_CORRECTION = "label_before_correction"
# "drawn" where an export's split came from a run's own draw, and not from the user. A draw by a
# time or group column is "drawn:COLUMN".
SPLIT_ORIGIN = "split_origin"
DRAWN = "drawn"
# The columns that an export's `text` came from, which a model looks for in new data.
TEXT_ORIGIN = "text_origin"

_COLUMNS = LABEL_ORIGIN, LABEL_BEFORE_CORRECTION, SPLIT_ORIGIN, TEXT_ORIGIN


class Origin(IntEnum):
    """How a document came to have its label. Runs store these numbers."""

    OWN = 0  # the table had it
    RANDOM = 1  # a person gave it to a text that was drawn at random
    CHOSEN = 2  # a person gave it to a text that they or the model picked
    GROUP = 3  # a person gave it to several texts at once
    MODEL = 4  # a model made it, or suggested it in bulk


class LabelOrigin(NamedTuple):
    """A cell of the column `label_origin`.

    Attributes:
        group: With `Origin.GROUP`, what the group's documents share. If it is a document's id,
            that document belongs to the group too, whatever its own origin.
    """

    kind: Origin = Origin.OWN
    group: str = ""

    def __str__(self) -> str:
        if self.kind is Origin.GROUP:
            return f"group:{self.group}"
        return "" if self.kind is Origin.OWN else self.kind.name.lower()

    @classmethod
    def of(cls, document: Document) -> Self:
        """Parse the document's cell. An empty one means the table's own label."""
        cell = provenance_cell(document.columns, LABEL_ORIGIN)
        name, _, group = cell.partition(":")
        match name.strip().lower(), group.strip():
            case "", "":
                return cls()
            case "group", group if group:
                return cls(Origin.GROUP, group)
            case "random" | "chosen" | "model" as name, "":
                return cls(Origin[name.upper()])
        raise InputError(
            f"Document {quoted(document.id)} has the {LABEL_ORIGIN} {quoted(cell)}. "
            "Give random, chosen, group:ID or model, or leave it empty for the table's own label."
        )


@dataclass(frozen=True)
class Provenance:
    """What a corpus's columns say of its labels and splits. Each array has a value a document.

    Attributes:
        originals: The documents, each with the label that it had before any correction.
        origins: Its `Origin`.
        is_truth: Whether a score may be measured against its original label: one that is the
            table's own, or that was given to a text drawn at random.
        pairs: The positions of documents that were labelled together, as two rows.
        has_drawn_splits: Whether the splits that the table gives are an earlier run's draw.
        drawn_by: The time or group columns that such a draw followed, in canonical spelling.
    """

    originals: Sequence[Document]
    origins: NDArray[np.int8]
    is_truth: NDArray[np.bool_]
    pairs: Indices
    has_drawn_splits: bool = False
    drawn_by: frozenset[str] = frozenset()

    @classmethod
    def of(cls, documents: Sequence[Document], *, multi_label: bool = False) -> Self:
        """Read the columns. A corpus without them has only labels of its own.

        Args:
            multi_label: Whether labels are sets, where these documents may not show it.
        """
        origins = np.full(len(documents), Origin.OWN, np.int8)
        is_truth = np.fromiter((each.label is not None for each in documents), bool, len(documents))
        if not any(map(is_provenance_column, column_names(documents))):
            return cls(documents, origins, is_truth, np.empty((2, 0), np.int64))

        originals, pairs = list(documents), []
        multi_label = multi_label or is_multi_label(documents)
        firsts = {each.id: at for at, each in enumerate(documents)}
        for at, document in enumerate(documents):
            origins[at], group = LabelOrigin.of(document)
            if (before := label_before_correction(document, multi_label)) is not None:
                originals[at], is_truth[at] = document._replace(label=before), True
            elif origins[at] not in (Origin.OWN, Origin.RANDOM):
                is_truth[at] = False
                if group and document.label is not None:
                    pairs.append((firsts.setdefault(group, at), at))
        marks = {provenance_cell(e.columns, SPLIT_ORIGIN) for e in originals if e.split is not None}
        joined = np.array(pairs, np.int64).reshape(-1, 2).T
        is_drawn = {mark.partition(":")[0] for mark in marks} == {DRAWN}
        drawn_by = frozenset(canonical(mark.partition(":")[2]) for mark in marks if ":" in mark)
        return cls(originals, origins, is_truth, joined, is_drawn, drawn_by)

    def overruled(self, copies: Indices, splits: NDArray[np.int8]) -> NDArray[np.bool_]:
        """A mask of a model's labels that differ from a person's for a copy in the same split."""
        by_model = (self.origins == Origin.MODEL) & ~self.is_truth
        overruled, given = np.zeros(len(copies), bool), defaultdict(set)
        for at in np.flatnonzero(~by_model & np.isin(copies, copies[by_model])).tolist():
            if (label := self.originals[at].label) is not None:
                given[copies[at], splits[at]].add(label)
        for at in np.flatnonzero(by_model).tolist() if given else ():
            if labels := given.get((copies[at], splits[at])):
                overruled[at] = self.originals[at].label not in labels
        return overruled


def label_before_correction(document: Document, multi_label: bool) -> Label | None:
    """The label that a correction replaced, if one did. A set of labels is a JSON list."""
    if not (cell := provenance_cell(document.columns, LABEL_BEFORE_CORRECTION)):
        return None
    if not multi_label:
        return normalized(cell)
    try:
        return label_set(map(normalized, json.loads(cell)))
    except (ValueError, TypeError) as error:
        raise InputError(
            f"Document {quoted(document.id)} has the {LABEL_BEFORE_CORRECTION} {quoted(cell)}. "
            'Give a list such as ["a", "b"], or leave it empty.'
        ) from error


def with_classes_renamed(document: Document, rename: Callable[[str], str]) -> Document:
    """The document with other names in its label, and in the one that a correction replaced."""
    if document.label and (label := with_names_mapped(document.label, rename)) != document.label:
        document = document._replace(label=label)
    is_list = provenance_cell(document.columns, LABEL_BEFORE_CORRECTION).startswith('["')
    before = label_before_correction(document, multi_label=is_list)
    if before and (renamed := with_names_mapped(before, rename)) != before:
        document = with_provenance(document, LABEL_BEFORE_CORRECTION, renamed)
    return document


def is_provenance_column(name: str) -> bool:
    """Whether a column says where labels or splits came from. None is a feature or a slice."""
    return canonical(name) in _COLUMNS


def provenance_cell(columns: Mapping[str, str], name: str) -> str:
    """A row's cell in one of this module's columns, however its name is spelled, or ""."""
    return next((cell.strip() for key, cell in columns.items() if canonical(key) == name), "")


def with_provenance(document: Document, name: str, value: object) -> Document:
    """The document with `value` in one of this module's columns."""
    others = {key: cell for key, cell in document.columns.items() if canonical(key) != name}
    return document.with_columns(others | {name: cell_text(value)})


def with_origin(document: Document, origin: LabelOrigin) -> Document:
    """The document with this `label_origin`."""
    return with_provenance(document, LABEL_ORIGIN, str(origin))
