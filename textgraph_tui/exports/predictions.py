"""Predictions as CSV."""

from collections.abc import Iterator
from pathlib import Path

from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.corpus.writers import beside_columns
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import counted


def write_predictions(review: Review, path: Path) -> str:
    """Write every document of a run, with each class's probability and its other columns."""
    classes = review.corpus.label_names[: review.corpus.classes]
    documents = review.run.documents.all()

    def rows() -> Iterator[list[object]]:
        for position, text in enumerate(each.plain_text for each in documents):
            verdict = review.verdict(position)
            answer = [verdict.id, verdict.split, verdict.label, verdict.predicted]
            is_right = None if verdict.label is None else not verdict.is_mistake
            shares = [round(share, 6) for share in review.run.probabilities[position].tolist()]
            yield [*answer, round(verdict.probability, 6), is_right, text, *shares]

    header = ["id", "split", "label", "predicted", "probability", "correct", "text"]
    header += [f"p({name})" for name in classes]
    write_csv(path, *beside_columns(header, rows(), documents))
    return f"the predictions for {counted(len(documents), 'document')}"
