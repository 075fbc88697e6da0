"""The settings that keep words and patterns from a model, in training and in every prediction."""

from dataclasses import dataclass

from textgraph_tui.config.options import Options, Repeated, option


@dataclass(frozen=True)
class IgnoreSettings(Options):
    ignore_word: Repeated = option(
        None, "A word that the model removes from every text, new ones too. Repeatable."
    )
    ignore_pattern: Repeated = option(
        None, "A regular expression whose matches it removes likewise. Repeatable."
    )
