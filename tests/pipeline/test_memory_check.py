"""Memory is estimated before a long job."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from tests.samples import write_rows
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.graphs.builder import build_graph
from textgraph_tui.graphs.sizes import Sizer
from textgraph_tui.runs import layout
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.system_memory import free_bytes


@pytest.fixture(scope="module")
def texts():
    ranks = (5000 ** np.random.default_rng(0).random((1000, 60))).astype(int)
    return [" ".join(f"w{rank}" for rank in row) for row in ranks]


@pytest.mark.parametrize("top_k", [None, 20])
def test_a_graphs_size_is_known_beforehand(texts, top_k):
    settings = GraphSettings(top_k=top_k)
    raw = RawTokens(texts, settings.recipe)
    tokens = raw.encode(raw.vocabulary(settings)).tokens
    sizer, entries = Sizer(tokens, settings, 2), build_graph(tokens, settings, 2).adjacency.nnz
    assert sizer.likely(top_k, None, 1e9).entries == pytest.approx(entries, rel=0.2)
    assert sizer.at_most().entries >= entries


@pytest.mark.parametrize(
    ("command", "free", "flag"),
    [
        (["build-graph"], 8e6, "--top-k"),
        (["train", "-m", "textgcn", "--set", "epochs=1"], 30e6, "--set hidden"),
    ],
)
def test_the_flag_that_is_named_makes_it_fit(
    textgraph, texts, tmp_path, monkeypatch, command, free, flag
):
    monkeypatch.setattr("textgraph_tui.pipeline.memory_check.free_bytes", lambda: free)
    rows = [{"text": text, "label": at % 2} for at, text in enumerate(texts)]
    command = [*command, write_rows(tmp_path / "a.jsonl", rows), "-o", "out"]
    refused = textgraph(*command)
    assert (refused.code, (tmp_path / "out").exists()) == (2, False)
    remedy = re.search("With (.*) it would need", refused.err)[1]
    assert flag in remedy
    assert textgraph(*command, *shlex.split(remedy)).code == 0


def test_the_variable_says_how_much_there_is(monkeypatch):
    monkeypatch.setenv("TEXTGRAPH_MEMORY_GB", "5000")
    assert 4.9e12 < free_bytes() < 5e12


def leave_free(monkeypatch, free):
    monkeypatch.setattr("textgraph_tui.utils.system_memory.free_bytes", lambda: free)


@pytest.mark.parametrize("command", ["topics", "suggest", "answer --next"])
def test_labelling_checks_before_it_builds_its_graph(textgraph, texts, monkeypatch, command):
    write_rows(Path("a.jsonl"), [{"text": text} for text in texts[:300]])
    monkeypatch.setenv("TEXTGRAPH_MEMORY_GB", "0.01")
    monkeypatch.setattr("textgraph_tui.pipeline.labelling_graph.Featurizer", pytest.fail)
    refused = textgraph(*command.split(), "a.jsonl")
    assert (refused.code, "more memory" in refused.err) == (2, True)


@pytest.mark.parametrize("command", ["suggest", "answer --next"])
def test_labelling_allows_for_its_classes(textgraph, monkeypatch, command):
    write_rows(Path("a.jsonl"), [{"text": f"w{at % 30} v{at // 30}"} for at in range(600)])
    leave_free(monkeypatch, 200e6)
    for count, code in [(10_000, 2), (3, 0)]:
        Path("classes.txt").write_text("\n".join(f"class{at}" for at in range(count)))
        outcome = textgraph(*command.split(), "a.jsonl", "--classes", "classes.txt")
        assert (outcome.code, "more memory" in outcome.err) == (code, code == 2)


@pytest.mark.parametrize(("command", "free"), [("errors", 0), ("suspects", None), ("map", None)])
def test_analyses_check_too(textgraph, own_run, monkeypatch, command, free):
    run = own_run()
    for cache in (layout.CROSS_VALIDATION, layout.MAP):
        (run / cache).unlink(missing_ok=True)
    monkeypatch.setattr("textgraph_tui.utils.system_memory._UNCHECKED_BYTES", 0)
    largest = max(each.stat().st_size for each in run.glob("[cp]*.safetensors"))
    leave_free(monkeypatch, 2 * largest if free is None else free)
    refused = textgraph(command, run)
    assert (refused.code, "more memory" in refused.err) == (2, True)


def test_suspects_takes_one_fold_at_a_time_where_two_do_not_fit(
    textgraph, separable, monkeypatch, tmp_path
):
    textgraph(
        "train", separable, "--model", "linear", "--threads", 2, "-o", run := tmp_path / "run"
    )
    monkeypatch.setattr("textgraph_tui.utils.system_memory._UNCHECKED_BYTES", 0)
    monkeypatch.setattr("textgraph_tui.analysis.suspects._BYTES_PER_TOKEN", 1e9)
    tokens = len(Run(run).corpus.tokens.ids)
    leave_free(monkeypatch, 1.5e9 * tokens)
    assert textgraph("suspects", run).code == 0
    (run / layout.CROSS_VALIDATION).unlink()
    leave_free(monkeypatch, 0.9e9 * tokens)
    assert textgraph("suspects", run).code == 2
