"""The command line's contract: exit codes, JSON keys and what goes where."""

import os
import subprocess
import sys

import pytest
import torch

from tests.samples import flawed_rows, write_rows
from textgraph_tui.config.catalog import MODELS

TWO_CLASSES = b"text,label\na b,x\nc d,y\n"


@pytest.mark.parametrize(
    ("content", "flags", "cause", "remedy"),
    [
        (None, [], "does not exist", "Give a file"),
        (b"text,stars\na,1\n", [], 'no column "label"', "--label-column"),
        (TWO_CLASSES, ["--text-column", "body"], 'no column "body"', "text, label"),
        (b"", [], "no documents", "Give a file"),
        (b"text,label\n", [], "no documents", "Give a file"),
        (b"text,label\na,x\nb,x\n", [], "only one class", "second class"),
        (b"text,label\na,\nb,\n", [], "No document has a label", "--label-column"),
        (b"text,label,split\na,x,test\nb,y,test\n", [], "no training rows", "--split-column"),
        (b"id,text,label\n1,a,x\n1,b,y\n", [], 'repeats the id "1"', "--id-column"),
        (b"text,label\ncaf\xe9,x\nb,y\n", [], "0xE9", "--encoding"),
        (b"text,label\n!,x\n?,y\n", [], "no words", "--text-column"),
        (TWO_CLASSES, ["--encoding", "klingon"], "no text encoding", "utf-8"),
        (TWO_CLASSES, ["--model", "gpt"], 'no model "gpt"', "textgcn"),
        (TWO_CLASSES, ["--set", "hiden=3"], 'textgcn has no setting "hiden"', "hidden"),
        (TWO_CLASSES, ["--set", "dropout=1.5"], "dropout cannot be 1.5", "below 1"),
        (TWO_CLASSES, ["--set", "learning_rate=nan"], "cannot be nan", "a number"),
        (TWO_CLASSES, ["--set", "epochs"], "has no value", "KEY=VALUE"),
        (TWO_CLASSES, ["--window", "0"], "--window cannot be 0", "at least 1"),
        (TWO_CLASSES, ["--device", "tpu"], "--device cannot be", "cuda:N"),
        (TWO_CLASSES, ["--device", "cuda"], "no GPU", "--device cpu"),
        (TWO_CLASSES, ["-m", "hetegcn", "--set", "path=X-F"], "F reads those of words", "F-X"),
        (TWO_CLASSES, ["-m", "hetegcn", "--set", "path=X-TX"], "ends on words", "F-X"),
        (TWO_CLASSES, ["-m", "hetegcn", "--set", "path=F-Y"], '"Y" is not one of', "F-X"),
        (TWO_CLASSES, ["-m", "tensorgcn", "--set", "parser=xx_none"], "not installed", "download"),
        (TWO_CLASSES, ["--vectors", "random"], "takes no word vectors", "texting"),
        (TWO_CLASSES, ["--label-share", 0.5, "--labels-per-class", 1], "conflict", "only one"),
    ],
)
def test_bad_input_exits_2_with_cause_and_remedy(
    textgraph, tmp_path, monkeypatch, content, flags, cause, remedy
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    if content is not None:
        (tmp_path / "data.csv").write_bytes(content)
    outcome = textgraph("train", "data.csv", "--model", "textgcn", "-o", "run", "--json", *flags)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err
    assert remedy in outcome.err
    assert not (tmp_path / "run").exists()


def test_a_failure_leaves_an_earlier_output_as_it_was(textgraph, tmp_path, separable):
    (tmp_path / "g.npz").write_text("earlier")
    (tmp_path / "bad.csv").write_text("id,text\n1,a\n1,b\n")
    assert textgraph("build-graph", "bad.csv", "-o", "g.npz").code == 2
    assert textgraph("train", separable, "-o", "g.npz").code == 2
    assert textgraph("train", separable, "-o", tmp_path).code == 2
    assert (tmp_path / "g.npz").read_text() == "earlier"
    before = separable.read_bytes()
    assert textgraph("build-graph", separable, "-o", separable).code == 2
    assert separable.read_bytes() == before


def test_train_prints_its_scores_and_runs_lists_it(textgraph, separable):
    run = textgraph("train", separable, "--model", "linear", "--json").json
    assert run.keys() >= {"run", "model", "seconds"}
    assert [
        run[split][key] for split in ("validation", "test") for key in ("accuracy", "macro_f1")
    ] == [1] * 4
    assert textgraph("runs", "--json").json == [run]


def test_no_test_hides_the_test_labels_everywhere(textgraph, tmp_path):
    data = write_rows(tmp_path / "a.jsonl", flawed_rows())
    run = textgraph("train", data, "--model", "linear", "--no-test", "--json").json
    assert run["test"] is None
    assert textgraph("inspect", run["run"], "wrong-test", "--json").json["label"] is None
    assert textgraph("errors", run["run"], "--split", "test").code == 2


def test_the_smallest_corpus_trains(textgraph, tmp_path):
    (tmp_path / "data.csv").write_bytes(TWO_CLASSES)
    run = textgraph("train", "data.csv", "--json").json
    assert (run["status"], run["validation"], run["test"]) == ("finished", None, None)


def test_predict_gives_a_line_for_every_document(textgraph, trained):
    texts = "apple pear\n\nqwerty\r\niron\u2028zinc".encode()
    outcome = textgraph("predict", trained("textgcn"), "-", "--json", stdin=texts)
    lines = outcome.json_lines
    assert [line["id"] for line in lines] == ["0", "1", "2", "3"]
    assert (lines[0]["label"], lines[3]["label"]) == ("fruit", "metal")
    assert all(0.33 <= line["probability"] <= 1 for line in lines)
    assert "2 documents with no known word" in outcome.err


def test_predict_keeps_a_tables_ids(textgraph, trained, tmp_path):
    (tmp_path / "new.csv").write_text('id,text\nk,"oboe\nharp"\nk2,\n')
    lines = [
        line.split("\t") for line in textgraph("predict", trained(), "new.csv").out.splitlines()
    ]
    assert (lines[0][:2], lines[1][0], len(lines)) == (["k", "music"], "k2", 2)


def test_check_reports_what_will_hurt(textgraph, tmp_path):
    rows = [*flawed_rows(), {"id": "odd", "text": "pear", "label": "Fruit", "split": "train"}]
    found = textgraph("check", write_rows(tmp_path / "a.jsonl", rows), "--json").json
    assert (found["documents"], found["labels"]["Fruit"]) == (130, 1)
    for trouble in ("case or spacing", "fewer than 5", "empty", "different labels", "leaves it"):
        assert any(trouble in warning for warning in found["warnings"])


def test_models_lists_the_catalog(textgraph):
    assert [each["name"] for each in textgraph("models", "--json").json] == list(MODELS)


def test_users_text_stays_text(textgraph, own_run, tmp_path):
    run = own_run(corpus="awkward", name="[b]run\x1b[0m")
    data = textgraph("export-corpus", run, "-o", "[red]\x1b.jsonl", "--json").json["file"]
    commands = [
        ["check", data],
        ["documents", run],
        ["errors", run],
        ["classes", run],
        ["suspects", run],
        ["inspect", run, "see [/url]#0"],
        ["explain", run, "apple"],
        ["word", run, "urgent"],
        ["mark", run, "see [/url]#0", "--label", "\x1b[2J"],
        ["predict", run, data],
    ]
    for command in commands:
        outcome = textgraph(*command)
        assert "see [/url]" in outcome.out, command
        assert not {"\x1b", "\x07", "\u202e"} & set(outcome.out + outcome.err), command
    assert "[urgent] ␛[31m.jsonl" in textgraph("runs").out
    assert "[b]run␛[0m" in textgraph("compare", run, run).out
    assert "[/url]␛.csv does not exist" in textgraph("check", "[/url]\x1b.csv").err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"torch", "numpy", "textual"}),
        (["models"], {"torch", "numpy", "textual"}),
        (
            ["build-graph", "separable.jsonl", "-o", "g.npz"],
            {
                "torch",
                "nltk",
                "textual",
                "sklearn",
                "scipy",
                "regex",
                "textgraph_tui.config.catalog",
            },
        ),
    ],
)
def test_light_commands_import_nothing_heavy(separable, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "textgraph_tui", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_a_terminal_that_lacks_a_letter_gets_an_escape(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\na,café\nb,tea\n")
    printed = subprocess.check_output(
        [sys.executable, "-m", "textgraph_tui", "check", "a.csv"],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
    )
    assert rb"caf\xe9" in printed


def test_predict_keeps_to_its_threads(textgraph, trained, monkeypatch):
    import torch

    from textgraph_tui.models.textgcn import TextGCN

    run, logits, seen = trained("textgcn"), TextGCN.logits, []
    monkeypatch.setattr(
        TextGCN, "logits", lambda *given: seen.append(torch.get_num_threads()) or logits(*given)
    )
    for threads in (1, 3):
        textgraph("predict", run, "-", "--threads", threads, stdin=b"apple")
    assert seen == [1, 3]


def test_help_groups_the_commands_by_step(textgraph):
    sections = textgraph("--help").out.split("\n\n")
    (shipping,) = (each for each in sections if each.startswith("Put a model to work:"))
    assert "  serve " in shipping
    assert "  train " not in shipping
