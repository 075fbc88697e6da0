"""Libraries that are installed only with one of textgraph's extras."""

import importlib
from typing import Any

from textgraph_tui.errors import InputError


def optional(module: str, purpose: str, packages: str | None = None) -> Any:
    """Import `module`, or say that `purpose` needs `packages`, by default the module's own."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0]
        remedy = f"pip install {packages or package}"
        raise InputError(f"{purpose} needs {package}. Run: {remedy}") from error
