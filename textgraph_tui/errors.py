"""Expected failures. Each message says what is wrong, then what to do about it."""

from pathlib import Path

INTERRUPTED = 130  # the exit code


class TextgraphError(Exception):
    exit_code = 1


class InputError(TextgraphError, ValueError):
    """The user's input or flags are at fault.

    It is a ValueError, as scikit-learn's conventions ask. So a handler that takes a ValueError for
    damage to a file must let this one through first.
    """

    exit_code = 2


def describe(error: BaseException) -> str:
    """The cause of a failure, as one message for people."""
    if isinstance(error, TextgraphError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory. Shrink the graph with --min-count, --max-words or --top-k."
    if isinstance(error, ModuleNotFoundError):  # as in the small install for serving
        return f"This needs {error.name}, which is not installed. In the clone, run: pip install ."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"


def check_version(path: Path | str, version: int, newest: int) -> None:
    if version > newest:
        raise InputError(
            f"{path} has format version {version}, and this textgraph reads up to version "
            f"{newest}. Upgrade textgraph."
        )


def cause_in(said: str) -> str:
    """The error message in what a failed command wrote to standard error."""
    _, heading, message = f"\n{said.strip()}".rpartition("\nError: ")
    return message if heading else said.strip().rpartition("\n")[2]
