"""The models. A row here is all that the command line, the TUI and the shared tests need."""

from dataclasses import dataclass

from textgraph_tui.display import quoted
from textgraph_tui.errors import InputError
from textgraph_tui.options import Option, Options, option


@dataclass(frozen=True)
class ModelSettings(Options):
    """A model's own settings, given as --set KEY=VALUE."""

    @classmethod
    def spell(cls, option: Option) -> str:
        return f"The setting {option.name}"

    def arguments(self) -> list[str]:
        return [
            word for each, value in self.changed() for word in ("--set", f"{each.name}={value}")
        ]


@dataclass(frozen=True)
class TextGCNSettings(ModelSettings):
    hidden: int = option(200, "Width of the hidden layer.", at_least=1, at_most=10_000)
    dropout: float = option(0.5, "Share of the hidden layer dropped.", at_least=0, below=1)
    learning_rate: float = option(0.02, "Adam's step size.", above=0)
    weight_decay: float = option(0.0, "L2 penalty on the weights.", at_least=0)
    epochs: int = option(200, "The most epochs to train.", at_least=1)
    patience: int = option(10, "Stop after this many epochs with no gain.", at_least=1)


@dataclass(frozen=True)
class LinearSettings(ModelSettings):
    c: float = option(1.0, "The SVM's C: larger fits the training set more closely.", above=0)


@dataclass(frozen=True)
class ModelSpec:
    name: str
    summary: str
    paper: str | None  # a paper's model reads a known corpus with that corpus's published preset
    settings: type[ModelSettings]
    import_path: str
    transductive: bool  # it learns from the texts that it will be scored on
    uses_torch: bool = True


MODELS = {
    spec.name: spec
    for spec in (
        ModelSpec(
            "textgcn",
            "Two graph convolutions over words and documents",
            "Yao, Mao and Luo 2019, Graph Convolutional Networks for Text Classification",
            TextGCNSettings,
            "textgraph_tui.models.textgcn:TextGCN",
            transductive=True,
        ),
        ModelSpec(
            "linear",
            "TF-IDF and a linear SVM: the yardstick",
            None,
            LinearSettings,
            "textgraph_tui.models.linear:Linear",
            transductive=False,
            uses_torch=False,
        ),
    )
}
DEFAULT_MODEL = "textgcn"


def find_model(name: str) -> ModelSpec:
    if name not in MODELS:
        raise InputError(f"There is no model {quoted(name)}. Choose from: {', '.join(MODELS)}.")
    return MODELS[name]
