import gc
import inspect
import json
import weakref
from dataclasses import asdict
from typing import get_args

import pytest

import textgraph_tui as tg
from tests.samples import flawed_rows


def test_the_functions_return_what_the_commands_print(textgraph, own_run):
    run = own_run()
    found = tg.mistakes(tg.load(run))
    assert [each.id for each in found] == [
        each["id"] for each in textgraph("errors", run, "--json").json
    ]
    assert "apple pear plum mango zebra" in [each.text for each in found]
    assert [each.id for each in tg.suspects("linear")] == [
        each["id"] for each in textgraph("suspects", run, "--all", "--json").json["suspects"]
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


def test_inspect_word_documents_curves_and_check_match_their_commands(textgraph, trained):
    def printed(*arguments):
        return textgraph(*arguments, "--json").json

    def as_json(value):
        return json.loads(json.dumps(value, default=asdict))

    run = trained("textgcn")
    loaded = tg.load(run)
    found = tg.inspect(loaded, "wrong-test", against="metal")
    assert (found.document.label, found.explanation.label) == ("metal", "fruit")
    assert as_json(found.to_dict()) == printed("inspect", run, "wrong-test", "--against", "metal")
    assert as_json(tg.inspect(loaded, text="a cello").to_dict()) == printed(
        "explain", run, "a cello"
    )
    profile, word = tg.word(loaded, "cello"), printed("word", run, "cello")
    assert as_json(profile.associations) == word["associations"]
    assert profile.documents == {each["id"]: each["edge_weight"] for each in word["documents"]}
    assert [each.id for each in tg.documents(loaded, tg.Query(search="zebra"))] == ["wrong-test"]
    assert as_json(tg.confusions(loaded)) == printed("classes", run)["confusions"]
    assert as_json(tg.curves(loaded).epochs) == printed("curves", run)
    data = loaded.run.record.request.data
    assert as_json(tg.check(data)) == printed("check", data)
    assert tg.check(flawed_rows()).labels == tg.check(data).labels


def test_the_table_of_suspects_and_its_json_list_the_same(textgraph, own_run):
    run = own_run()
    for flags in [], ["--all"]:
        listed = textgraph("suspects", run, *flags, "--json").json["suspects"]
        assert textgraph("suspects", run, *flags).out.startswith(f"{len(listed)} suspect label")
        assert all(each["confident"] for each in listed) == (not flags)


def test_a_classifier_is_opened_once_and_sees_later_marks(textgraph, own_run, monkeypatch):
    run = own_run()
    loaded = tg.load(run)
    tg.mark(loaded, "fruit0", exclude=True)
    tg.neighbors(loaded, "fruit0")
    textgraph("merge-classes", run, "metal", "--into", "ore")
    for name in "Run.__init__", "Run.arrays":
        monkeypatch.setattr(f"textgraph_tui.runs.run.{name}", None)
    monkeypatch.setattr("textgraph_tui.analysis.open_run.TermIndex", None)

    assert tg.inspect(loaded, "fruit1").neighbors
    tg.merge_classes(loaded, "ore", into="mineral")
    assert tg.marks(loaded).renames["metal"] == "mineral"
    tg.undo(loaded)
    assert tg.marks(loaded).renames == {"metal": "ore"}
    reference = weakref.ref(loaded)
    del loaded
    gc.collect()
    assert reference() is None


def test_python_accepts_suggestions_and_changes_one_label_of_several(own_run):
    run = own_run()
    tg.mark(run, "wrong-train", accept=True)
    assert tg.marks(run).outcomes["wrong-train"].label == "metal"
    with pytest.raises(tg.InputError, match="no suspect"):
        tg.mark(run, "fruit0", accept=True)
    with pytest.raises(tg.InputError, match="multi-label"):
        tg.mark(run, "fruit0", add="metal")
    assert tg.export_corpus(run, "fixed.csv").relabelled == 1

    tagged = own_run(corpus="tagged", name="tagged")
    tg.mark(tagged, ["missed", "swapped"], add="music", remove="metal")
    labels = {key: each.label for key, each in tg.marks(tagged).outcomes.items()}
    assert labels == {"missed": ("fruit", "music"), "swapped": ("music",)}


def test_python_sweeps_and_resumes(textgraph, separable, tmp_path):
    one_thread = tg.ComputeSettings(threads=1)
    standings = tg.sweep(separable, "linear", {"c": [0.5, 2]}, output="s", compute=one_thread)
    flags = ["-m", "linear", "--set", "c=0.5,2", "-o", "s", "--threads", 1, "--report-only"]
    printed = textgraph("sweep", separable, *flags, "--json").json
    assert [each.runs for each in standings] == [each["runs"] for each in printed]
    assert len(tg.list_runs("s")) == 2

    def stop_at_second_epoch(event):
        if getattr(event, "epoch", 0) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tg.train(separable, "textgcn", {"epochs": 5}, output="run", report=stop_at_second_epoch)
    assert tg.resume("run", compute=one_thread).run.record.status == "finished"
    assert tg.curves("run").epochs[-1].epoch == 5
    with pytest.raises(tg.InputError, match="not training"):
        tg.stop("run")


def test_every_type_that_a_function_returns_is_exported():
    def classes_in(hint):
        own = {hint} if getattr(hint, "__module__", "").startswith("textgraph_tui") else set()
        return own.union(*map(classes_in, get_args(hint)))

    exported = [getattr(tg, name) for name in tg.__all__]
    for function in filter(inspect.isfunction, exported):
        assert classes_in(function.__annotations__["return"]) <= set(exported), function
