from dataclasses import asdict

import pytest

import textgraph_tui as tg


def test_the_functions_return_what_the_commands_print(textgraph, own_run):
    run = own_run()
    found = tg.mistakes(tg.load(run))
    assert [each.id for each in found] == [
        each["id"] for each in textgraph("errors", run, "--json").json
    ]
    assert "apple pear plum mango zebra" in [each.text for each in found]
    assert [each.id for each in tg.suspects("linear")] == [
        each["id"] for each in textgraph("suspects", run, "--json").json["suspects"]
    ]
    assert (
        list(map(asdict, tg.class_scores(run)))
        == textgraph("classes", run, "--json").json["classes"]
    )
    inspected = textgraph("inspect", run, "fruit0", "--json").json
    assert list(map(asdict, tg.neighbors(run, "fruit0"))) == inspected["neighbors"]


def test_any_text_has_neighbors(trained):
    assert [each.label for each in tg.neighbors(trained(), text="a cello", count=1)] == ["music"]
    with pytest.raises(tg.InputError, match="either"):
        tg.neighbors(trained())
