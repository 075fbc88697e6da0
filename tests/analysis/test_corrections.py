import json
from pathlib import Path

import pytest

import textgraph_tui as tg
from textgraph_tui.runs.marks import Ignore, Marks, Merge


def exported(textgraph, run):
    assert textgraph("export-corpus", run, "-o", "out.jsonl").code == 0
    rows = map(json.loads, Path("out.jsonl").read_text().splitlines())
    return {row["id"]: row for row in rows}


def test_a_bulk_mark_is_undone_in_one_step(textgraph, own_run):
    run = own_run()
    textgraph("mark", run, "fruit0", "--exclude")
    marks = textgraph("mark", run, "fruit1", "fruit2", "--label", "metal", "--json").json
    assert [each["label"] for each in marks] == [None, "metal", "metal"]
    assert textgraph("mark", run, "fruit3", "nobody", "--exclude").code == 2
    assert [each["id"] for each in textgraph("mark", run, "--undo", "--json").json] == ["fruit0"]


def test_merges_compose_and_reach_earlier_marks(textgraph, own_run):
    run = own_run()
    tg.mark(run, "fruit0", "metal")
    tg.merge_classes(run, "metal", into="music")
    renames = textgraph("merge-classes", run, "music", "--into", "sound", "--json").json
    assert renames == {"metal": "sound", "music": "sound"}
    rows = exported(textgraph, run)
    assert [rows[key]["label"] for key in ("fruit0", "fruit1", "metal1")] == [
        "sound",
        "fruit",
        "sound",
    ]
    assert tg.undo(run) == Merge(("music",), "sound")
    assert exported(textgraph, run)["metal1"]["label"] == "music"


def test_merged_labels_of_one_document_become_one(textgraph, own_run):
    run = own_run(corpus="tagged")
    tg.merge_classes(run, ["metal"], into="fruit")
    assert exported(textgraph, run)["missed"]["label"] == ["fruit"]


def test_ignored_words_and_patterns_leave_the_texts(textgraph, own_run):
    run = own_run()
    textgraph("ignore", run, "PEAR")
    tg.ignore(run, r"z\w+a$", pattern=True)
    assert Marks(run).ignored == [Ignore("pear"), Ignore(r"z\w+a$", is_pattern=True)]
    assert exported(textgraph, run)["wrong-test"]["text"].split() == ["apple", "plum", "mango"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["merge-classes", "wood", "--into", "metal"], 'no class "wood"'),
        (["merge-classes", "metal", "--into", "metal"], "changes no class"),
        (["merge-classes", "metal", "music", "--into", "fruit"], "leave one class"),
        (["ignore", "two words"], "2 tokens"),
        (["ignore", "(", "--pattern"], "not a regular expression"),
        (["ignore", "x*", "--pattern"], "matches empty text"),
    ],
)
def test_a_bad_correction_is_refused_and_not_kept(textgraph, own_run, arguments, cause):
    run = own_run()
    outcome = textgraph(arguments[0], run, *arguments[1:])
    assert (outcome.code, cause in outcome.err, Marks(run).history) == (2, True, [])


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"id": 7, "label": "fruit"}, "is not a mark"),
        ({"id": "fruit0", "label": ""}, 'needs a "label"'),
        ({"id": "fruit0", "label": 1}, "1 should be text"),
        ({"id": "fruit0", "label": None, "excluded": "false"}, "not true or false"),
        ({"marks": [{"ids": "fruit0", "label": "metal"}]}, "should be text in quotes, or a list"),
    ],
)
def test_a_mistyped_marks_file_is_refused(textgraph, own_run, step, cause):
    run = own_run()
    (run / "marks.json").write_text(json.dumps({"format_version": 1, "history": [step]}))
    outcome = textgraph("mark", run)
    assert (outcome.code, cause in " ".join(outcome.err.split())) == (2, True)


def test_retraining_uses_the_corrections_and_compares(textgraph, own_run):
    run = own_run()
    tg.merge_classes(run, "metal", into="music")
    done = textgraph("retrain", run, "-o", "again", "--json").json
    assert tg.load("again").classes == ["fruit", "music"]
    assert done["comparison"]["documents"] == done["test"]["documents"] == 33


def test_a_merged_class_does_not_come_back_from_the_list_of_classes(textgraph, separable):
    Path("classes.txt").write_text("fruit\tapple\nmetal\tiron\nmusic\tpiano\n")
    textgraph("train", separable, "--classes", "classes.txt", "--threads", 1, "-o", "run")
    tg.merge_classes("run", "metal", into="music")
    assert tg.load(tg.retrain("run", report=print).folder).classes == ["fruit", "music"]
