"""`build-graph` and `check` as processes on 300,000 short rows, in each of three formats."""

import argparse
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars

import textgraph_tui as tg
from benchmarks.common import corpus_path, hardware, run_from
from benchmarks.synthetic import SHORT_TEXTS, documents
from textgraph_tui.events import silent

ROWS, ROUNDS = 300_000, 3


def seconds(checkout: Path, *arguments: str | Path) -> float:
    started = time.perf_counter()
    run_from(checkout, *arguments)
    return time.perf_counter() - started


def tables() -> dict[str, polars.DataFrame]:
    """Few words, where reading is most of the work, and a vocabulary that grows as English does."""
    real = tg.read(corpus_path("banking77"), report=silent)
    repeated = ({"text": each.text, "label": each.label} for each in islice(cycle(real), ROWS))
    rows = {"Banking77, repeated": repeated, "Synthetic": documents(ROWS, SHORT_TEXTS)}
    return {name: polars.DataFrame(list(each))["text", "label"] for name, each in rows.items()}


def compare(checkouts: list[Path], table: Path) -> Iterator[str]:
    """Each command's best time. The checkouts take turns."""
    for command, *flags in ["build-graph", "-o", f"{table}.npz", "--force"], ["check"]:
        rounds = [[seconds(at, command, table, *flags) for at in checkouts] for _ in range(ROUNDS)]
        now, *then = map(min, zip(*rounds, strict=True))
        yield f"{now:.2f} s" + "".join(f" ({each / now:.1f}×)" for each in then)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", type=Path, help="another checkout, with its extension built")
    before = parser.parse_args().before
    checkouts = [Path(__file__).parents[1], *([before] if before else [])]
    print(hardware(), "\n| Rows | Format | `build-graph` | `check` |")
    with TemporaryDirectory() as folder:
        for name, frame in tables().items():
            for suffix, kind in ("csv", "csv"), ("jsonl", "ndjson"), ("parquet", "parquet"):
                getattr(frame, f"write_{kind}")(table := Path(folder, f"table.{suffix}"))
                print(f"| {name} | {suffix} |", " | ".join(compare(checkouts, table)), "|")


if __name__ == "__main__":
    main()
