"""Predictions as CSV."""

from collections.abc import Iterator
from pathlib import Path

from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.corpus.writers import beside_columns
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import counted


def write_predictions(opened: OpenRun, path: Path) -> str:
    """Write every document of a run, with each class's probability and its other columns."""
    classes = opened.corpus.label_names[: opened.corpus.classes]
    documents = opened.run.documents.all()

    def rows() -> Iterator[list[object]]:
        for position, text in enumerate(each.plain_text for each in documents):
            document = opened.document(position)
            answer = [document.id, document.split, document.label, document.predicted]
            is_right = None if document.label is None else not document.is_mistake
            shares = [round(share, 6) for share in opened.run.probabilities[position].tolist()]
            yield [*answer, round(document.probability, 6), is_right, text, *shares]

    header = ["id", "split", "label", "predicted", "probability", "correct", "text"]
    header += [f"p({name})" for name in classes]
    write_csv(path, *beside_columns(header, rows(), documents))
    return f"the predictions for {counted(len(documents), 'document')}"
