"""The corpus with the user's corrections applied."""

import csv
import io
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from textgraph_tui.analysis.editing import Editor, compile_pattern
from textgraph_tui.analysis.explain import without
from textgraph_tui.config.options import as_tuple
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.documents import Document, canonical
from textgraph_tui.corpus.side_files import read_classes
from textgraph_tui.corpus.text.tokenizers import Tokenizer
from textgraph_tui.corpus.writers import check_suffix, write_documents
from textgraph_tui.errors import InputError
from textgraph_tui.runs.marks import Ignore, Marks
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.files import write_bytes

_PATTERN_TIMEOUT = 5  # seconds for one text


@dataclass(frozen=True)
class Exported:
    file: str
    documents: int
    relabelled: int
    excluded: int
    label_separator: str | None  # for a CSV with several labels in a cell

    def __str__(self) -> str:
        told = (
            f"Wrote {self.documents:,} documents to {self.file}: "
            f"{self.relabelled:,} relabelled, {self.excluded:,} left out."
        )
        if self.label_separator:
            told += f" Read it with --label-separator {shlex.quote(self.label_separator)}."
        return told


def corrected_documents(run: Run) -> tuple[list[Document], int, int]:
    """Apply the run's marks, merges and ignored text.

    Returns:
        The documents that remain, how many have a new label, and how many were excluded.
    """
    editor, originals = Editor(run), run.documents.all()
    marks = editor.marks.outcomes
    clean = _cleaner(editor.marks.ignored, run.corpus.vocabulary.tokenizer)
    joined = set(map(canonical, as_tuple(run.record.request.reading.text_column)))
    documents, relabelled = [], 0
    for each in originals:
        if each.id not in marks or not marks[each.id].excluded:
            label = editor.label_of(each.id, each.label)
            relabelled += each.id in marks or label != each.label
            cells = {n: clean(c) if canonical(n) in joined else c for n, c in each.columns.items()}
            each = each._replace(text=clean(each.plain_text), label=label)
            documents.append(each.with_columns(cells))
    return documents, relabelled, len(originals) - len(documents)


def export_corrected(run: Run, path: Path) -> Exported:
    """Write id, text, label and split. The splits are the run's, so that scores stay comparable."""
    check_suffix(path)
    run.check_output(path)
    documents, relabelled, excluded = corrected_documents(run)
    needed = write_documents(path, documents, run.record.request.reading.label_separator)
    return Exported(str(path), len(documents), relabelled, excluded, needed)


def corrected_name(run: Run, suffix: str) -> str:
    return f"{run.record.corpus.partition('.')[0].removesuffix('-corrected')}-corrected{suffix}"


def retraining_request(run: Run) -> TrainRequest:
    """The run's own request, on its corrected corpus, which this writes into the run's folder."""
    path = run.folder.absolute() / corrected_name(run, ".jsonl")
    export_corrected(run, path)
    reading = run.record.request.reading.for_export(run.record.multi_label)
    supervision = run.record.request.supervision
    if supervision.classes:
        supervision = replace(supervision, classes=str(_write_corrected_classes(run)))
    return replace(run.record.request, data=str(path), reading=reading, supervision=supervision)


def _write_corrected_classes(run: Run) -> Path:
    """The run's --classes file after the merges, or else a merged class would come back."""
    request, renames = run.record.request, Marks(run.folder).renames
    listed = read_classes(
        str(request.supervision.classes), run.corpus.label_names, request.reading.encoding
    )
    merged: dict[str, list[str]] = {}
    for name, description in listed.items():
        merged.setdefault(renames.get(name, name), []).append(description)
    lines = io.StringIO()
    csv.writer(lines, delimiter="\t").writerows(
        (name, " ".join(each)) for name, each in merged.items()
    )
    write_bytes(path := run.folder.absolute() / "classes-corrected.tsv", lines.getvalue().encode())
    return path


def _cleaner(ignored: Sequence[Ignore], tokenizer: Tokenizer) -> Callable[[str], str]:
    """A function that replaces the ignored patterns, then the ignored words, with spaces."""
    patterns = [compile_pattern(each.text) for each in ignored if each.is_pattern]
    words = {each.text for each in ignored if not each.is_pattern}

    def clean(text: str) -> str:
        for pattern in patterns:
            try:
                text = pattern.sub(" ", text, timeout=_PATTERN_TIMEOUT)
            except TimeoutError as error:
                raise InputError(
                    f"The pattern {quoted(pattern.pattern)} took over {_PATTERN_TIMEOUT} s on "
                    "one text. Undo it, and give one without nested repeats."
                ) from error
        if not words:
            return text
        spans = tokenizer.spans(text)
        return without(text, [(span.start, span.end) for span in spans if span.token in words])

    return clean
