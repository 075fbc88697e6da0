"""Classify text with graphs. The names here are the Python API, which docs/python.md describes."""

import lazy_loader

from textgraph_tui.utils.cores import share_cores

share_cores()

# __init__.pyi lists the names. Each is imported when first used, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
