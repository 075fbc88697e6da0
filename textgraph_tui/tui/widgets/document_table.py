"""A table of a run's documents. Its rows open, and can be marked."""

from collections.abc import Sequence

from textgraph_tui.labels.names import shown
from textgraph_tui.tui.navigation import OpenDocument
from textgraph_tui.tui.widgets.table import Column, Table, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import percent


class DocumentTable(Table[int]):
    """The items are positions in the corpus."""

    def __init__(
        self,
        workspace: Workspace,
        columns: Sequence[Column[int]],
        *,
        last: Column[int] | None = None,
        id: str | None = None,
        title: str | None = None,
    ) -> None:
        """The id and the label come before these columns, and by default the text after them."""
        self.workspace = workspace
        every: list[Column[int]] = [
            Column("Id", workspace.review.corpus.ids.__getitem__, "id"),
            Column("Label", self._label),
            *columns,
            last or Column("Text", workspace.text_or_cause, "rest"),
        ]
        super().__init__(every, id=id, title=title)

    def action_select(self) -> None:
        if self.current is not None:
            self.post_message(OpenDocument(self.workspace, self.current, self))

    def _label(self, position: int) -> Toned:
        review = self.workspace.review
        label = review.label_of(position) or "–"
        mark = self.workspace.marks.current.get(review.corpus.ids[position])
        if mark is None:
            return Toned(label, "plain")
        return Toned(f"⊘ {label}" if mark.excluded else f"✎ {shown(mark.label or ())}", "against")


def split_column(workspace: Workspace, needs: int = 0) -> Column[int]:
    return Column("Split", lambda at: workspace.review.verdict(at).split, needs=needs)


def prediction_columns(workspace: Workspace) -> list[Column[int]]:
    review = workspace.review

    def predicted(position: int) -> Toned:
        verdict = review.verdict(position)
        if verdict.label is None:
            return Toned(verdict.predicted, "plain")
        if verdict.is_mistake:
            return Toned(f"✗ {verdict.predicted}", "bad")
        return Toned(f"✓ {verdict.predicted}", "good")

    return [
        Column("Predicted", predicted),
        Column("Conf.", lambda at: percent(review.confidence[at], 0), "number"),
    ]
