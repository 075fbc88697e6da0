"""A full disk, a read-only folder, a closed pipe, and two commands that write to one place."""

import json
import os
import resource
import shlex
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from textgraph_tui.errors import InputError
from textgraph_tui.graphs.npz import load_graph
from textgraph_tui.runs import layout
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.utils.files import atomic_write, new_folder

COMMAND = [sys.executable, "-m", "textgraph_tui"]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@contextmanager
def disk_that_fills(at_bytes):
    """A write past this size fails, as it would on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    # Python would keep the cut-off bytecode of a module imported meanwhile, and fail on it later.
    with patch.object(sys, "dont_write_bytecode", True):
        resource.setrlimit(resource.RLIMIT_FSIZE, (at_bytes, before[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)


@pytest.fixture(
    params=[
        "build-graph DATA -o out/old.npz",
        "export-graph DATA --format mtx -o out/new",
        "export-graph DATA --format pyg -o out/new",
        "export-run RUN predictions -o out/old.csv",
        "export-run RUN word-vectors -o out/old.npz",
        "export-run RUN curves -o out/old.png",
        "export-corpus RUN -o out/old.csv",
        "predict RUN DATA -o out/old.csv",
        "mark RUN fruit1 --exclude",
    ]
)
def writing(request, separable, trained):
    """A command, with earlier work in the place that it writes to."""
    run = shutil.copytree(trained(), "out/run")
    for name in ("old.npz", "old.csv", "old.png"):
        Path("out", name).write_text("earlier")
    return [{"DATA": str(separable), "RUN": run}.get(word, word) for word in request.param.split()]


@pytest.mark.parametrize("command", ["findings", "suspects"])
def test_a_full_disk_does_not_stop_what_only_caches(textgraph, own_run, command):
    run = own_run()
    (run / layout.CROSS_VALIDATION).unlink(missing_ok=True)
    with disk_that_fills(60):
        outcome = textgraph(command, run, "--json")
    assert not (run / layout.CROSS_VALIDATION).exists()
    assert outcome.json == textgraph(command, run, "--json").json


def test_a_full_disk_harms_nothing(textgraph, writing):
    before = contents("out")
    with disk_that_fills(4096 if "pyg" in writing else 60):
        outcome = textgraph(*writing)
    assert (outcome.code, "out/" in outcome.err) == (1, True)
    assert contents("out") == before
    assert textgraph(*writing).code == 0


@pytest.mark.parametrize("at_bytes", [10, 3000, 15_000, 60_000])
def test_a_run_that_fills_the_disk_has_no_model(textgraph, separable, at_bytes):
    with disk_that_fills(at_bytes):
        outcome = textgraph("train", separable, "-m", "textgcn", "-o", "run")
    assert (outcome.code, "too large" in outcome.err) == (1, True)
    assert textgraph("errors", "run").code == 2
    if at_bytes == 60_000:
        assert textgraph("train", "--resume", "run").code == 0


@pytest.mark.parametrize(
    "words",
    ["build-graph out/a.jsonl -o out/a.npz", "train pydoc -o out/b", "mark out fruit1 --clear"],
)
def test_a_read_only_folder_is_named(trained, words):
    if os.geteuid() == 0 and not shutil.which("setpriv"):
        pytest.skip("root may write anywhere, and there is no setpriv to give that up")
    ordinary = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    shutil.copytree(trained(), "out")
    Path("out/a.jsonl").write_text('{"text": "a"}')
    Path("out").chmod(0o555)
    before = contents("out")
    ended = subprocess.run([*ordinary, *COMMAND, *words.split()], capture_output=True, text=True)
    assert (ended.returncode, "folder that you can write to" in ended.stderr) == (2, True)
    assert contents("out") == before


@pytest.mark.parametrize("words", ["datasets", "models --json", "documents RUN"])
def test_a_closed_pipe_ends_a_command_quietly(trained, words):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, *words.replace("RUN", str(trained())).split()]
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=environment)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("check - --input-format csv <&-", 2, "Error: Standard input"),
        ("predict RUN - <&-", 0, ""),
        ("datasets >&-", 0, ""),
        ("check absent.csv 2>&-", 2, ""),
    ],
)
def test_a_closed_stream_is_taken_for_an_empty_one(trained, words, code, message):
    script = f"{shlex.join(COMMAND)} {words.replace('RUN', shlex.quote(str(trained())))}"
    ended = subprocess.run(script, shell=True, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (code, "")
    assert ended.stderr.startswith(message) if message else not ended.stderr


def test_results_that_cannot_be_written_are_a_failure():
    with Path("/dev/full").open("w") as full:
        ended = subprocess.run([*COMMAND, "datasets"], stdout=full, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (1, b"Error: No space left on device\n")


def test_of_two_runs_in_one_folder_one_is_whole(textgraph, separable):
    command = [*COMMAND, "train", separable, "-m", "linear", "-o", "run", "--seed"]
    both = [subprocess.Popen([*command, seed], stderr=subprocess.DEVNULL) for seed in "01"]
    codes, record = [each.wait() for each in both], RunRecord.load(Path("run"))
    assert (sorted(codes), record.status) == ([0, 2], Status.FINISHED)
    assert record.request.protocol.seed == codes.index(0)
    assert textgraph("errors", "run").code == 0


def test_of_two_files_in_one_place_the_later_is_whole():
    with atomic_write(Path("a")) as first, atomic_write(Path("a")) as second:
        first.write(b"first")
        second.write(b"the second")
    assert contents(".") == {Path("a"): b"first"}


def test_of_two_folders_in_one_place_the_earlier_stays():
    with pytest.raises(OSError), new_folder(Path("a")) as first, new_folder(Path("a")) as second:
        (first / "1").touch()
        (second / "2").touch()
    assert list(contents(".")) == [Path("a/2")]


def test_what_a_kill_left_is_cleared_after_a_day_and_a_private_file_stays_private():
    old, recent = Path(".textgraph-1.partial"), Path(".textgraph-2.partial")
    for path in (old, recent, Path("a")):
        path.touch(0o600)
    os.utime(old, (0, 0))
    with atomic_write(Path("a")):
        pass
    assert (old.exists(), recent.exists(), Path("a").stat().st_mode & 0o777) == (False, True, 0o600)


@pytest.mark.parametrize("name", [layout.WEIGHTS, layout.CORPUS, layout.PREDICTIONS, layout.NAMES])
def test_one_changed_bit_in_a_run_is_noticed(textgraph, own_run, name):
    path = own_run() / name
    content = bytearray(path.read_bytes())
    content[content.index(b"apple") if name == layout.NAMES else -3] ^= 2
    path.write_bytes(content)
    outcome = textgraph("inspect", path.parent, "fruit3")
    assert (outcome.code, name in outcome.err, "checksum" in outcome.err) == (2, True, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda arrays: {"manifest": json.dumps({"format_version": 2})}, "version 2.*Upgrade"),
        (lambda arrays: {"indices": arrays["indices"] + 1000}, "damaged"),
        (lambda arrays: {"indptr": np.append(arrays["indptr"][:-1], 0)}, "offsets must rise"),
        (lambda arrays: {"ids": np.full(120, 0x110000, "u4").view("U1")}, "not text"),
        (lambda arrays: {"words": arrays["words"][1:]}, "do not match"),
        (lambda arrays: {"ids": arrays["ids"].astype(object)}, "pickle"),
    ],
)
def test_a_graph_that_is_damaged_or_newer_is_refused(textgraph, separable, change, cause):
    textgraph("build-graph", separable, "-o", "a.npz")
    arrays = dict(np.load("a.npz"))
    np.savez("b.npz", **arrays | change(arrays))
    with pytest.raises(InputError, match=cause):
        load_graph(Path("b.npz"))
