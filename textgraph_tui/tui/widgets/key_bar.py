"""The footer. Textual's mounts a widget for each key, which delays every change of focus."""

from textual.content import Content
from textual.style import Style
from textual.widget import Widget


class KeyBar(Widget):
    """The keys that work now, as many as fit. A click presses one."""

    DEFAULT_CSS = "KeyBar { dock: bottom; height: 1; background: $footer-background; }"
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.auto_links = False
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Content:
        entries: dict[str, Content] = {}  # by action, which may have several keys
        for _, binding, is_enabled, _ in self.screen.active_bindings.values():
            if binding.show and is_enabled and binding.action not in entries:
                key = self.app.get_key_display(binding)
                entry = Content.assemble(
                    (key, "bold $footer-key-foreground"), f" {binding.description}"
                )
                click = Style.from_meta({"@click": f"app.simulate_key({binding.key!r})"})
                entries[binding.action] = entry.stylize(click)
        shown, width = list(entries.values()), self.size.width
        while shown and sum(each.cell_length + 1 for each in shown) - 1 > width:
            shown.pop()
        spare = width - sum(each.cell_length for each in shown)
        return Content(" " * min(3, max(1, spare // max(1, len(shown))))).join(shown)
