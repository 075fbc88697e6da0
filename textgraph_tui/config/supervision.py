"""The settings that give the default model more than labels: class names and links."""

from dataclasses import dataclass

from textgraph_tui.config.options import Options, option


@dataclass(frozen=True)
class SupervisionSettings(Options):
    classes: str | None = option(
        None, "A file with one class a line, then optionally a tab and a description."
    )
    links: str | None = option(
        None, "A file with the ids of two related documents a line, then optionally a weight."
    )
