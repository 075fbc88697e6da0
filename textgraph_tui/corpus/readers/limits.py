"""Bounds on input, far above real use. docs/data.md lists them."""

from textgraph_tui.corpus.cells import MAX_NESTING
from textgraph_tui.errors import InputError

MAX_FIELD_LENGTH = 10_000_000  # and that of a line, except in JSON
# JSON may spell one character with several. A longer line would take over 300 MB to refuse.
MAX_JSON_LINE_LENGTH = 25_000_000
# A .json file is often one line.
MAX_JSON_LENGTH = 2_000_000_000
# A graph file's array of ids is as wide as the longest one.
MAX_ID_LENGTH = 1000
MAX_CLASSES = 10_000
LESS_NESTING = f"The limit is {MAX_NESTING} levels of lists and objects. Use flat objects."

# Prose unpacks to about four times its size.
_MAX_EXPANSION = 100
_ALWAYS_UNPACKED = 32_000_000


def max_unpacked(packed: int) -> int:
    """The most bytes that a compressed file of this size may unpack to."""
    return max(_ALWAYS_UNPACKED, _MAX_EXPANSION * packed)


def check_expansion(name: str, unpacked: int, packed: int) -> None:
    """Raise an InputError for what may be a decompression bomb."""
    if unpacked > max_unpacked(packed):
        raise InputError(
            f"{name} unpacks to over {_MAX_EXPANSION} times its size, which is the limit. "
            "If you trust it, save it as an uncompressed CSV or JSON Lines file."
        )
