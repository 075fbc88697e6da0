"""The corpus with the user's marks applied."""

import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.writers import check_suffix, write_documents
from textgraph_tui.runs.marks import Marks
from textgraph_tui.runs.run import Run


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
    check_suffix(path)
    run.check_output(path)
    marks = Marks(run.folder).current
    documents = [
        each._replace(label=marks[each.id].label) if each.id in marks else each
        for each in run.documents.all()
        if not (each.id in marks and marks[each.id].excluded)
    ]
    needed = write_documents(path, documents, run.record.request.reading.label_separator)
    excluded = sum(mark.excluded for mark in marks.values())
    return Exported(str(path), len(documents), len(marks) - excluded, excluded, needed)


def corrected_name(run: Run, suffix: str) -> str:
    return f"{run.record.corpus.partition('.')[0].removesuffix('-corrected')}-corrected{suffix}"


def retraining_request(run: Run) -> TrainRequest:
    """The run's own request, on its corrected corpus, which this writes into the run's folder."""
    path = run.folder.absolute() / corrected_name(run, ".jsonl")
    export_corrected(run, path)
    return replace(run.record.request, data=str(path), reading=ReadSettings())
