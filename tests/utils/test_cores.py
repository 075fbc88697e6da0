"""The default number of threads, and how idle ones wait."""

import os
import subprocess
import sys

import pytest

from textgraph_tui.config.settings import ThreadSettings
from textgraph_tui.utils import cores

V1 = "cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Eight cores, in a container whose files are written by the test."""
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    monkeypatch.setattr(os, "environ", {})
    (tmp_path / "cpu").mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("files", "variable", "expected"),
    [
        ({}, "", 8),
        ({}, "3", 3),
        ({}, "2,1", 2),
        ({}, "0", 8),
        ({}, "many", 8),
        ({"cpu.max": "max 100000\n"}, "", 8),
        ({"cpu.max": "150000 100000\n"}, "", 2),
        ({"cpu.max": "5000 100000\n"}, "", 1),
        ({"cpu.max": "6400000 100000\n"}, "", 8),
        (dict(zip(V1, ["300000\n", "100000\n"], strict=True)), "", 3),
        (dict(zip(V1, ["-1\n", "100000\n"], strict=True)), "", 8),
    ],
)
def test_the_default_honours_the_environment_and_a_container(machine, files, variable, expected):
    for name, content in files.items():
        (machine / name).write_text(content)
    os.environ["OMP_NUM_THREADS"] = variable
    assert (ThreadSettings().thread_count, ThreadSettings(5).thread_count) == (expected, 5)


def test_libraries_are_told_a_containers_limit_and_the_users_policy_stands(machine):
    (machine / "cpu.max").write_text("200000 100000\n")
    os.environ["OMP_WAIT_POLICY"] = "ACTIVE"
    cores.share_cores()
    assert (os.environ["OMP_NUM_THREADS"], os.environ["OMP_WAIT_POLICY"]) == ("2", "ACTIVE")


def test_the_policy_is_set_before_any_library_that_reads_it_loads(monkeypatch):
    monkeypatch.delenv("OMP_WAIT_POLICY")
    script = (
        "import os, sys, textgraph_tui;"
        "print(os.environ['OMP_WAIT_POLICY'], {'numpy', 'torch'} & set(sys.modules))"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert printed.strip() == "PASSIVE set()"
