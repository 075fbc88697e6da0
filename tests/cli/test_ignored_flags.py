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
        (["check"], ["--date-format", "%Y"]),
        (["check"], ["--header", "text,label"]),
        (["train", "-m", "linear"], ["--sheet", "Tickets"]),
    ],
)
def test_commands_name_the_flags_that_they_ignore(textgraph, separable, command, flags):
    outcome = textgraph(*command, separable, *flags)
    assert outcome.code == 0
    assert (outcome.out + outcome.err).count(f"Warning: {flags[0]} is ignored") == 1


@pytest.mark.parametrize(
    ("command", "offered", "unused"),
    [
        ("predict", "--text-column", ["--test-file", "--time-column", "--label-column"]),
        ("evaluate", "--label-column", ["--validation-file", "--group-column"]),
        ("build-graph", "--window", ["--group-column", "--label-column"]),
        ("check", "--min-count", ["--window", "--weighting"]),
    ],
)
def test_a_command_offers_only_the_flags_that_it_uses(textgraph, command, offered, unused):
    shown = textgraph(command, "--help").out
    assert f"  {offered} " in shown
    assert "--encoding" in shown.partition("\nFile format:\n")[2].partition("\n\n")[0]
    for flag in unused:
        assert f"  {flag} " not in shown
        assert f"No such option: {flag}" in textgraph(command, flag, "1").err
