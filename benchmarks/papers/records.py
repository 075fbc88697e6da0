"""The results that the repository keeps, as JSON lines."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

FOLDER = Path(__file__).parent
TRIALS = FOLDER / "trials.jsonl"
SUMMARIES = FOLDER / "summaries.jsonl"


@dataclass(frozen=True, kw_only=True)
class Record:
    row: str
    corpus: str
    flags: str  # of `train`, other than the model's settings, the seed and the hardware
    seconds: float | None
    peak_memory: int | None  # in bytes
    commit: str
    settings: dict[str, Any]  # all of them, since a default may change


@dataclass(frozen=True, kw_only=True)
class TrialRecord(Record):
    """One run. `seconds` is processor time, which is not known for a run that was resumed."""

    seed: int
    validation: float
    test: float
    hardware: str


@dataclass(frozen=True, kw_only=True)
class Summary(Record):
    """A cell as `commit` published it, whose runs were not kept. `seconds` is wall time."""

    seeds: int
    mean: float
    spread: float | None


RecordT = TypeVar("RecordT", bound=Record)


def read(path: Path, kind: type[RecordT]) -> list[RecordT]:
    lines = path.read_text("utf-8").splitlines() if path.exists() else []
    return [kind(**json.loads(line)) for line in lines]


def append(path: Path, record: Record) -> None:
    """In one write, so that neither a kill nor a second writer splits a line."""
    fields = asdict(record)
    fields["settings"] = fields.pop("settings")  # last, since it is the longest
    with path.open("ab", buffering=0) as file:
        file.write(json.dumps(fields).encode() + b"\n")
