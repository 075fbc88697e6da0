"""Settings of the models that fine-tune an encoder."""

from dataclasses import KW_ONLY, dataclass

from textgraph_tui.config.hyperparameters.base import (
    ModelSettings,
    bfloat16_inference_option,
    dropout_option,
    hidden_option,
    patience_option,
    pooling_option,
    prefix_option,
)
from textgraph_tui.config.options import option


@dataclass(frozen=True)
class BertSettings(ModelSettings):
    learning_rate: float | None = option(
        None, "The encoder's learning rate. Default: by its width.", above=0
    )
    batch_size: int = option(16, "Documents encoded at once.", at_least=1)
    accumulation: int = option(
        1, "Gradient accumulation: batches in an update.", at_least=1, at_most=10_000
    )
    max_tokens: int = option(256, "Read only this many of a text's subwords.", at_least=4)
    pooling: str = pooling_option()
    epochs: int = option(4, "The most epochs of fine-tuning.", at_least=1)
    least_updates: int = option(
        30, "The fewest updates in an epoch; a small set is repeated.", at_least=1, at_most=100_000
    )
    patience: int = patience_option(3)
    _: KW_ONLY  # so that the subclasses' settings keep their positions
    prefix: str | None = prefix_option()
    bfloat16_inference: bool = bfloat16_inference_option()

    @property
    def for_less_memory(self) -> str:
        if self.batch_size == 1:
            return "a lower max_tokens, or a smaller --encoder"
        return (
            f"--set batch_size={self.batch_size // 2} --set accumulation={self.accumulation * 2}, "
            "a lower max_tokens, or a smaller --encoder"
        )


@dataclass(frozen=True)
class JointSettings(BertSettings):
    graph_share: float = option(
        0.7, "λ: the graph's share of the probabilities.", at_least=0, at_most=1
    )
    joint_epochs: int = option(2, "The most epochs with the graph.", at_least=1)
    graph_steps: int = option(200, "Steps that the graph layers first take alone.", at_least=0)
    graph_rate: float = option(0.001, "The graph layers' learning rate.", above=0)
    hidden: int = hidden_option(200)
    dropout: float = dropout_option(0.5)
    _: KW_ONLY
    select_share: bool | None = option(
        None, "After training, choose λ on validation. Default: unless graph_share is changed."
    )

    @property
    def selects_share(self) -> bool:
        if self.select_share is None:
            return self.graph_share == JointSettings.graph_share
        return self.select_share


@dataclass(frozen=True)
class BertGATSettings(JointSettings):
    hidden: int = option(32, "Width of each head.", at_least=1, at_most=10_000)
    heads: int = option(8, "Attention heads in the first layer.", at_least=1, at_most=100)


@dataclass(frozen=True)
class MfeGCNSettings(JointSettings):
    twins: bool = option(True, "Add a copy of each training text with synonym replacement.")
