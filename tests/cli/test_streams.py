"""Closed pipes and early interrupts, which only a real process shows."""

import os
import subprocess
import sys

import pytest

from tests.samples import flawed_rows, write_rows
from textgraph_tui.runs.record import RunRecord, Status

# Sends Ctrl-C while a module is being imported. An extension turns that into an ImportError.
INTERRUPTING = """
import runpy, signal, sys
class Finder:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                raise {raised}
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
runpy.run_module("textgraph_tui", run_name="__main__")
"""


def test_a_run_outlives_the_reader_of_its_warnings(tmp_path):
    data = write_rows(tmp_path / "flawed.jsonl", flawed_rows())
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "textgraph_tui", "train", data, "-m", "linear", "-o", "run"]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=writer, text=True)
    os.close(writer)
    record = RunRecord.load(tmp_path / "run")
    assert record.warnings
    assert (done.returncode, record.status, "Saved." in done.stdout) == (0, Status.FINISHED, True)


@pytest.mark.parametrize(
    ("module", "raised"), [("typer", "KeyboardInterrupt"), ("numpy", "ImportError")]
)
def test_ctrl_c_during_start_up_ends_quietly(module, raised):
    program = INTERRUPTING.format(module=module, raised=raised)
    done = subprocess.run([sys.executable, "-c", program, "check", "pydoc"], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")
