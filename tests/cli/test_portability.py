"""What differs between systems, and between versions of our libraries."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from textgraph_tui.cli.output import print_table
from textgraph_tui.utils.system_memory import own_peak_bytes


@pytest.mark.skipif(sys.platform == "win32", reason="the restrictions are real here")
def test_a_run_is_made_without_posix_calls(separable, tmp_path):
    from tests.without_posix import PEAK_BYTES

    command = ["train", separable, "--model", "linear", "-o", tmp_path / "run"]
    ended = subprocess.run(
        [sys.executable, "-m", "tests.without_posix", *command],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stderr
    record = json.loads((tmp_path / "run" / "run.json").read_bytes())
    assert (record["status"], record["peak_memory"]) == ("finished", PEAK_BYTES)
    assert (tmp_path / "run" / "events.jsonl.lock").exists()


def test_the_peak_is_in_bytes_and_outlasts_the_memory():
    block = b"x" * 100_000_000
    held = psutil.Process().memory_info().rss
    del block
    assert held - 20_000_000 < own_peak_bytes() < 100 * held


def test_predictions_never_replace_the_file_on_standard_input(trained):
    Path("a.csv").write_text("apple\n")
    command = [sys.executable, "-m", "textgraph_tui", "predict", trained(), "-", "-o", "a.csv"]
    with Path("a.csv").open("rb") as source:
        ended = subprocess.run(command, stdin=source, capture_output=True, text=True)
    assert (ended.returncode, "is the input file" in ended.stderr) == (2, True)
    assert Path("a.csv").read_text() == "apple\n"


@pytest.mark.parametrize("text", ["👩\u200d💻 codes", "क्\u200dष a", "a\u200d", "\u200d"])
def test_a_zero_width_joiner_survives_in_a_table(capsys, text):
    print_table(["Text", "Label"], [[text, "first"], ["plain", "second"]])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert rows[1:] == [[*text.split(), "first"], ["plain", "second"]]


def test_a_cell_that_is_cut_keeps_its_zero_width_joiner(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", "40")
    print_table(["Id", "Text"], [["1", "👩\u200d💻 writes code " * 10]])
    row = capsys.readouterr().out.splitlines()[1]
    assert row.startswith("1   👩\u200d💻 writes code 👩\u200d💻 writes")
    assert row.endswith("…")
