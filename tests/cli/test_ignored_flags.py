import pytest

from textgraph_tui.config.ignored_flags import ignored_by_model
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import GraphSettings, VectorSettings


@pytest.mark.parametrize(
    ("model", "vectors", "ignored"),
    [
        ("linear", "pmi", ["--window", "--weighting, --k1"]),
        ("cnn", "pmi", ["--weighting, --k1"]),
        ("cnn", "random", ["--window", "--weighting, --k1"]),
        ("texting-m", "random", ["--weighting, --k1"]),
        ("textgcn", "pmi", []),
    ],
)
def test_graph_flags_are_named_only_where_they_do_nothing(model, vectors, ignored):
    graph = GraphSettings(window=5, weighting="bm25+", k1=2, min_count=2)
    request = TrainRequest("r8", model, graph=graph, words=VectorSettings(vectors))
    named = [each.partition(" ignored")[0].rpartition(" ")[0] for each in ignored_by_model(request)]
    assert named == ignored


def test_the_settings_of_a_recorded_run_raise_no_warning():
    graph = GraphSettings(preset="textgcn").resolved()
    assert not list(ignored_by_model(TrainRequest("r8", "linear", graph=graph)))


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        (["train", "-m", "linear"], ["--top-k", "3"]),
        (["build-graph", "-o", "g.npz"], ["--delta", "2"]),
        (["build-graph", "-o", "g.npz"], ["--group-column", "id"]),
        (["check"], ["--window", "3"]),
        (["check"], ["--date-format", "%Y"]),
        (["check"], ["--header", "text,label"]),
        (["train", "-m", "linear"], ["--sheet", "Tickets"]),
    ],
)
def test_commands_name_the_flags_that_they_ignore(textgraph, separable, command, flags):
    outcome = textgraph(*command, separable, *flags)
    assert outcome.code == 0
    assert (outcome.out + outcome.err).count(f"Warning: {flags[0]} is ignored") == 1
