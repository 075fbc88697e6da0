"""Libraries that are installed only with one of textgraph's extras."""

import importlib
from typing import Any

from textgraph_tui.errors import InputError


def optional(module: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        raise InputError(f"{purpose} needs {package}. Run: pip install {package}") from error
