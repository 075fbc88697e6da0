"""The results that the repository keeps, as JSON lines."""

import base64
import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDER = Path(__file__).parent
TRIALS = FOLDER / "trials.jsonl"


@dataclass(frozen=True, kw_only=True)
class Record:
    """One run. `seconds` is processor time, and is None for a run that was resumed or on a GPU."""

    row: str
    corpus: str
    flags: str  # of `train`, other than the model's settings, the seed and the hardware
    seconds: float | None
    peak_memory: int | None  # in bytes
    commit: str
    settings: dict[str, Any]  # all of them, since a default may change
    seed: int
    validation: float
    test: float
    hardware: str
    note: str = ""  # how it differs from the same run made by the command today
    correct: str = ""  # if its row is in a paired test: `packed`, over the test documents


def read(path: Path) -> list[Record]:
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [Record(**json.loads(line)) for line in lines]


def append(path: Path, record: Record) -> None:
    """In one write, so that neither a kill nor a second writer splits a line."""
    fields = asdict(record)
    fields["settings"] = fields.pop("settings")  # last, since it is the longest
    with path.open("ab", buffering=0) as file:
        file.write(json.dumps(fields).encode() + b"\n")


def packed(flags: NDArray[np.bool_]) -> str:
    return base64.b64encode(zlib.compress(flags.tobytes(), 9)).decode()


def unpacked(text: str) -> NDArray[np.bool_]:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), np.bool_)
