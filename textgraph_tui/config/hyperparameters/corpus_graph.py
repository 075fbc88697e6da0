"""Settings of the models that train on graphs of the whole corpus."""

from dataclasses import KW_ONLY, dataclass
from itertools import pairwise

from textgraph_tui.config.hyperparameters.base import (
    ModelSettings,
    dropout_option,
    epochs_option,
    hidden_option,
    learning_rate_option,
    patience_option,
    reach_option,
)
from textgraph_tui.config.options import option
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted


@dataclass(frozen=True)
class TextGCNSettings(ModelSettings):
    hidden: int = hidden_option(200)
    dropout: float = dropout_option(0.5)
    learning_rate: float = learning_rate_option(0.02)
    weight_decay: float = option(0.0, "L2 penalty on the weights.", at_least=0)
    epochs: int = epochs_option(200)
    patience: int = patience_option(10)


@dataclass(frozen=True)
class SGCSettings(ModelSettings):
    penalty: float | None = option(None, "The L2 penalty. Default: chosen on validation.", above=0)
    iterations: int = option(30, "L-BFGS iterations for each penalty.", at_least=1)
    steps: int = option(2, "K: the steps of propagation.", at_least=2, at_most=100)
    average: bool = option(False, "S²GC: average the features of steps 2 to K.")


# The input and output nodes of each of HeteGCN's matrices.
HETEGCN_LAYERS = {
    "F": ("words", "words"),
    "X": ("words", "documents"),
    "TX": ("documents", "words"),
    "N": ("documents", "documents"),
}
_SCALINGS = ("raw", "row", "sym")


@dataclass(frozen=True)
class HeteGCNSettings(ModelSettings):
    path: str = option("F-X", "Layers in the order applied, from F, X, TX and N.")
    x_scaling: str = option(
        "raw", "Normalisation of X: none, by row, or symmetric.", choices=_SCALINGS
    )
    f_scaling: str = option("sym", "The same for F.", choices=_SCALINGS)
    neighbors: int = option(
        25, "Each document's nearest neighbours in N.", at_least=1, at_most=1000
    )
    hidden: int = hidden_option(200)
    dropout: float = dropout_option(0.0)
    learning_rate: float = learning_rate_option(0.002)
    penalty: float = option(0.0, "L2 penalty on the weights after the first.", at_least=0)
    epochs: int = epochs_option(300)
    patience: int = patience_option(30)

    @property
    def layers(self) -> list[str]:
        return [name.strip() for name in self.path.upper().split("-")]

    def __post_init__(self) -> None:
        super().__post_init__()
        if fault := self._fault():
            raise InputError(
                f"The path {quoted(self.path)} is impossible: {fault}. "
                "Try F-X, TX-X, X-TX-X or X-N."
            )

    def _fault(self) -> str | None:
        for name in self.layers:
            if name not in HETEGCN_LAYERS:
                return f"{quoted(name)} is not one of {', '.join(HETEGCN_LAYERS)}"
        for first, second in pairwise(self.layers):
            if (given := HETEGCN_LAYERS[first][1]) != (read := HETEGCN_LAYERS[second][0]):
                return f"{first} gives vectors for {given}, and {second} reads those of {read}"
        if HETEGCN_LAYERS[self.layers[-1]][1] != "documents":
            return "it ends on words, and only documents have labels"
        return None


@dataclass(frozen=True)
class PTESettings(ModelSettings):
    training: str = option(
        "joint", "Joint training, or pre-training and fine-tuning.", choices=("joint", "pretrain")
    )
    width: int = option(100, "Width of the word vectors.", at_least=1, at_most=10_000)
    reach: int = reach_option(5)
    negatives: int = option(5, "Negative samples for each edge.", at_least=1, at_most=1000)
    samples: int = option(20, "Edges sampled from a network, per token.", at_least=1, at_most=10**6)
    learning_rate: float = learning_rate_option(0.025)
    c: float = option(0.1, "The logistic regression's C.", above=0)
    epochs: int = option(4, "Validations in each stage.", at_least=1)


WORD_GRAPHS = ("sequential", "semantic", "syntactic")


@dataclass(frozen=True)
class ThreeGraphSettings(TextGCNSettings):
    parser: str = option("en_core_web_sm", "A spaCy model's name, or its folder.")
    parsed_characters: int = option(
        3000, "Parse only this much of a text.", at_least=1, at_most=1_000_000
    )
    lstm_epochs: int = option(2, "The most epochs to train the LSTM.", at_least=1)
    similarity: float = option(
        0.05, "The cosine threshold of a semantic edge.", at_least=-1, below=1
    )
    related: int = option(5, "Semantic edges for each word of one text.", at_least=1)
    _: KW_ONLY  # so that the subclasses' settings keep their positions
    without: str | None = option(None, "Leave this graph out.", choices=WORD_GRAPHS)

    @property
    def graphs(self) -> list[str]:
        return [name for name in WORD_GRAPHS if name != self.without]


@dataclass(frozen=True)
class MergedSettings(ThreeGraphSettings):
    merge: str = option(
        "learned", "How the graphs' edge weights are pooled.", choices=("learned", "mean", "max")
    )


@dataclass(frozen=True)
class TensorGCNSettings(ThreeGraphSettings):
    learning_rate: float = learning_rate_option(0.05)
    epochs: int = epochs_option(300)
    patience: int = patience_option(30)
    between_rate: float = option(5e-5, "The learning rate of the weights between graphs.", above=0)
    input_dropout: float = option(0.8, "Dropout of the nodes' input rows.", at_least=0, below=1)
    inter_graph: bool = option(True, "Propagate between a node's copies in the graphs.")
    shared_weights: bool = option(False, "One set of weights for all the graphs.")
