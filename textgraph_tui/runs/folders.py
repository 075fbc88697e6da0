"""Naming, finding and listing run folders."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, silent
from textgraph_tui.runs import layout
from textgraph_tui.runs.journal import is_being_written, request_stop
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.utils.files import check_new_folder, write_bytes
from textgraph_tui.utils.locks import lock_path
from textgraph_tui.utils.paths import home, user_path
from textgraph_tui.utils.permissions import note_input

# Set for the trials of a sweep, which would crowd the list of runs.
UNLISTED = "TEXTGRAPH_UNLISTED"


def runs_folder() -> Path:
    return home() / "runs"


def run_stem(data: str, model: str) -> str:
    corpus = re.sub(r"[^\w]+", "-", Path(data).name.partition(".")[0]).strip("-")[:30] or "corpus"
    return f"{corpus}-{model}"


def new_run_folder(data: str, model: str) -> Path:
    name = f"{run_stem(data, model)}-{datetime.now():%m%d-%H%M}-{secrets.token_hex(2)}"
    return runs_folder() / name


def check_vacant(folder: Path) -> None:
    """Refuse a folder that holds anything but the empty journal that a killed process leaves."""
    journal = [layout.EVENTS, lock_path(folder / layout.EVENTS).name]
    check_new_folder(folder, leftovers=journal if _has_empty_journal(folder) else ())


def _has_empty_journal(folder: Path) -> bool:
    journal = folder / layout.EVENTS
    return journal.is_file() and journal.stat().st_size == 0


def is_run(folder: Path) -> bool:
    return (folder / layout.RECORD).is_file()


def holds_runs(folder: Path) -> bool:
    return not is_run(folder) and any(folder.glob(f"*/{layout.RECORD}"))


def can_resume(folder: Path) -> bool:
    """Whether a run has stored its corpus, and so has all that it needs to go on training."""
    return is_run(folder) and (folder / layout.CORPUS).is_file()


def find_run(name: str | Path) -> Path:
    """A run's folder, from its path or from its name in `textgraph runs`."""
    for folder in (user_path(name), runs_folder() / name):
        if is_run(folder):
            for each in (folder, folder / layout.DOCUMENTS, folder / layout.WEIGHTS):
                note_input(each)
            return folder
    if (path := user_path(name)).suffix == ".safetensors" and path.is_file():
        raise InputError(
            f"{name} is a model file, which has no documents. "
            "Give the run that it was exported from."
        )
    raise InputError(
        f"There is no run at {name}. Give a folder that `textgraph train` made, "
        "or a name from `textgraph runs`."
    )


def remember_run(folder: Path) -> None:
    """Record a run outside `runs_folder`, so that it is listed with the others."""
    path = folder.resolve()
    if path.parent != runs_folder().resolve() and not os.environ.get(UNLISTED):
        # A file for each run, so that processes need no lock.
        name = hashlib.sha256(bytes(path)).hexdigest()[:16]
        with suppress(OSError):  # a run is not to fail for want of a writable home
            write_bytes(_links_folder() / f"{name}.path", bytes(path))


def list_runs(
    parent: Path | None = None, report: Listener = silent
) -> list[tuple[Path, RunRecord]]:
    """The runs in a folder, or by default all of the user's, newest first.

    One that cannot be read is reported, and does not hide the others.
    """
    folders = [path.parent for path in (parent or runs_folder()).glob(f"*/{layout.RECORD}")]
    found = []
    for folder in [*folders, *(() if parent else _remembered_runs())]:
        try:
            found.append((folder, RunRecord.load(folder)))
        except InputError as error:
            report(Notice(str(error)))
    return sorted(found, key=lambda run: run[1].created, reverse=True)


def _links_folder() -> Path:
    return home() / "other-runs"


def _remembered_runs() -> Iterator[Path]:
    for link in _links_folder().glob("*.path"):
        with suppress(OSError, ValueError):
            if is_run(folder := Path(os.fsdecode(link.read_bytes()))):
                yield folder


def stop_run(name: str | Path) -> None:
    """Ask a run to stop training. Raises InputError if it is not."""
    folder = find_run(name)
    if not is_being_written(folder):
        raise InputError(f"The run {name} is not training. See `textgraph runs`.")
    request_stop(folder)
