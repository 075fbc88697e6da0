"""Nothing that textgraph writes is more readable than what it read."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows
from textgraph_tui.utils.cache import cached_by_text
from textgraph_tui.utils.files import atomic_write
from textgraph_tui.utils.permissions import note_input, restricted

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(*places):
    """Those of the files at or under these places, which must each have one."""
    files = [
        [each for each in (Path(place), *Path(place).rglob("*")) if each.is_file()]
        for place in places
    ]
    assert all(files)
    return {stat.S_IMODE(each.stat().st_mode) for group in files for each in group}


def table(name, mode):
    rows = [*separable_rows(), {"id": "new", "text": "apple bus", "label": None}]
    write_rows(Path(name), rows).chmod(mode)


@pytest.fixture
def run_all(textgraph):
    def run(*commands):
        for command in commands:
            outcome = textgraph(*command.split())
            assert outcome.code == 0, outcome.err

    return run


@pytest.mark.parametrize("mode", [0o600, 0o644])
def test_all_that_comes_of_a_file_has_its_mode(run_all, home, mode):
    table("data.jsonl", mode)
    table("public.jsonl", 0o644)
    run_all(
        "train data.jsonl --model linear -o out/run",
        "build-graph data.jsonl -o out/graph.npz",
        "answer data.jsonl new --label fruit",
        "suggest data.jsonl -o out/todo.csv",
        "export-corpus data.jsonl -o out/labelled.csv",
        "mark out/run fruit1 --exclude",
        "export-corpus out/run -o out/corrected.jsonl",
        "retrain out/run -o out/again",
        "export-run out/again predictions -o out/predictions.csv",
        "export-graph out/graph.npz --format edges -o out/edges",
        "evaluate out/run public.jsonl -o out/evaluation",
        "export-model out/run -o out/model.safetensors",
        "predict out/model.safetensors public.jsonl -o out/new.csv",
    )
    assert modes("out", home / "answers") == {mode}


def test_predictions_are_as_private_as_their_input(run_all, trained):
    table("data.jsonl", 0o600)
    Path("shards").mkdir()
    shutil.copy("data.jsonl", "shards")
    run = shutil.copytree(trained(), "run")
    Path("old.csv").write_text("")
    run_all(f"predict {run} data.jsonl -o old.csv", f"predict {run} shards -o labels")
    with Path("data.jsonl").open() as redirected:
        command = [sys.executable, "-m", "textgraph_tui", "predict", run, "-", "-o", "piped.csv"]
        subprocess.run(command, stdin=redirected, check=True, capture_output=True)
    assert modes("old.csv", "labels", "piped.csv") == {0o600}


@pytest.mark.parametrize(
    ("data", "private", "mode"),
    [
        ("pile", "pile", 0o600),
        ("pile", "pile/b/1", 0o600),
        ("pile.zip", "pile.zip", 0o600),
        ("pile.zip", "pile", 0o644),
    ],
)
def test_the_most_private_part_of_a_folder_decides(data, private, mode):
    for name in "ab":
        Path("pile", name).mkdir(parents=True)
        Path("pile", name, "1").write_text("some words")
    shutil.make_archive("pile", "zip", "pile")
    Path(private).chmod(0o700)
    tg.save_graph(tg.build_graph(data), "graph.npz")
    assert modes("graph.npz") == {mode}


def test_a_log_from_before_becomes_private_with_its_next_answer(run_all, home):
    table("data.jsonl", 0o644)
    run_all("answer data.jsonl new --label fruit")
    Path("data.jsonl").chmod(0o600)
    run_all("answer data.jsonl --undo")
    assert modes(home / "answers") == {0o600}


def test_a_file_is_private_while_it_is_written_and_so_is_a_cache(home):
    table("data.jsonl", 0o600)
    with atomic_write(Path("out/new")):
        assert modes("out") == {0o600}
        note_input(Path("data.jsonl"))
    cached_by_text("values", ["a"], lambda _: [b""], batch_size=1, task="", report=print)
    assert modes("out", home / "cache") == {0o600}


def test_only_the_inputs_own_group_may_read():
    table("data.jsonl", 0o640)
    note_input(Path("data.jsonl"))
    group = Path("data.jsonl").stat().st_gid
    assert (restricted(0o664, group), restricted(0o664, group + 1)) == (0o660, 0o600)
