import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from textgraph_tui.config.settings import ClusterSettings
from textgraph_tui.runs import layout

pytest.importorskip("distributed", reason="needs the extra dask")

FLAGS = ["--window", "3,9", "--seeds", "2", "--threads", "1", "--json"]


def weights(standings):
    return {
        (row["settings"], seed): (Path(run) / layout.WEIGHTS).read_bytes()
        for row in standings
        for seed, run in zip(row["seeds"], row["runs"], strict=True)
    }


def soon(find):
    for _ in range(3000):
        if found := find():
            return found
        time.sleep(0.02)
    raise AssertionError("it never came")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler and two workers, on loopback."""
    card, dask = tmp_path / "scheduler.json", [sys.executable, "-m", "dask"]
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", card]
    worker = [*dask, "worker", *common, "--nthreads", "1", "--no-nanny"]
    commands = [[*dask, "scheduler", *common, "--port", "0"], worker, worker]
    processes = [psutil.Popen(each, stderr=subprocess.DEVNULL) for each in commands]
    try:
        soon(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        yield json.loads(card.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_runs(textgraph, separable, cluster):
    address, workers = cluster
    command = [sys.executable, "-m", "textgraph_tui", "sweep", separable, *FLAGS, "-o", "far"]
    with subprocess.Popen([*command, "--scheduler", address], stdout=subprocess.PIPE) as sweep:
        [trial] = soon(workers[0].children)
        workers[0].kill()
        trial.kill()
        far = json.loads(sweep.communicate(timeout=200)[0])
    near = textgraph("sweep", separable, *FLAGS, "-o", "near").json
    assert len(weights(near)) == 4
    assert weights(far) == weights(near)


def test_local_workers_fill_a_table(separable):
    flags = ["-m", "linear", "--corpus", separable, "--seeds", "2", "--workers", "2", "--json"]
    command = [sys.executable, "-m", "textgraph_tui", "reproduce", *flags]
    done = subprocess.run(command, capture_output=True, timeout=200)
    assert (done.returncode, done.stderr) == (0, b"")
    assert json.loads(done.stdout)[0]["accuracies"] == [1, 1]


def test_a_local_cluster_leaves_the_default_number_of_threads(monkeypatch):
    from textgraph_tui.pipeline.cluster import connect

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with connect(ClusterSettings(workers=1)) as client:
        theirs = client.submit(os.getenv, "OMP_NUM_THREADS").result()
    assert (theirs, os.getenv("OMP_NUM_THREADS")) == (None, None)


def test_an_address_that_is_none_is_the_users_fault(textgraph, separable):
    outcome = textgraph("sweep", separable, "--scheduler", "nonsense://")
    assert outcome.code == 2 and "dask scheduler" in outcome.err
