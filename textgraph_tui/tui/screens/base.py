"""What every screen has: a title, a footer of keys and a way back."""

from rich.cells import cell_len
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.content import Content
from textual.messages import Prune
from textual.reactive import reactive
from textual.screen import Screen
from textual.widget import Widget

from textgraph_tui.tui.text import MUTED, WARNING, clipped, plain
from textgraph_tui.tui.widgets.key_bar import KeyBar
from textgraph_tui.utils.display import one_line


class _Heading(Widget):
    trail: reactive[tuple[str, ...]] = reactive(())
    status = reactive("")
    activity = reactive("")

    def render(self) -> Content:
        right = plain(f" {self.status}", WARNING) + plain("  ? Help", MUTED)
        if self.activity:
            right = plain(f" {self.activity}", "$text-primary") + right
        width = max(0, self.size.width - right.cell_length)
        steps = [f" › {one_line(step)}" for step in self.trail]
        if len(steps) > 1:  # the run's name gives way to the page's
            spare = width - cell_len("textgraph" + "".join(steps[1:]))
            steps[0] = clipped(steps[0], max(12, spare))
        left = plain("textgraph", "bold") + plain("".join(steps))
        return left.truncate(width, ellipsis=True, pad=True) + right


class Page(Screen[None]):
    """The docstring of each kind of page is what the help screen says about it."""

    BINDINGS = [Binding("escape", "back", "Back", tooltip="Go back to the screen before")]

    def __init__(self, *trail: str) -> None:
        super().__init__()
        self._heading = _Heading(id="heading")
        self.set_trail(*trail)
        # Textual sets these after the first layout, and would then style and lay out again.
        breakpoints = self.app.HORIZONTAL_BREAKPOINTS, self.app.VERTICAL_BREAKPOINTS
        for cells, steps in zip(self.app.size, breakpoints, strict=True):
            self.add_class(*[name for least, name in steps or () if cells >= least][-1:])

    def compose(self) -> ComposeResult:
        yield self._heading
        yield from self.body()
        yield KeyBar()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def set_trail(self, *trail: str) -> None:
        self._heading.trail = trail

    def set_status(self, status: str) -> None:
        """A few words for the right end of the heading."""
        self._heading.status = status

    def set_activity(self, activity: str) -> None:
        """The progress of long work, beside the status."""
        self._heading.activity = activity

    @on(Prune)
    def _cancel_workers(self) -> None:
        """Cancel its workers now: Textual would remove the widgets that they draw on first."""
        for node in self.walk_children(with_self=True):
            self.workers.cancel_node(node)

    def action_back(self) -> None:
        if self.is_active:
            self.app.pop_screen()
