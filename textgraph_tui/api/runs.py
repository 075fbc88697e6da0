"""Listing runs, reading their curves and comparing them."""

from pathlib import Path

from textgraph_tui.analysis import compare as comparing
from textgraph_tui.analysis.history import History
from textgraph_tui.api.inputs import RunLike, StrPath, as_path, open_run, run_path
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.runs import folders
from textgraph_tui.runs.record import RunRecord


def list_runs(
    folder: StrPath | None = None, *, report: Listener = warn_of_notices
) -> dict[Path, RunRecord]:
    """Return the records of the saved runs, or of those in one folder, the newest first."""
    return dict(folders.list_runs(as_path(folder), report))


def curves(run: RunLike) -> History:
    """Return a run's `epochs` and the default model's `learners`, so far. It may be training."""
    return History.of(folders.find_run(run_path(run)))


def compare(first: RunLike, second: RunLike) -> comparing.Comparison:
    """Compare two runs by a paired test, on the documents that both held out.

    Where the two disagree about a true label, the second run's counts.
    """
    return comparing.compare(open_run(first), open_run(second))
