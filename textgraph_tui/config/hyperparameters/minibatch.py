"""Settings of the networks that classify each document on its own."""

from dataclasses import KW_ONLY, dataclass

from textgraph_tui.config.hyperparameters.base import (
    ModelSettings,
    bfloat16_inference_option,
    dropout_option,
    epochs_option,
    hidden_option,
    learning_rate_option,
    patience_option,
    prefix_option,
    reach_option,
)
from textgraph_tui.config.options import option


@dataclass(frozen=True)
class MinibatchSettings(ModelSettings):
    dropout: float = dropout_option(0.5)
    learning_rate: float = learning_rate_option(0.001)
    batch_size: int = option(32, "The minibatch size.", at_least=1)
    max_tokens: int = option(
        350, "Read only this many of a text's words.", at_least=1, at_most=1_000_000
    )
    epochs: int = epochs_option(50)
    patience: int = patience_option(4)
    _: KW_ONLY  # so that the subclasses' settings keep their positions
    ema_epochs: float = option(
        1.0, "The span of the weights' moving average, which is what is scored.", at_least=1
    )

    @property
    def for_less_memory(self) -> str:
        return "a lower batch_size or max_tokens, or fewer words (--max-words)"


@dataclass(frozen=True)
class MaxAggregationSettings(MinibatchSettings):
    """Of the networks that train their word vectors, and take each word's strongest message."""

    learning_rate: float = learning_rate_option(0.005)
    reach: int = reach_option(3)
    _: KW_ONLY  # so that the subclasses' settings keep their positions
    embedding_rate_factor: float = option(
        4.0, "The word vectors' learning rate, as a multiple of learning_rate.", above=0
    )


@dataclass(frozen=True)
class TextLevelSettings(MaxAggregationSettings):
    min_pair_count: int = option(2, "Rarer pairs share the public edge.", at_least=1)
    layer_norm: bool = option(True, "Normalise the document's vector, which the paper does not.")


@dataclass(frozen=True)
class GFNSettings(MaxAggregationSettings):
    fusion_rate: float = option(0.05, "The fusion head's learning rate.", above=0)
    edge_weights: bool = option(False, "Weigh edges as the view does, and not all by 1.")
    residual: bool = option(True, "Add a word's own vector to the maximum of its messages.")
    public_edge: bool = option(True, "Gates start at 1, and rare or new pairs share one.")


@dataclass(frozen=True)
class TextINGSettings(MinibatchSettings):
    dropout: float = dropout_option(0.25)
    patience: int = patience_option(5)
    learning_rate: float = learning_rate_option(0.005)
    batch_size: int = option(64, "The minibatch size.", at_least=1)
    hidden: int = hidden_option(96)
    reach: int = reach_option(2)
    steps: int = option(2, "Gated steps, which share their weights.", at_least=0, at_most=100)
    _: KW_ONLY
    word_dropout: float = option(0.0, "Dropout of whole word vectors.", at_least=0, below=1)


@dataclass(frozen=True)
class TextINGEncoderSettings(TextINGSettings):
    max_tokens: int = option(256, "Read only this many of a text's subwords.", at_least=4)
    prefix: str | None = prefix_option()
    bfloat16_inference: bool = bfloat16_inference_option()


@dataclass(frozen=True)
class CNNSettings(MinibatchSettings):
    filters: int = option(100, "Filters of each width: 3, 4 and 5.", at_least=1, at_most=10_000)


@dataclass(frozen=True)
class LSTMSettings(MinibatchSettings):
    learning_rate: float = learning_rate_option(0.003)
    hidden: int = hidden_option(128)
    backwards: bool = option(True, "Read the text from its last word to its first.")
