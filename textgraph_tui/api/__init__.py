"""The Python API, which the root of the package exports and docs/python.md describes."""

from typing import Any

import textgraph_tui


def __getattr__(name: str) -> Any:
    """This was one module when it was released, and `api.train` must keep working."""
    if name not in dir(textgraph_tui):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(textgraph_tui, name)
