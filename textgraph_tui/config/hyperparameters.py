"""Each model's hyperparameters, with their defaults and ranges."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

from textgraph_tui.config.options import Option, Options, option
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted


@dataclass(frozen=True)
class ModelSettings(Options):
    """A model's hyperparameters, given as --set KEY=VALUE."""

    @property
    def for_less_memory(self) -> str:
        return "a smaller graph (--min-count, --max-words or --top-k)"

    @property
    def keeps_scarce_labels(self) -> bool:
        """Whether the model cross-validates itself, so that no scarce label need be held out."""
        return False

    def narrower(self) -> dict[str, Self]:
        """These settings with narrower layers or vectors, by the flag that gives each."""
        return {
            f"--set {name}={width}": replace(self, **{name: width})
            for name in ("hidden", "width")
            for share in (2, 4)
            if (width := getattr(self, name, 0) // share)
        }

    @classmethod
    def spell(cls, option: Option) -> str:
        return f"The setting {option.name}"

    def arguments(self) -> list[str]:
        return [
            word for each, value in self.changed() for word in ("--set", f"{each.name}={value}")
        ]


def hidden_option(default: int) -> int:
    return option(default, "Width of the hidden layers.", at_least=1, at_most=10_000)


def dropout_option(default: float) -> float:
    return option(default, "The dropout rate.", at_least=0, below=1)


def learning_rate_option(default: float) -> float:
    return option(default, "The learning rate.", above=0)


def epochs_option(default: int) -> int:
    return option(default, "The most epochs to train.", at_least=1)


def patience_option(default: int) -> int:
    return option(default, "Stop after this many epochs with no better validation.", at_least=1)


def reach_option(default: int) -> int:
    return option(default, "Link words up to this many tokens apart.", at_least=1, at_most=1000)


OWN_POOLING = "auto"
POOLINGS = (OWN_POOLING, "mean", "first", "last")


def pooling_option() -> str:
    return option(
        OWN_POOLING,
        "The encoder's own, its tokens' mean, or the first or last token.",
        choices=POOLINGS,
    )


def prefix_option() -> str | None:
    return option(None, "Put before each text for the encoder. Default: the encoder's own.")


def bfloat16_inference_option() -> bool:
    return option(False, "Also score and predict in bfloat16, where the device has it.")


def spaced_prefix(prefix: str) -> str:
    """The prefix with a trailing space, which `--set` would have stripped."""
    return f"{prefix} " if prefix[-1:].strip() else prefix


@dataclass(frozen=True)
class LinearSettings(ModelSettings):
    c: float = option(1.0, "The SVM's C: larger fits the training set more closely.", above=0)


AUTO, STACKING, PROPAGATION, BOTH = "auto", "stacking", "propagation", "both"


@dataclass(frozen=True)
class GraphLinearSettings(ModelSettings):
    graph: bool = option(True, "Use word vectors and neighbours from the graph.")
    pairs: bool = option(True, "Use pairs of adjacent words.")
    characters: bool | None = option(
        None, "Use character n-grams. Default: if most words are rare."
    )
    width: int = option(300, "Width of the word vectors.", at_least=1, at_most=2000)
    max_tokens: int = option(
        1024, "With --encoder: read this many subwords, in windows.", at_least=4
    )
    pooling: str = pooling_option()
    prefix: str | None = prefix_option()
    keep_encoder: bool = option(False, "Use --encoder even where it does not help.")
    strategy: str = option(
        AUTO,
        "Stack classifiers, propagate labels, or both. auto propagates where they are few.",
        choices=(AUTO, STACKING, PROPAGATION, BOTH),
    )

    @property
    def keeps_scarce_labels(self) -> bool:
        # Without the graph it is a baseline, and is split as the others are.
        return self.graph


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
    prefix: str | None = prefix_option()
    bfloat16_inference: bool = bfloat16_inference_option()
    unpadded: bool = option(True, "On a CPU, pack a batch's texts and use a faster dropout.")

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
    select_share: bool = option(
        True, "After training, choose λ on validation. If false, keep graph_share."
    )


@dataclass(frozen=True)
class BertGATSettings(JointSettings):
    hidden: int = option(32, "Width of each head.", at_least=1, at_most=10_000)
    heads: int = option(8, "Attention heads in the first layer.", at_least=1, at_most=100)


@dataclass(frozen=True)
class MfeGCNSettings(JointSettings):
    twins: bool = option(True, "Add a copy of each training text with synonym replacement.")
