"""The documents behind a class or a cell of the confusion matrix."""

from textual.app import ComposeResult

from textgraph_tui.analysis.query import Query
from textgraph_tui.tui.screens.run_page import RunPage
from textgraph_tui.tui.widgets.document_list import DocumentList
from textgraph_tui.tui.workspace import Workspace


class Documents(RunPage):
    """The documents behind what you chose. The line at the top names the filters."""

    AUTO_FOCUS = "DocumentTable"

    def __init__(self, workspace: Workspace, query: Query) -> None:
        super().__init__(workspace, "Documents")
        self._query = query

    def body(self) -> ComposeResult:
        yield DocumentList(self.workspace, self._query)
