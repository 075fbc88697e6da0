"""The documents behind the row under the cursor, in the room that a short list leaves."""

from collections.abc import Sequence

from textual import on
from textual.message import Message

from textgraph_tui.tui.text import plain
from textgraph_tui.tui.widgets.document_table import DocumentTable, prediction_columns
from textgraph_tui.tui.widgets.table import Table
from textgraph_tui.tui.workspace import Workspace
from textgraph_tui.utils.display import one_line


class DocumentsBelow(DocumentTable):
    """It is shown only on a tall terminal, beneath a widget of the class `above-documents`."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace, prediction_columns(workspace), title="Documents")

    def show_titled(self, title: str, positions: Sequence[int]) -> None:
        self.border_title = plain(one_line(f"{title}: {len(positions):,}"))
        self.show(positions, "None.")

    @on(Table.Highlighted)
    @on(Table.HeaderClicked)
    def _keep_from_the_pane(self, event: Message) -> None:
        event.stop()
