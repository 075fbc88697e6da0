"""Where a typed path leads, and where textgraph keeps things."""

import os
from pathlib import Path


def user_path(typed: str | Path) -> Path:
    # Path.expanduser raises for a name such as Excel's ~$book.csv, where this leaves it alone.
    return Path(os.path.expanduser(typed))  # noqa: PTH111


def home() -> Path:
    if chosen := os.environ.get("TEXTGRAPH_HOME"):
        return user_path(chosen)
    import platformdirs  # `build-graph` does without this import

    return platformdirs.user_data_path("textgraph")
