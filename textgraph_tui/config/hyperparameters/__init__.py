"""Each model's hyperparameters, with their defaults."""

from textgraph_tui.config.hyperparameters.base import (
    OWN_POOLING,
    POOLINGS,
    ModelSettings,
    spaced_prefix,
)
from textgraph_tui.config.hyperparameters.corpus_graph import (
    WORD_GRAPHS,
    HeteGCNSettings,
    MergedSettings,
    PTESettings,
    SGCSettings,
    TensorGCNSettings,
    TextGCNSettings,
    ThreeGraphSettings,
)
from textgraph_tui.config.hyperparameters.fine_tuning import (
    BertGATSettings,
    BertSettings,
    JointSettings,
    MfeGCNSettings,
)
from textgraph_tui.config.hyperparameters.linear import GraphLinearSettings, LinearSettings
from textgraph_tui.config.hyperparameters.minibatch import (
    CNNSettings,
    GFNSettings,
    LSTMSettings,
    MinibatchSettings,
    TextINGEncoderSettings,
    TextINGSettings,
    TextLevelSettings,
)

__all__ = [
    "OWN_POOLING",
    "POOLINGS",
    "WORD_GRAPHS",
    "BertGATSettings",
    "BertSettings",
    "CNNSettings",
    "GFNSettings",
    "GraphLinearSettings",
    "HeteGCNSettings",
    "JointSettings",
    "LSTMSettings",
    "LinearSettings",
    "MergedSettings",
    "MfeGCNSettings",
    "MinibatchSettings",
    "ModelSettings",
    "PTESettings",
    "SGCSettings",
    "TensorGCNSettings",
    "TextGCNSettings",
    "TextINGEncoderSettings",
    "TextINGSettings",
    "TextLevelSettings",
    "ThreeGraphSettings",
    "spaced_prefix",
]
