"""A corpus's splits, drawn so that copies, groups and time do not leak across them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.copies import Copies, connected, find_copies
from textgraph_tui.corpus.dates_and_numbers import parse_dates, parse_numbers
from textgraph_tui.corpus.documents import Document, Split, canonical, column_names, find_column
from textgraph_tui.corpus.origins import Provenance
from textgraph_tui.corpus.scarcity import has_pool, labels_are_scarce
from textgraph_tui.corpus.scoring_plan import NO_FOLD, further_folds, needs_cross_validation
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.splits import (
    Splits,
    assign_splits,
    assign_splits_by_time,
    given_splits,
    leaked,
    splits_to_draw,
)
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.errors import InputError
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted, listing, quoted


@dataclass(frozen=True)
class Partition:
    """A corpus's splits, folds and groups. Each array has a value for each document.

    Attributes:
        splits: Its `Split`.
        copies: Which documents it is a copy or a near-copy of.
        groups: The position of the first document that no drawn split may part it from. None for
            a paper's corpus, whose published protocol draws documents one by one.
        warnings: What the user should know of how the splits were drawn.
        provenance: Where its label came from.
        original_splits: Its split by its label before any correction, which may have excluded it.
        folds, is_drawn, has_pool: As in a `ScoringPlan`.
    """

    splits: Splits
    copies: Copies
    groups: NDArray[np.int64] | None
    warnings: list[str]
    provenance: Provenance
    original_splits: Splits
    folds: NDArray[np.int8]
    is_drawn: bool = False
    has_pool: bool = False


def partition(
    source: Source,
    documents: Sequence[Document],
    seed: int,
    raw: RawTokens | None = None,
    *,
    keeps_scarce_labels: bool = True,
    refits: bool = True,
) -> Partition:
    """Keep the splits that the source gives, and draw the others.

    Args:
        source: Where the documents were read, with the settings that name a group or time column.
        documents: All its documents.
        seed: Seeds the draw.
        raw: Their tokens, if the caller has them already.
        keeps_scarce_labels: Whether the model cross-validates itself, as the default does by
            either strategy. Then nothing is held out of a pool with few labels.
        refits: Whether the model is quick to fit again, and so may be cross-validated.
    """
    if "feature" in source.header.columns:  # whose tokens make no two texts more or less alike
        copies = find_copies([each.plain_text for each in documents])
    else:
        copies = find_copies([each.text for each in documents], raw)
    provenance, folds = Provenance.of(documents), np.full(len(documents), NO_FOLD, np.int8)
    if source.is_benchmark:
        splits = assign_splits(documents, seed)
        return Partition(splits, copies, None, [], provenance, splits, folds)

    # Corrections must not change what is held out.
    originals, settings = provenance.originals, source.settings
    warnings = list(_template_warning(documents, copies.templated))
    positions = np.arange(len(documents))
    pairs = [np.stack([positions, copies.groups]), provenance.pairs]
    if settings.group_column:
        own_groups = _equal_cells(_cells(source, documents, settings.group_column))
        pairs.append(np.stack([positions, own_groups]))
    groups = connected(np.hstack(pairs), len(documents))

    to_draw = splits_to_draw(originals)
    is_drawn = Split.TEST in to_draw or provenance.has_drawn_splits
    is_pooled = (is_drawn or Split.VALIDATION in to_draw) and has_pool(originals)
    if settings.time_column:
        times = _times(_cells(source, documents, settings.time_column), settings)
        splits, remarks = _split_by_time(originals, times, groups, settings)
        warnings += [] if provenance.has_drawn_splits else remarks
        is_pooled = False
    elif keeps_scarce_labels and labels_are_scarce(originals):
        splits = given_splits(originals)
    else:
        candidates = _candidates(provenance, groups)
        splits = assign_splits(originals, seed, groups, candidates)
        warnings += _check_drawn(originals, splits, groups, settings) if not candidates else []
        # Folds that lack the column by which the splits were drawn would leak across it.
        can_fold = refits and provenance.drawn_by <= {canonical(settings.group_column or "")}
        if can_fold and is_drawn and needs_cross_validation(provenance, is_pooled):
            scorable = candidates.get(Split.TEST, provenance.is_truth)
            folds = further_folds(originals, splits, groups, scorable, seed)
    if settings.group_column:
        warnings += _shared_groups_warning(splits, own_groups, settings.group_column)

    present = splits
    if originals is not documents:
        is_unlabelled = [each.label is None for each in documents]
        present = np.where(is_unlabelled, Split.UNLABELLED, splits).astype(np.int8)
    return Partition(
        present,
        copies,
        groups,
        warnings,
        provenance,
        splits,
        folds,
        is_drawn,
        is_pooled,
    )


def _candidates(provenance: Provenance, groups: Indices) -> dict[Split, NDArray[np.bool_]]:
    """The documents that each drawn split may take, if only some labels may be scored."""
    is_labelled = np.array([each.label is not None for each in provenance.originals])
    if np.array_equal(is_labelled, provenance.is_truth):
        return {}
    scorable = np.isin(groups, groups[provenance.is_truth])
    # The few labels that can give a score are not spent on validation.
    if 2 * np.count_nonzero(scorable & is_labelled) <= np.count_nonzero(is_labelled):
        return {Split.TEST: scorable, Split.VALIDATION: ~scorable}
    return {Split.TEST: scorable}


def _cells(source: Source, documents: Sequence[Document], name: str) -> list[str]:
    """A column's cells. The ids may serve too, if they are in order of time."""
    ids = source.header.roles.get("id")
    name = find_column(name, column_names(documents) + ([ids] if ids else []), source.name)
    if name == ids:
        return [each.id for each in documents]
    return [each.columns.get(name, "") for each in documents]


def _equal_cells(cells: Sequence[str]) -> Indices:
    """For each cell, the position of the first with its value. An empty cell equals no other."""
    firsts: dict[str, int] = {}
    values = (" ".join(cell.casefold().split()) for cell in cells)
    return np.array([firsts.setdefault(each, at) if each else at for at, each in enumerate(values)])


def _times(cells: Sequence[str], settings: ReadSettings) -> NDArray[np.float64]:
    """Numbers that rise with time, and NaN where a cell is empty."""
    # Years, Unix times, Excel's serial days and 20241231 are in order as they are.
    if not settings.date_format and (numbers := parse_numbers(cells)) is not None:
        return numbers
    dates = parse_dates(cells, str(settings.time_column), settings.date_format)
    return np.asarray((dates - np.datetime64("1970-01-01")) / np.timedelta64(1, "us"))


def _split_by_time(
    documents: Sequence[Document],
    times: NDArray[np.float64],
    groups: Indices,
    settings: ReadSettings,
) -> tuple[Splits, list[str]]:
    """Hold out the newest documents. Returns the splits, and any warnings.

    A group is as old as its oldest labelled document.
    """
    column, drawn = quoted(str(settings.time_column)), list(splits_to_draw(documents))
    is_labelled = np.array([each.label is not None for each in documents])
    starts = np.full(len(times), np.nan)
    np.fmin.at(starts, groups[is_labelled], times[is_labelled])
    splits = assign_splits_by_time(documents, starts[groups])

    warnings = []
    if Split.TEST not in drawn:
        use = "chooses only the validation documents" if drawn else "is ignored"
        warnings.append(
            f"The splits are given, so --time-column {use}. "
            "To test on the newest rows, pass --split-column ''."
        )
    elif is_labelled.any() and Split.TEST not in splits:
        raise InputError(
            f"No documents are newer than the rest by the column {column}, so there is nothing "
            "to test on. Choose another column with --time-column."
        )
    if drawn and (undated := int((is_labelled & np.isnan(starts[groups])).sum())):
        count = counted(undated, "document")
        warnings.append(f"The column {column} is empty for {count}, which will train.")
    if not settings.group_column:  # a customer's later rows are too many to leave out
        late = np.zeros(len(splits), bool)
        for split in drawn:
            if (members := splits == split).any():
                late |= (splits < split) & (times >= starts[groups[members]].min())
        splits[late] = Split.UNLABELLED
        if late.any():
            warnings.append(
                f"{counted(int(late.sum()), 'newer document repeats', 'newer documents repeat')} "
                "a text from an earlier split, and will neither train nor be scored."
            )
    return splits, warnings


def _check_drawn(
    documents: Sequence[Document], splits: Splits, groups: Indices, settings: ReadSettings
) -> Iterator[str]:
    """Warn, or with --group-column refuse, if no whole group could be held out."""
    labelled = groups[splits != Split.UNLABELLED]
    if Split.TEST in splits or Split.TEST not in splits_to_draw(documents):
        return
    if (count := len(np.unique(labelled))) == len(labelled):
        return
    if settings.group_column:
        raise InputError(
            f"By the column {quoted(settings.group_column)}, and by the texts that they share, the "
            f"labelled documents form {counted(count, 'group')}, and none can be held out without "
            "taking a whole class with it. Choose another column with --group-column."
        )
    yield (
        f"The labelled documents have only {counted(count, 'distinct text')}, so none can be held "
        "out for a score. Check --text-column."
    )


def _shared_groups_warning(splits: Splits, groups: Indices, column: str) -> Iterator[str]:
    if shared := int(leaked(groups, splits)[splits == Split.TEST].sum()):
        yield (
            f"The given splits are kept, and in them {counted(shared, 'test document')} share a "
            f"value of {quoted(column)} with training or validation documents. "
            "To draw splits by that column, pass --split-column ''."
        )


def _template_warning(documents: Sequence[Document], templated: Indices) -> Iterator[str]:
    if len(templated):
        yield (
            f"{len(templated):,} texts follow a template "
            f"(id {listing((documents[at].id for at in templated.tolist()), 3)}). They are too "
            "many to keep on one side of a split, so the scores may not hold for other wording."
        )
