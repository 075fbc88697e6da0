import json
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows
from textgraph_tui.runs.edits import Ignore, Rename
from textgraph_tui.runs.marks import Marks
from textgraph_tui.runs.run import Run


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
    assert tg.undo(run).edits == [Rename(("music",), "sound")]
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
        (["mark", "fruit0", "--label", "caf\udce9"], "not UTF-8"),
        (["merge-classes", "metal", "--into", "caf\udce9"], "not UTF-8"),
        (["ignore", "caf\udce9", "--pattern"], "not UTF-8"),
    ],
)
def test_a_bad_correction_is_refused_and_not_kept(textgraph, own_run, arguments, cause):
    run = own_run()
    outcome = textgraph(arguments[0], run, *arguments[1:])
    assert (outcome.code, cause in outcome.err, Marks(run).steps) == (2, True, [])


@pytest.mark.parametrize(
    "step",
    [
        {"id": 7, "label": "fruit"},
        {"id": "fruit0", "label": ""},
        {"id": "fruit0", "label": 1},
        {"id": "fruit0", "label": None, "excluded": "false"},
        {"marks": [{"ids": "fruit0", "label": "metal"}]},
    ],
)
def test_a_mistyped_marks_file_of_format_1_is_refused(tmp_path, step):
    (tmp_path / "marks.json").write_text(json.dumps({"format_version": 1, "history": [step]}))
    with pytest.raises(tg.InputError, match=r"marks\.json is .* is not a mark"):
        Marks(tmp_path)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ({"edit": "label", "keys": "fruit0", "label": "metal"}, "Expected `array`"),
        ({"edit": "label", "keys": ["fruit0"], "label": ""}, "length >= 1"),
        ({"edit": "exclude", "keys": ["fruit0"], "orign": "model"}, "unknown field `orign`"),
    ],
)
def test_a_mistyped_edit_is_refused(tmp_path, edit, cause):
    lines = [{"marks_format_version": 2}, {"record": "step", "edits": [edit]}]
    (tmp_path / "marks.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with pytest.raises(tg.InputError, match=f"line 2 is not an edit.*{cause}"):
        Marks(tmp_path)


def test_marks_know_whether_a_person_or_the_model_chose_them(textgraph, own_run):
    run = own_run()
    first, second, *_ = suspects = textgraph("suspects", run, "--all", "--json").json["suspects"]
    tg.mark(run, [first["id"], "fruit0", "fruit1"], first["suggested"])
    textgraph("mark", run, second["id"], "fruit2", "--exclude")
    tg.mark(run, "fruit3", "metal")
    assert not {"fruit0", "fruit1", "fruit2"} & {each["id"] for each in suspects}
    assert {key: str(each) for key, each in Marks(run).origins.items()} == {
        first["id"]: "model",
        "fruit0": "group:fruit0",
        "fruit1": "group:fruit0",
        second["id"]: "model",
        "fruit2": "group:fruit2",
        "fruit3": "chosen",
    }
    rows = exported(textgraph, run).items()
    assert {key: row["label_origin"] for key, row in rows if row.get("label_origin")} == {
        first["id"]: "model"
    }
    tg.mark(run, first["id"], first["suggested"])  # this time alone, so it was read
    assert str(Marks(run).origins[first["id"]]) == "chosen"


@pytest.fixture
def linked_run(textgraph):
    """Few labels, with a list of classes and links that have since been deleted."""
    rows = [
        row | {"label": row["label"] if at < 12 else None, "split": None}
        for at, row in enumerate(separable_rows(10))
    ]
    files = Path("classes.txt"), Path("links.tsv")
    files[0].write_text("fruit\tapple\nmetal\tiron\nmusic\tpiano\n")
    files[1].write_text("fruit0\tfruit5\t1\nmetal5\tmetal0\t0.25\nmusic0\tmusic5\t1\n")
    flags = "--classes", files[0], "--links", files[1], "--threads", 1
    assert textgraph("train", write_rows(Path("a.jsonl"), rows), *flags, "-o", "run").code == 0
    for each in files:
        each.unlink()
    return "run"


def test_a_row_that_had_no_label_says_how_it_got_one(textgraph, linked_run):
    tg.mark(linked_run, ["fruit7", "fruit8"], "fruit")
    tg.mark(linked_run, "metal7", "metal")
    rows = exported(textgraph, linked_run).items()
    assert {key: row["label_origin"] for key, row in rows if row.get("label_origin")} == {
        "fruit7": "group:fruit7",
        "fruit8": "group:fruit7",
        "metal7": "chosen",
    }


def test_a_run_needs_neither_its_links_file_nor_its_classes_file(textgraph, linked_run):
    tg.mark(linked_run, "music5", exclude=True)
    assert len(textgraph("suggest", linked_run, "-n", 2, "--json").json) == 2
    corpus = Run(tg.retrain(linked_run, report=print).folder).corpus
    assert corpus.descriptions == {"fruit": "apple", "metal": "iron", "music": "piano"}
    links = {
        (corpus.ids[row], corpus.ids[corpus.in_graph[column]]): weight
        for (row, column), weight in corpus.links.todok().items()
    }
    one_way = {("fruit0", "fruit5"): 1, ("metal0", "metal5"): 0.25}
    assert links == one_way | {pair[::-1]: weight for pair, weight in one_way.items()}


def test_suspects_knows_the_copies_that_train_does(textgraph):
    rows = separable_rows(10)
    shouted = rows[0] | {"id": "loud", "text": rows[0]["text"].upper() + "!", "split": "test"}
    data = write_rows(Path("a.jsonl"), [rows[0] | {"split": "train"}, *rows[1:], shouted])
    assert textgraph("train", data, "-m", "linear", "-o", "run").code == 0
    leaked = textgraph("suspects", "run", "--json").json["leaked"]
    assert [rows[0]["id"], "loud"] in [[each["id"] for each in group] for group in leaked]


def test_retraining_uses_the_corrections_and_compares(textgraph, own_run):
    run = own_run()
    tg.merge_classes(run, "metal", into="music")
    done = textgraph("retrain", run, "-o", "again", "--json").json
    assert tg.load("again").classes == ["fruit", "music"]
    assert done["comparison"]["documents"] == done["test"]["documents"] == 32  # one leaks


def test_a_merged_class_does_not_come_back_from_the_list_of_classes(textgraph, separable):
    Path("classes.txt").write_text("fruit\tapple\nmetal\tiron\nmusic\tpiano\n")
    textgraph("train", separable, "--classes", "classes.txt", "--threads", 1, "-o", "run")
    tg.merge_classes("run", "metal", into="music")
    assert tg.load(tg.retrain("run", report=print).folder).classes == ["fruit", "music"]
