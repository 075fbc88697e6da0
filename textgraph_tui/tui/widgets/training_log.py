"""What a run has done so far and what it scored, for a model with no epochs."""

from textual.app import ComposeResult
from textual.containers import Vertical

from textgraph_tui.analysis.history import Activity, History
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.tui.widgets.table import Bar, Column, Table
from textgraph_tui.utils.display import duration, percent


class TrainingLog(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self.steps: Table[Activity] = Table(
            [
                Column("Started", lambda step: duration(step.started), "number"),
                Column("Step", lambda step: step.task, "rest"),
            ],
            title="Steps",
            cursor="none",
        )
        self.scores: Table[tuple[str, float]] = Table(
            [
                Column("", lambda row: row[0]),
                Column("Score", lambda row: percent(row[1]), "number"),
                Column("", lambda row: Bar(row[1]), "bar"),
            ],
            id="measures",
            title="Scores",
            cursor="none",
        )

    def compose(self) -> ComposeResult:
        yield self.scores
        yield self.steps

    def show(self, history: History, record: RunRecord | None) -> None:
        self.steps.show(history.steps, "Reading the corpus…", cursor=len(history.steps))
        rows = {}
        for split, score in record.shown_scores.items() if record else ():
            rows[f"{split} {score.measure}"] = score.headline
            if score.is_skewed:
                rows[f"{split} accuracy"] = score.accuracy
            rows[f"{split} macro-F1"] = score.macro_f1
            if score.headline_baseline is not None:
                rows[f"{split} baseline"] = score.headline_baseline
        self.scores.display = bool(rows)
        self.scores.show(list(rows.items()))
