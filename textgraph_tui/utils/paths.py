"""Where a typed path leads, and where textgraph keeps things."""

import os
from contextlib import suppress
from pathlib import Path


def user_path(typed: str | Path) -> Path:
    # Path.expanduser raises for a name such as Excel's ~$book.csv, where this leaves it alone.
    return Path(os.path.expanduser(typed))  # noqa: PTH111


def home() -> Path:
    if chosen := os.environ.get("TEXTGRAPH_HOME"):
        return user_path(chosen)
    import platformdirs  # `build-graph` does without this import

    return platformdirs.user_data_path("textgraph")


def cache_folder() -> Path:
    """For what can be computed again. It may not exist, if the home folder is read-only."""
    folder = home() / "cache"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder
