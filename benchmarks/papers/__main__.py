"""Run the trials that docs/results.md lacks, the cheapest first, and rewrite its tables and figure.

    python -m benchmarks.papers                  only rewrite the page
    python -m benchmarks.papers --minutes 30     first train for up to half an hour

It may be killed at any time, and the next call resumes the run that it was on. Several calls may
run at once, each on one core.
"""

import argparse
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.papers import page, records
from benchmarks.papers.running import run_trial
from benchmarks.papers.schedule import Missing, missing_trials
from benchmarks.papers.tables import TABLES, all_cells
from textgraph_tui.errors import TextgraphError
from textgraph_tui.utils.display import counted, duration
from textgraph_tui.utils.files import write_bytes


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    rows = sorted({row for table in TABLES.values() for row in table.rows})
    corpora = sorted({corpus for table in TABLES.values() for corpus in table.corpora})
    parser.add_argument("--minutes", type=float, default=0, help="stop training after this long")
    parser.add_argument("--table", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--row", nargs="+", choices=rows, default=rows, metavar="ROW")
    parser.add_argument("--corpus", nargs="+", choices=corpora, default=corpora)
    parser.add_argument("--seeds", type=int, default=3, help="for a run of under 10 minutes")
    parser.add_argument("--device", default="cpu", help="cpu, cuda or cuda:N")
    parser.add_argument("--trials", type=Path, default=records.TRIALS, help="the results file")
    parser.add_argument("--page", type=Path, default=page.PAGE)
    return parser.parse_args(arguments)


def waiting(options: argparse.Namespace) -> list[Missing]:
    trials = records.read(options.trials)
    cells = [
        cell
        for cell in all_cells(trials)
        if cell.table in options.table
        and cell.row.name in options.row
        and cell.corpus in options.corpus
    ]
    return missing_trials(cells, trials, options.seeds, options.device != "cpu")


def fill(options: argparse.Namespace, failed: list[str]) -> None:
    """The order is worked out again after each trial, whose time improves the estimates."""
    tried = set()
    while missing := next((each for each in waiting(options) if each.title not in tried), None):
        tried.add(missing.title)
        try:
            if record := run_trial(missing, options.trials, options.device):
                print(f"{missing.title}: validation {record.validation:.2%}", flush=True)
        except TextgraphError as error:
            failed.append(missing.title)
            print(f"{missing.title} failed. {error}", flush=True)


@contextmanager
def interrupted_after(seconds: float) -> Iterator[None]:
    """Make the deadline and SIGTERM act as Ctrl-C, on which a trial ends its child process."""
    signals = signal.SIGALRM, signal.SIGTERM
    before = {each: signal.signal(each, signal.default_int_handler) for each in signals}
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for each, handler in before.items():
            signal.signal(each, handler)


def rewrite(options: argparse.Namespace) -> None:
    trials = records.read(options.trials)
    cells = all_cells(trials)
    write_bytes(options.page, page.with_tables(options.page.read_text("utf-8"), cells).encode())
    page.draw(cells, options.page.parent / "images" / "results.png")


def main(arguments: Sequence[str] | None = None) -> int:
    options, failed = parse(arguments), list[str]()
    if options.minutes > 0:
        with suppress(KeyboardInterrupt), interrupted_after(60 * options.minutes):
            fill(options, failed)
    rewrite(options)
    left = waiting(options)
    seconds = sum(each.seconds for each in left)
    print(f"Missing: {counted(len(left), 'trial')}, or about {duration(seconds)} on one core.")
    return int(bool(failed))


if __name__ == "__main__":
    raise SystemExit(main())
