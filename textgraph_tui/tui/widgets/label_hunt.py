"""How a hunt is going."""

from textual.widgets import Static

from textgraph_tui.labelling.hunting import FEW_REMAIN, Hunt
from textgraph_tui.labelling.pool import PoolLabels
from textgraph_tui.tui.text import MUTED, WARNING, lines, name, plain

_HUNT_KEYS = "⏎ if it is one. If not, give its class, ^o for none of these, or ^n. Esc ends this."
_MULTI_LABEL_KEYS = "⏎ if it is one. If not, untick it with Tab, or ^n. Esc ends this."
_SEARCH_KEYS = "Label an example. Then type its class, and ^l hunts for more. Esc ends this."


class HuntPanel(Static):
    """What has been found, and what is likely to be. It is hidden outside a hunt."""

    def __init__(self) -> None:
        super().__init__(classes="panel")

    def show(self, hunt: Hunt | None, labels: PoolLabels) -> None:
        self.display = hunt is not None
        if hunt is None:
            return
        self.border_title = plain("Hunting " if hunt.label else "Texts like ") + name(hunt.name)
        if not hunt.label:
            self.update(plain(_SEARCH_KEYS, MUTED))
            return
        found = plain(f"{hunt.found(labels):,} found", "bold")
        if hunt.few_remain:
            self.update(lines([found, "", plain(FEW_REMAIN, WARNING)]))
            return
        expected, count = hunt.expected_finds(labels)
        outlook = f"About {round(expected)} in the next {count}" if round(expected) else ""
        keys = _MULTI_LABEL_KEYS if labels.is_multi_label else _HUNT_KEYS
        self.update(lines([found, outlook, "", plain(keys, MUTED)]))
