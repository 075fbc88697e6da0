"""Settings of the linear classifiers, the default model among them."""

from dataclasses import dataclass

from textgraph_tui.config.hyperparameters.base import ModelSettings, pooling_option, prefix_option
from textgraph_tui.config.options import option


@dataclass(frozen=True)
class LinearSettings(ModelSettings):
    c: float = option(1.0, "The SVM's C: larger fits the training set more closely.", above=0)


@dataclass(frozen=True)
class GraphLinearSettings(ModelSettings):
    graph: bool = option(True, "Use word vectors and neighbours from the graph.")
    pairs: bool = option(True, "Use pairs of adjacent words.")
    characters: bool | None = option(
        None, "Use character n-grams. Default: if most words are rare."
    )
    width: int = option(300, "Width of the word vectors.", at_least=1, at_most=2000)
    max_tokens: int = option(256, "With --encoder: read this many subwords.", at_least=4)
    pooling: str = pooling_option()
    prefix: str | None = prefix_option()
