import csv
import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import textgraph_tui as tg
from tests.deployment.conftest import foreign_rows, noisy_rows
from tests.samples import write_rows
from textgraph_tui.deployment.predict import PredictRequest, predict_file
from textgraph_tui.utils.batching import LineStream


class Pipe(io.BufferedIOBase):
    """Gives one chunk for each read, as a slow writer would."""

    def __init__(self, chunks):
        self.chunks = list(chunks)
        self.buffer = self

    def read1(self, size=-1):
        return self.chunks.pop(0) if self.chunks else b""


def test_min_probability_withholds_the_label_and_keeps_the_guess(textgraph, shipped):
    usual = textgraph("predict", shipped.file, shipped.test, "--json").json_lines
    outcome = textgraph("predict", shipped.file, shipped.test, "--json", "--min-probability", 0.9)
    withheld = 0
    for before, after in zip(usual, outcome.json_lines, strict=True):
        is_sure = before["probability"] >= 0.9
        assert after == (before if is_sure else before | {"label": None, "labels": []})
        assert after["predicted"] == before["label"]
        withheld += not is_sure
    assert 0 < withheld < 600
    assert f"Answered {600 - withheld} of 600" in outcome.err


def test_precision_is_delivered_on_new_documents(shipped):
    rows = noisy_rows(3000, seed=7)
    settings = tg.AbstentionSettings(precision=0.97)
    predictions = tg.predict(shipped.file, [row["text"] for row in rows], abstention=settings)
    correct = np.array([p.predicted == r["label"] for p, r in zip(predictions, rows, strict=True)])
    answered = np.array([each.label is not None for each in predictions])
    assert correct.mean() < 0.94 < 0.955 < correct[answered].mean()
    assert answered.mean() > 0.5


def test_novelty_is_a_percentile_that_foreign_text_tops(shipped):
    own, foreign = (
        np.array([each.novelty for each in tg.predict(shipped.run, [row["text"] for row in rows])])
        for rows in (noisy_rows(1000, seed=7), foreign_rows(50, seed=0))
    )
    assert np.quantile(own, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.12)
    assert 0.8 < np.median(foreign) <= foreign.max() < 1
    settings = tg.AbstentionSettings(max_novelty=0.99)
    predictions = tg.predict(shipped.run, ["a1 a2 a3 a4 a5", "sourdough", ""], abstention=settings)
    assert [each.label for each in predictions] == ["a", None, None]


def test_top_and_other_columns_in_each_output(textgraph, shipped):
    row = {"text": "b1 b2", "label": "x", "customer": "=cmd\x1b", "spent": 1.5}
    command = "predict", shipped.file, write_rows(Path("in.jsonl"), [row]), "--keep-columns"
    (printed,) = textgraph(*command, "--top", 9, "--json").json_lines
    probabilities = [each["probability"] for each in printed["top"]]
    assert probabilities == sorted(probabilities, reverse=True)
    assert (len(probabilities), sum(probabilities)) == (5, pytest.approx(1))
    assert printed["top"][0] == {"label": "b", "probability": printed["probability"]}
    assert [printed[key] for key in ("input_label", "customer", "spent")] == ["x", "=cmd\x1b", 1.5]

    shown = f"{printed['probability']:.4f}"
    cells = textgraph(*command, "--top", 1).out.rstrip("\n").split("\t")
    assert cells == ["0", "b", shown, "b", shown, "x", "=cmd␛", "1.5"]

    assert textgraph(*command, "--min-probability", 1, "--novelty", "-o", "out.csv").code == 0
    (written,) = csv.DictReader(io.StringIO(Path("out.csv").read_text("utf-8-sig")))
    assert (written["label"], written["predicted"], written["customer"]) == ("", "b", "'=cmd\x1b")
    assert float(written["novelty"]) == pytest.approx(printed["novelty"], abs=1e-6)


@pytest.mark.parametrize("form", [None, "json"])
def test_piped_lines_are_answered_before_the_next_arrive(shipped, monkeypatch, form):
    def line(text):
        return (json.dumps({"text": text}) if form else text).encode() + b"\n"

    third = line("c1 c2")
    pipe = Pipe([line("a1 a2"), line("b1 b2") * 3 + third[:2], third[2:], line("d1 d2").rstrip()])
    monkeypatch.setattr(sys, "stdin", pipe)
    request = PredictRequest(tg.ReadSettings(input_format=form))
    seen = [
        ("".join(batch.predictions.label), len(pipe.chunks))
        for batch in predict_file(tg.load(shipped.file), "-", request)
    ]
    assert seen == [("a", 3), ("bbb", 2), ("c", 1), ("d", 0)]


@given(st.lists(st.text("a \r\n", min_size=1, max_size=6).map(str.encode), max_size=6))
def test_a_line_stream_loses_nothing_and_never_waits_unannounced(chunks):
    pipe = Pipe(chunks)
    stream, lines = LineStream(pipe), []
    text = io.TextIOWrapper(stream, newline="\n")
    left = None
    while line := text.readline():
        assert left in (None, len(pipe.chunks))
        lines.append(line)
        left = None if stream.is_drained() else len(pipe.chunks)
    assert "".join(lines).encode() == b"".join(chunks)


def test_a_file_is_read_a_batch_at_a_time(shipped):
    lines = [json.dumps({"id": str(at), "text": "a1"}) for at in range(1500)]
    Path("long.jsonl").write_text("\n".join([*lines, "{broken"]))
    predictions = tg.predict_file(shipped.file, "long.jsonl")
    assert next(predictions)[1].label == "a"
    with pytest.raises(tg.InputError, match="line 1501"):
        list(predictions)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--precision", 0.9, "--min-probability", 0.5], "conflict"),
        (["--min-probability", 90], "at most 1"),
        (["--workers", 2], "is not one"),
        (["-o", "out.xlsx"], "is neither"),
        (["-o", "out.csv", "--json"], "conflict"),
    ],
)
def test_bad_flags_are_named(textgraph, shipped, flags, cause):
    outcome = textgraph("predict", shipped.file, shipped.test, *flags)
    assert (outcome.code, outcome.out, cause in outcome.err) == (2, "", True)


def test_a_jsonl_file_holds_what_json_prints(textgraph, shipped):
    command = "predict", shipped.file, shipped.test, "--keep-columns"
    assert textgraph(*command, "-o", "out.jsonl").code == 0
    assert Path("out.jsonl").read_text() == textgraph(*command, "--json").out
    assert textgraph("predict", shipped.file, "out.jsonl", "-o", "out.jsonl").code == 2


def test_kept_columns_stay_in_place_when_rows_differ(textgraph, shipped):
    rows = [{"x": 1, "y": 2}, {"y": 3}, {"y": 4, "x": 5}]
    path = write_rows(Path("in.jsonl"), [{"text": "a1"} | row for row in rows])
    lines = textgraph("predict", shipped.file, path, "--keep-columns").out.splitlines()
    assert [line.split("\t")[3:] for line in lines] == [["1", "2"], ["", "3"], ["5", "4"]]


def test_kept_columns_bring_no_control_character_to_the_terminal(textgraph, shipped):
    nasty = "\x9b2J\x7f\x85\u202e\x1b é"
    row = {"text": f"a1 {nasty}", nasty: nasty, "nested": {nasty: [nasty]}}
    Path("new.jsonl").write_text(json.dumps(row))
    outcome = textgraph("predict", shipped.file, "new.jsonl", "--json", "--keep-columns")
    assert outcome.out.removesuffix("\n").isprintable()
    assert (outcome.json[nasty], outcome.json["nested"]) == (nasty, row["nested"])
