"""Commands that are killed at random moments. TEXTGRAPH_KILLS says how many times in all."""

import multiprocessing
import os
import random
import shutil
import signal
import sys
import time
from contextlib import chdir, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import Mock

import pytest

from tests.samples import separable_rows, write_rows
from textgraph_tui.cli import main
from textgraph_tui.errors import INTERRUPTED
from textgraph_tui.runs import layout
from textgraph_tui.runs.folders import can_resume, is_run
from textgraph_tui.runs.marks import Marks
from textgraph_tui.runs.record import RunRecord, Status

SEEDS = range(-(-int(os.environ.get("TEXTGRAPH_KILLS", 12)) // 3))
# With the imports done, a kill falls within the work.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [__name__, "textgraph_tui.pipeline.build", "textgraph_tui.models.textgcn", "torch._dynamo"]
)


def run_commands(commands, folder, pipe):
    os.chdir(folder)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for command in commands:
            pipe.send("starting")
            sys.argv = ["textgraph", *map(str, command)]
            try:
                main()
            except SystemExit as ending:
                if ending.code:
                    raise
        os._exit(0)  # before a late signal can fall within multiprocessing's own exit
    except KeyboardInterrupt:  # between commands
        os._exit(INTERRUPTED)


class Ending(NamedTuple):
    begun: int  # commands
    seconds: float


def interrupted(commands, seed=None, within=None):
    """Without a seed nothing stops them. They may end by the signal or succeed, but not fail."""
    ours, theirs = FORKS.Pipe(duplex=False)
    child = FORKS.Process(target=run_commands, args=(commands, Path.cwd(), theirs))
    child.start()
    ours.recv()
    started, draw = time.monotonic(), random.Random(seed)
    child.join(within and draw.uniform(0, within))
    expected_codes = {0}
    if child.is_alive():
        sent = draw.choice([signal.SIGKILL] * 3 + [signal.SIGINT])
        expected_codes |= {-sent, INTERRUPTED} if sent == signal.SIGINT else {-sent}
        with suppress(ProcessLookupError):
            os.kill(child.pid, sent)
    child.join()
    assert child.exitcode in expected_codes
    begun = 1
    while ours.poll():
        begun += bool(ours.recv())
    return Ending(begun, time.monotonic() - started)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """Where the commands left their work when nothing stopped them, and how long they took."""

    @cache
    def run(commands):
        with chdir(folder := tmp_path_factory.mktemp("unbroken")):
            return folder, interrupted(commands).seconds

    return run


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rows = separable_rows(100)
    for number, row in enumerate(rows):
        row["text"] += "".join(f" w{number * step % 3001}" for step in range(40))
    return write_rows(tmp_path_factory.mktemp("data") / "rows.jsonl", rows)


def run_until_write(command, folder, name):
    """Dies at the worst moment: `name` is written in full, and not yet in its place."""

    def kill_before_rename(event, arguments):
        if event == "os.rename" and Path(arguments[1]).name == name:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_before_rename)
    run_commands([command], folder, Mock())


def kill_while_writing(command, name):
    child = FORKS.Process(target=run_until_write, args=(command, Path.cwd(), name))
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL


def test_a_kill_during_the_write_leaves_the_old_graph(textgraph, data):
    command = ("build-graph", data, "-o", "graph.npz")
    assert textgraph(*command, "--window", 2).code == 0
    old = Path("graph.npz").read_bytes()
    kill_while_writing(command, "graph.npz")
    assert Path("graph.npz").read_bytes() == old


def test_a_kill_during_a_mark_keeps_the_others_and_frees_the_lock(textgraph, own_run):
    run = own_run()
    assert textgraph("mark", run, "fruit0", "--exclude").code == 0
    with (run / layout.MARKS).open("ab") as file:  # so that the next mark writes the file anew
        file.write(b'{"record":"step","edits":[{"edit":"exclude","keys":["fru')
    kill_while_writing(("mark", run, "fruit1", "--exclude"), layout.MARKS)
    assert textgraph("mark", run, "fruit2", "--exclude").code == 0
    assert list(Marks(run).current) == ["fruit0", "fruit2"]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_graph_file_is_the_old_one_or_the_new(textgraph, unbroken, data, seed):
    command = ("build-graph", data, "-o", "graph.npz")
    folder, seconds = unbroken((command,))
    textgraph(*command, "--window", 2)
    old, new = Path("graph.npz").read_bytes(), (folder / "graph.npz").read_bytes()
    assert old != new
    interrupted([command], seed, seconds)
    assert Path("graph.npz").read_bytes() in (old, new)
    assert textgraph(*command).code == 0
    assert Path("graph.npz").read_bytes() == new


@pytest.mark.parametrize("seed", SEEDS)
def test_a_run_ends_as_an_unbroken_one_does(textgraph, unbroken, data, seed):
    small = ("--set", "epochs=8", "--set", "hidden=16", "--threads", 1, "--device", "cpu")
    command, run = ("train", data, "-m", "textgcn", *small, "-o", "run"), Path("run")
    folder, seconds = unbroken((command,))
    interrupted([command], seed, seconds)

    has_model = is_run(run) and RunRecord.load(run).has_model
    assert textgraph("errors", run).code == (0 if has_model else 2)
    if is_run(run) and not can_resume(run):
        assert "Train it again" in textgraph("train", "--resume", run).err
        shutil.rmtree(run)
    if not is_run(run):
        assert textgraph(*command).code == 0
    elif RunRecord.load(run).status is not Status.FINISHED:
        assert textgraph("train", "--resume", run).code == 0
    for name in (layout.DOCUMENTS, layout.WEIGHTS, layout.PREDICTIONS):
        assert (run / name).read_bytes() == (folder / run / name).read_bytes()


@pytest.mark.parametrize("seed", SEEDS)
def test_no_finished_mark_is_lost(textgraph, own_run, seed):
    run, ids = own_run(), [f"fruit{number}" for number in range(40)]
    commands = [("mark", run, each, "--label", "metal") for each in ids]
    begun = interrupted(commands, seed, 0.5).begun
    assert textgraph("mark", run, "music0", "--exclude").code == 0
    assert list(Marks(run).current) in ([*ids[: begun - 1], "music0"], [*ids[:begun], "music0"])
