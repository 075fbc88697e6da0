"""A model's defaults for a user's file, and what overrides them."""

import pytest

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import GraphSettings


@pytest.mark.parametrize(
    ("model", "flags", "corpus_preset", "expected"),
    [
        ("textgcn", {}, None, 2),
        ("textgcn", {"preset": "default"}, None, 2),
        ("textgcn", {"min_count": 1}, None, 1),
        ("textgcn", {}, "textgcn-short", 1),
        ("sgc", {"preset": "sgc"}, None, 6),
        ("linear", {}, None, 1),
    ],
)
def test_a_flag_or_a_papers_preset_outranks_the_models_min_count(
    model, flags, corpus_preset, expected
):
    request = TrainRequest("data.csv", model, graph=GraphSettings(**flags))
    assert request.graph_for(corpus_preset).min_count == expected


def test_a_word_that_is_seen_once_is_no_node_of_a_files_graph(tmp_path):
    rows = separable_rows()
    first, second = [row for row in rows if row["split"] == "train"][:2]
    first["text"] += " once twice"
    second["text"] += " twice"
    words = tg.train(write_rows(tmp_path / "data.jsonl", rows), "sgc").vocabulary.words
    assert "twice" in words and "once" not in words


def test_words_seen_once_stay_where_they_are_most_of_the_text(tmp_path):
    rows = [{"text": f"a{at} b{at} same", "label": "xy"[at % 2]} for at in range(20)]
    model = tg.train(write_rows(tmp_path / "data.jsonl", rows), "sgc")
    assert model.request.graph.min_count == 1
