"""The files of a run folder. docs/formats.md describes each."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError

from textgraph_tui.errors import InputError

# Of runs, model files and pickles. `migrations` brings older ones to it.
FORMAT_VERSION = 2

RECORD = "run.json"
EVENTS = "events.jsonl"
DOCUMENTS = "documents.jsonl"
NAMES = "names.json"
CORPUS = "corpus.safetensors"
WEIGHTS = "weights.safetensors"
PREDICTIONS = "predictions.safetensors"
CROSS_VALIDATION = "cross-validation.safetensors"
MAP = "map.safetensors"
SYNONYMS = "synonyms.json"
THRESHOLDS = "thresholds.json"
MARKS = "marks.jsonl"
CHECKPOINTS = "checkpoints"
STOP = "stop"

# A model that is refitted never changes its encoder, so only WEIGHTS has the keys that begin so.
ENCODER_KEYS = "encoder."

DAMAGED = "is missing or damaged"


def earlier_weights(holdout: str) -> str:
    """The file of the weights that predicted a held-out split or fold, such as "validation"."""
    return f"{holdout}-{WEIGHTS}"


@contextmanager
def reading(path: Path, remedy: str = "Restore it, or train the run again.") -> Iterator[Path]:
    """Reports a failure in the block as damage to the file.

    Put only reading and parsing in it, or a bug elsewhere would be blamed on the file.
    """
    try:
        yield path
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RecursionError,
        SafetensorError,
    ) as error:
        raise InputError(f"{path} {DAMAGED} ({error}). {remedy}") from error
