"""Expected failures become a message on the screen, and the app goes on."""

from collections.abc import Iterator
from contextlib import contextmanager

from textual.dom import DOMNode
from textual.notifications import SeverityLevel

from textgraph_tui.errors import TextgraphError, describe
from textgraph_tui.utils.display import printable

EXPECTED = (TextgraphError, OSError, MemoryError)
_READ_IN_A_SECOND = 15  # characters


def tell(node: DOMNode, message: str, severity: SeverityLevel = "information") -> None:
    node.app.clear_notifications()
    seconds = max(4 if severity == "information" else 12, len(message) / _READ_IN_A_SECOND)
    node.app.notify(printable(message), severity=severity, timeout=seconds, markup=False)


@contextmanager
def telling_faults(node: DOMNode) -> Iterator[None]:
    try:
        yield
    except EXPECTED as error:
        tell(node, describe(error), "error")
