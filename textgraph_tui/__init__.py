"""Classify text with graphs. The names here are the Python API, which docs/python.md describes."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from textgraph_tui.api import build_graph, load, load_graph, predict, read, save_graph, train
    from textgraph_tui.api.fixing import ignore, mark, merge_classes, retrain, undo
    from textgraph_tui.config.settings import (
        ComputeSettings,
        GraphSettings,
        ProtocolSettings,
        ReadSettings,
    )
    from textgraph_tui.corpus.documents import Document, Split
    from textgraph_tui.errors import InputError, TextgraphError
    from textgraph_tui.estimator import TextGraphClassifier
    from textgraph_tui.graphs.npz import NamedGraph
    from textgraph_tui.runs.classifier import Classifier, Prediction

__all__ = [
    "Classifier",
    "ComputeSettings",
    "Document",
    "GraphSettings",
    "InputError",
    "NamedGraph",
    "Prediction",
    "ProtocolSettings",
    "ReadSettings",
    "Split",
    "TextGraphClassifier",
    "TextgraphError",
    "build_graph",
    "ignore",
    "load",
    "load_graph",
    "mark",
    "merge_classes",
    "predict",
    "read",
    "retrain",
    "save_graph",
    "train",
    "undo",
]

# Each is imported when first used, so that the command line starts quickly.
_HOMES = {
    **dict.fromkeys(["ignore", "mark", "merge_classes", "retrain", "undo"], "api.fixing"),
    "TextGraphClassifier": "estimator",
    "Split": "corpus.documents",
    "TextgraphError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
