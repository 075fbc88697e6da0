"""`python -m benchmarks gpu` outlives a model that crashes, and keeps its results if killed."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.gpu.__main__ import main
from benchmarks.gpu.checks import ROOT
from benchmarks.gpu.pack import with_dependencies
from tests.samples import separable_rows, write_rows

RESULTS = Path("results", "gpu.json")
# Python runs this as each process starts.
SABOTAGE = """
import os, signal, sys
if "benchmarks.gpu.agreement" in sys.orig_argv:
    if "textgcn" in sys.orig_argv:
        os.kill(os.getpid(), signal.SIGKILL)
    if "pte" in sys.orig_argv:
        while not os.path.exists({results!r}):
            pass
        os.kill(os.getppid(), signal.SIGKILL)
        os._exit(0)
"""


@pytest.fixture
def flags(monkeypatch, tmp_path):
    Path("sitecustomize.py").write_text(SABOTAGE.format(results=str(tmp_path / RESULTS)))
    monkeypatch.setenv("PYTHONPATH", f"{tmp_path}{os.pathsep}{ROOT}")
    data = write_rows(Path("data.jsonl"), separable_rows())
    return f"--simulate --data {data} --checks models --jobs 1 -o {RESULTS} --models".split()


def models():
    return json.loads(RESULTS.read_bytes())["models"]


def test_it_goes_on_past_a_crash_and_resumes_with_what_has_not_passed(flags, capsys):
    assert main([*flags, "linear", "textgcn"]) == 1
    assert list(models()) == ["textgcn", "linear"]
    assert models()["textgcn"]["notes"] == ["its process ended with -9"]
    assert models()["linear"]["three_class_difference"] == 0
    assert "| `linear` | yes | cpu |" in capsys.readouterr().out

    assert main([*flags, "linear", "sgc", "--minutes", "0"]) == 1
    assert (models()["linear"]["passed"], models()["sgc"]["notes"]) == (True, ["out of time"])


def test_a_kill_leaves_the_results_so_far(flags):
    killed = subprocess.run([sys.executable, "-m", "benchmarks.gpu", *flags, "textgcn", "pte"])
    assert (killed.returncode, list(models())) == (-signal.SIGKILL, ["textgcn"])


def test_the_pack_takes_what_a_package_needs_unless_it_is_there():
    needed = with_dependencies(["Pytest_XDist>=2"], left_out={"execnet"})
    assert {"pytest-xdist", "pytest", "pluggy"} <= needed
    assert "execnet" not in needed
