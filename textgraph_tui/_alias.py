"""Classify text with graphs. This package has the public names of `textgraph_tui`."""

# CMakeLists.txt installs this file as textgraph/__init__.py.
from typing import TYPE_CHECKING

import textgraph_tui

if TYPE_CHECKING:
    from textgraph_tui import *  # noqa: F403
else:
    __all__ = textgraph_tui.__all__
    __dir__ = textgraph_tui.__dir__
    __getattr__ = textgraph_tui.__getattr__
