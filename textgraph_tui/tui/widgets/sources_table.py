"""After training on few labels: the labelled documents behind a prediction."""

from textgraph_tui.analysis.label_sources import LabelSource
from textgraph_tui.tui.widgets.document_table import DocumentTable
from textgraph_tui.tui.widgets.table import Column, Toned
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import percent


class SourcesTable(DocumentTable):
    """Labelled documents, each above the unlabelled ones that its label passed through."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(
            workspace,
            [Column("Share", self._share, "number")],
            id="label-sources",
            title="Where its label came from",
        )
        self._shares: dict[int, float] = {}

    def show_sources(self, sources: list[LabelSource]) -> None:
        positions = self.workspace.run.positions
        self._shares = {positions[each.id]: each.share for each in sources}
        walks = ([each.id, *(step.id for step in reversed(each.path))] for each in sources)
        self.show([positions[identifier] for walk in walks for identifier in walk])

    def _share(self, position: int) -> Toned:
        if position in self._shares:
            return Toned(percent(self._shares[position], 0), "plain")
        return Toned("╰ via", "muted")
