"""Memory is estimated before a long job."""

import re
import shlex

import numpy as np
import pytest

from tests.samples import write_rows
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.graphs.builder import build_graph
from textgraph_tui.graphs.sizes import Sizer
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
