"""The corpus with the user's corrections applied."""

import csv
import io
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from textgraph_tui.classification.labels import names_in
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import IgnoreSettings, SupervisionSettings
from textgraph_tui.corpus.documents import Document, Split, canonical
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.origins import (
    DRAWN,
    LABEL_BEFORE_CORRECTION,
    SPLIT_ORIGIN,
    LabelOrigin,
    Origin,
    provenance_cell,
    with_origin,
    with_provenance,
)
from textgraph_tui.corpus.text_pipeline import with_text_origin
from textgraph_tui.corpus.writers import check_suffix, write_documents
from textgraph_tui.runs.edits import Relabel
from textgraph_tui.runs.marks import EXCLUDED, Marks
from textgraph_tui.runs.outputs import check_output, input_files, remember_table
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.files import write_bytes


@dataclass(frozen=True)
class Exported:
    """What `export-corpus` wrote for a run."""

    file: str
    documents: int
    relabelled: int
    excluded: int
    label_separator: str | None  # for a CSV with several labels in a cell
    still_scored: int  # of the excluded documents, those that are written without a label
    ignored: list[str]  # the flags with which a model removes from new text what the file lacks

    def __str__(self) -> str:
        told = (
            f"Wrote {self.documents:,} documents to {self.file}: "
            f"{self.relabelled:,} relabelled, {self.excluded:,} left out."
        )
        if self.still_scored:
            told += (
                f" Of those, {self.still_scored:,} that the run held out stay in the file with no "
                "label: they will be scored as before, and not learnt."
            )
        if self.label_separator:
            told += f" Read it with --label-separator {shlex.quote(self.label_separator)}."
        if self.ignored:
            told += f" To ignore the same in new text, train with {shlex.join(self.ignored)}"
        return told


def ignored_in(run: Run) -> IgnoreSettings:
    """Return what the run's model ignores already, and what has been marked since."""
    before, marked = run.record.request.ignored, Marks(run.folder).ignored
    return IgnoreSettings(
        (*before.ignore_word, *(e.text for e in marked if not e.is_pattern)),
        (*before.ignore_pattern, *(e.text for e in marked if e.is_pattern)),
    )


def corrected_documents(run: Run, *, keep_ignored: bool = False) -> tuple[list[Document], int, int]:
    """Apply the run's marks, merges and, unless `keep_ignored`, its ignored text.

    Returns:
        The documents that remain, how many have a new label, and how many were excluded.
    """
    marks, originals = Marks(run.folder), run.documents.all()
    ignored = IgnoreSettings() if keep_ignored else ignored_in(run)
    pipeline = replace(run.record.pipeline, ignored=ignored)
    joined = set(map(canonical, run.record.request.reading.text_column))
    texts = [each.plain_text for each in originals]
    texts += (c for each in originals for n, c in each.columns.items() if canonical(n) in joined)
    # Markup stays, unless the text that it shows has something to remove.
    visible = list(map(pipeline.visible, texts))
    stages = zip(texts, visible, pipeline.without_ignored(visible), strict=True)
    clean = {text: text if after == before else after for text, before, after in stages}
    documents, relabelled = [], 0
    for each in originals:
        if marks.outcomes.get(each.id) != EXCLUDED:
            label = marks.label_of(each.id, each.label)
            relabelled += each.id in marks.outcomes or label != each.label
            cells = {n: clean[c] if canonical(n) in joined else c for n, c in each.columns.items()}
            after = each._replace(text=clean[each.plain_text], label=label).with_columns(cells)
            if (origin := marks.origins.get(each.id)) and _is_new_origin(origin, each):
                after = with_origin(after, origin)
            documents.append(after)
    return documents, relabelled, len(originals) - len(documents)


def _is_new_origin(origin: LabelOrigin, before: Document) -> bool:
    """Whether a mark changes its row's origin, as a person's fix of a person's label does not."""
    return before.label is None or Origin.MODEL in (origin.kind, LabelOrigin.of(before).kind)


def labels_of_run(run: Run) -> Iterator[Document]:
    """Yield the documents under each label that the run or its marks keep for them."""
    originals = run.documents.all()
    yield from originals
    yield from corrected_documents(run)[0]
    for step in Marks(run.folder).steps:
        for edit in step.edits:
            if isinstance(edit, Relabel):
                known = (run.positions[key] for key in edit.keys if key in run.positions)
                yield from (originals[at]._replace(label=edit.label) for at in known)


def export_corrected(run: Run, path: Path, *, force: bool = False) -> Exported:
    """Write id, text, label and split. The splits are the run's, so that scores stay comparable."""
    check_suffix(path)
    inputs = input_files(run.record.request)
    check_output(path, inputs, force=force, stored_labels=partial(labels_of_run, run))
    remaining, relabelled, excluded = corrected_documents(run)
    documents = _with_scoring_kept(run, remaining, keeps_all_held_out=False)
    needed = write_documents(path, documents, run.record.request.reading.label_separator)
    remember_table(path)
    kept = len(documents) - len(remaining)
    return Exported(
        str(path), len(documents), relabelled, excluded, needed, kept, ignored_in(run).arguments()
    )


def _with_scoring_kept(
    run: Run, remaining: Sequence[Document], *, keeps_all_held_out: bool
) -> list[Document]:
    """Add to the corrected documents all that a later run needs to be scored as this one was.

    Corrections go where the model was wrong, so a score against them would only flatter it.

    Args:
        keeps_all_held_out: Whether a held-out document that was excluded by itself stays to be
            scored, as those that were excluded in bulk do.
    """
    corpus, plan, marks = run.corpus, run.corpus.scoring, Marks(run.folder)
    is_held_out = (plan.splits == Split.VALIDATION) | (plan.splits == Split.TEST)
    has_splits = bool(is_held_out.any())
    for sample in run.predictions.samples.values():
        is_held_out[sample.positions] = True
    classes = {marks.renames.get(name, name) for name in corpus.label_names}
    by_id, documents = {each.id: each for each in remaining}, []
    for at, identifier in enumerate(corpus.ids):
        origin, is_truth = marks.origins.get(identifier), plan.truth[at] != NO_LABEL
        if (document := by_id.get(identifier)) is None:
            # Whoever excludes one document has read it, and may want it gone from the file.
            is_wanted_gone = origin == LabelOrigin(Origin.CHOSEN) and not keeps_all_held_out
            if is_wanted_gone or not (is_truth and is_held_out[at]):
                continue
            document = run.documents[at]
            document = document._replace(text=document.plain_text, label=None)
            if origin and origin.kind is Origin.MODEL:
                document = with_origin(document, origin)
        was_corrected = provenance_cell(document.columns, LABEL_BEFORE_CORRECTION)
        if is_truth and (origin or was_corrected):
            # No model suggested a class that the run lacks: the classes themselves have changed.
            is_new_class = not classes.issuperset(names_in(document.label))
            before = None if is_new_class else marks.renamed(corpus.distinct_labels[plan.truth[at]])
            document = with_provenance(document, LABEL_BEFORE_CORRECTION, before)
        if plan.is_drawn and plan.splits[at] != Split.UNLABELLED:
            document = document._replace(split=Split(plan.splits[at]) if has_splits else None)
            if has_splits:
                document = with_provenance(document, SPLIT_ORIGIN, _split_origin(run, document))
        documents.append(document)
    return with_text_origin(documents, run.record.pipeline.reading.text_column)


def _split_origin(run: Run, document: Document) -> str:
    """The mark of a drawn split, with the column that this run or an earlier one drew it by."""
    if mark := provenance_cell(document.columns, SPLIT_ORIGIN):
        return mark
    reading = run.record.request.reading.for_export(run.record.multi_label)
    column = reading.time_column or reading.group_column
    return f"{DRAWN}:{column}" if column else DRAWN


def corrected_name(run: Run, suffix: str) -> str:
    return f"{run.record.corpus.partition('.')[0].removesuffix('-corrected')}-corrected{suffix}"


def retraining_request(run: Run) -> TrainRequest:
    """Write the corrected corpus into the run's folder, and return the request to train on it."""
    path = run.folder.absolute() / corrected_name(run, ".jsonl")
    remaining = corrected_documents(run, keep_ignored=True)[0]  # the new model removes it itself
    write_documents(path, _with_scoring_kept(run, remaining, keeps_all_held_out=True))
    reading = run.record.request.reading.for_export(run.record.multi_label)
    classes = _write_corrected_classes(run) if run.corpus.descriptions else None
    supervision = SupervisionSettings(classes, write_corrected_links(run))
    return replace(
        run.record.request,
        data=str(path),
        reading=reading,
        supervision=supervision,
        ignored=ignored_in(run),
    )


def write_corrected_links(run: Run) -> str | None:
    """Write the links that the run stores, less those of excluded documents, and give the path.

    The file that they came from may have moved or changed since.
    """
    if (links := run.corpus.links) is None:
        return None
    ids, entries, outcomes = run.corpus.ids, links.tocoo(), Marks(run.folder).outcomes
    ends = (
        entries.row.tolist(),
        run.corpus.with_test_learnt().in_graph[entries.col].tolist(),
        entries.data.tolist(),
    )
    weights = {(min(a, b), max(a, b)): weight for a, b, weight in zip(*ends, strict=True)}
    rows = [
        (ids[a], ids[b], weight)
        for (a, b), weight in weights.items()
        if EXCLUDED not in (outcomes.get(ids[a]), outcomes.get(ids[b]))
    ]
    return _write_tsv(run, "links-corrected.tsv", rows) if rows else None


def _write_corrected_classes(run: Run) -> str:
    """Write the run's list of classes after the merges, or a merged class would come back."""
    renames, merged = Marks(run.folder).renames, dict[str, list[str]]()
    for name, description in run.corpus.descriptions.items():
        merged.setdefault(renames.get(name, name), []).append(description)
    rows = [["class", "description"], *([name, " ".join(each)] for name, each in merged.items())]
    if numbered := run.record.numbered_labels:  # so that the new run knows the numbers too
        names = {number: renames.get(name, name) for number, name in numbered.items()}
        rows = [["class", "description", "id"]]
        rows += [[name, " ".join(merged[name]), number] for number, name in names.items()]
    return _write_tsv(run, "classes-corrected.tsv", rows)


def _write_tsv(run: Run, name: str, rows: Iterable[Sequence[object]]) -> str:
    lines = io.StringIO()
    csv.writer(lines, delimiter="\t").writerows(rows)
    write_bytes(path := run.folder.absolute() / name, lines.getvalue().encode())
    return str(path)
