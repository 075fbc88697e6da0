"""The documents behind a finding, a class, a cell of the confusion matrix or a part of the map."""

from textual.app import ComposeResult

from textgraph_tui.tui.navigation import ListDocuments
from textgraph_tui.tui.screens.run_page import RunPage
from textgraph_tui.tui.subject import Subject
from textgraph_tui.tui.widgets.document_list import DocumentList


class Documents(RunPage):
    """The documents behind what you chose. The preview has the evidence for the one under the
    cursor, and Enter draws its neighbourhood. Select several, or all, to mark them at once.
    """

    AUTO_FOCUS = "DocumentTable"

    def __init__(self, request: ListDocuments) -> None:
        super().__init__(request.workspace, request.title)
        self._request = request

    def body(self) -> ComposeResult:
        request = self._request
        yield DocumentList(self.workspace, request.query, request.within, self.own_subject().ignore)

    def own_subject(self) -> Subject:
        return self._request.subject or Subject()
