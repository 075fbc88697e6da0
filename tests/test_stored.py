"""A graph, runs and marks of each format version, which every later textgraph must open.

Never write these files again. A new version gets a new folder, made from the same corpus.
"""

import json
import shutil
from pathlib import Path

import pytest

import textgraph_tui as tg
from textgraph_tui.graphs import npz
from textgraph_tui.runs import layout

STORED = Path(__file__).parent / "stored"
VERSIONS = range(1, max(npz.FORMAT_VERSION, layout.FORMAT_VERSION) + 1)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_graph_opens_and_equals_a_new_one(version):
    stored = tg.load_graph(STORED / str(version) / "graph.npz")
    fresh = tg.build_graph(STORED / "corpus.csv")
    assert (stored.ids, stored.words, stored.settings) == (fresh.ids, fresh.words, fresh.settings)
    assert abs(stored.adjacency - fresh.adjacency).max() < 1e-6


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("model", ["linear", "graph-linear", "textgcn"])
def test_a_run_gives_the_answers_that_it_gave(textgraph, version, model):
    run = shutil.copytree(STORED / str(version) / model, "run")
    lines = (STORED / str(version) / f"{model}.jsonl").read_text().splitlines()
    answers = textgraph("predict", run, STORED / "corpus.csv", "--json").json_lines
    for now, then in zip(answers, map(json.loads, lines), strict=True):
        assert (now["id"], now["label"]) == (then["id"], then["label"])
        assert now["probability"] == pytest.approx(then["probability"], abs=1e-4)
    assert textgraph("inspect", run, "fruit3", "--json").json["label"] == "fruit"
    assert textgraph("curves", run).code == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_marks_open_and_can_be_undone(textgraph, version):
    run = shutil.copytree(STORED / str(version) / "linear", "run")
    first = {"id": "fruit0", "label": "metal", "excluded": False}
    assert textgraph("mark", run, "--json").json == [
        first,
        {"id": "music1", "label": None, "excluded": True},
    ]
    assert textgraph("mark", run, "--undo", "--json").json == [first]
