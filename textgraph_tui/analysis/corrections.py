"""The corpus with the user's marks applied."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.errors import InputError
from textgraph_tui.runs.marks import Marks
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.files import atomic_write


@dataclass(frozen=True)
class Exported:
    file: str
    documents: int
    relabelled: int
    excluded: int
    label_separator: str | None  # for a CSV with several labels in a cell

    def __str__(self) -> str:
        flag = f" Read it with --label-separator {shlex.quote(self.label_separator or '')}."
        return (
            f"Wrote {self.documents:,} documents to {self.file}: "
            f"{self.relabelled:,} relabelled, {self.excluded:,} left out."
            + flag
            * bool(self.label_separator)
        )


def export_corrected(run: Run, path: Path) -> Exported:
    """Write id, text, label and split. The splits are the run's, so that scores stay comparable."""
    if path.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(f"{path} must end in .csv or .jsonl, to say which format to write.")
    run.check_output(path)
    marks = Marks(run.folder).current
    documents = [
        each._replace(label=marks[each.id].label) if each.id in marks else each
        for each in run.documents.all()
        if not (each.id in marks and marks[each.id].excluded)
    ]
    separator = (run.record.request.reading.label_separator or "").strip() or "|"
    if is_csv := path.suffix.lower() == ".csv":
        rows = (_in_one_cell(each, separator).row().values() for each in documents)
        write_csv(path, Document._fields, rows)
    else:
        with atomic_write(path) as file:
            file.writelines(map(Document.json_line, documents))
    excluded = sum(mark.excluded for mark in marks.values())
    needed = separator if is_csv and run.record.multi_label else None
    return Exported(str(path), len(documents), len(marks) - excluded, excluded, needed)


def corrected_name(run: Run, suffix: str) -> str:
    return f"{run.record.corpus.partition('.')[0].removesuffix('-corrected')}-corrected{suffix}"


def retraining_request(run: Run) -> TrainRequest:
    """The run's own request, on its corrected corpus, which this writes into the run's folder."""
    path = run.folder.absolute() / corrected_name(run, ".jsonl")
    export_corrected(run, path)
    return replace(run.record.request, data=str(path), reading=ReadSettings())


def _in_one_cell(document: Document, separator: str) -> Document:
    """An empty cell is no label at all, so the empty set is a lone separator."""
    if not isinstance(document.label, tuple):
        return document
    for name in document.label:
        if separator in name:
            raise InputError(
                f"The label {quoted(name)} holds {quoted(separator)}, which parts the labels in a "
                "CSV's cell. Write a .jsonl file instead."
            )
    return document._replace(label=separator.join(document.label) or separator)
