"""A model reads new data by the columns it was trained on, and ignores what it was told to."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import textgraph_tui as tg
from tests import samples

ROWS = samples.separable_rows(20)
NEW = [
    {"body": "apple pear plum", "text": "iron zinc steel", "category": "fruit", "label": "open"},
    {"body": "piano drum harp", "text": "iron zinc steel", "category": "music", "label": "open"},
]
RIGHT = ["fruit", "music"]


def labels(textgraph, model, rows=NEW, *flags):
    samples.write_rows(Path("new.jsonl"), rows)
    predicted = textgraph("predict", model, "new.jsonl", "--json", *flags)
    return [each["label"] for each in predicted.json_lines]


def served(model, path="/predict", **body):
    with TestClient(tg.create_app(model), base_url="http://localhost") as client:
        return client.post(path, json=body)


@pytest.fixture
def on_body():
    rows = [{"body": row["text"], "category": row["label"]} for row in ROWS]
    return tg.train(samples.write_rows(Path("data.jsonl"), rows), "linear", output="run")


def test_a_detected_column_is_read_in_place_of_a_filler(textgraph, on_body):
    file = tg.export_model(on_body, "model.safetensors")
    assert file.to_dict()["text_columns"] == ["body"]
    for model in ("run", file.path):
        assert labels(textgraph, model) == RIGHT
        assert [each.label for each in tg.predict(model, pd.DataFrame(NEW))] == RIGHT
        assert tg.evaluate(model, "new.jsonl", report=print).accuracy == 1


def test_another_obvious_column_or_a_flag_still_works(textgraph, on_body):
    assert labels(textgraph, "run", [{"message": "apple pear"}]) == ["fruit"]
    assert labels(textgraph, "run", NEW, "--text-column", "text") == ["metal", "metal"]


def test_a_pickle_keeps_its_column():
    frame = pd.DataFrame({"body": [row["text"] for row in ROWS], "year": 2000})
    estimator = tg.TextGraphClassifier("linear").fit(frame, [row["label"] for row in ROWS])
    assert pickle.loads(pickle.dumps(estimator)).predict(pd.DataFrame(NEW)).tolist() == RIGHT


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
def test_retraining_and_exporting_keep_the_column(textgraph, on_body, suffix):
    tg.mark("run", "0", exclude=True)
    tg.retrain("run", output="second")
    assert textgraph("export-corpus", "second", "-o", f"export{suffix}").code == 0
    tg.train(f"export{suffix}", "linear", output="third")
    assert labels(textgraph, "second") == labels(textgraph, "third") == RIGHT


def test_a_labelled_table_keeps_its_column_through_the_export(textgraph):
    rows = [{"body": row["text"], "text": "filler", "label": row["label"]} for row in ROWS]
    samples.write_rows(Path("data.jsonl"), [*rows, {"body": "plum", "text": "filler"}])
    answer = ["answer", "data.jsonl", len(rows), "--label", "fruit", "--text-column", "body"]
    assert textgraph(*answer).code == 0
    assert textgraph("export-corpus", "data.jsonl", "-o", "export.csv").code == 0
    tg.train("export.csv", "linear", output="run")
    assert labels(textgraph, "run") == RIGHT


def test_the_service_takes_rows_by_name():
    rows = [
        {"title": row["text"][:12], "body": row["text"], "via": "web", "label": row["label"]}
        for row in ROWS
    ]
    reading = tg.ReadSettings(("title", "body"), feature_column="via")
    model = tg.train(rows, "linear", reading=reading, report=print)
    new = [{"Title": "lemon", "via": "web"} | row for row in NEW]
    answer = served(model, rows=new, ids=["a", "b"]).json()
    expected = [each.probability for each in tg.predict(model, new)]
    assert [each["probability"] for each in answer["predictions"]] == pytest.approx(expected)
    assert "warnings" not in answer
    assert len(served(model, rows=NEW).json()["warnings"]) == 2
    explained = served(model, "/explain", rows=new).json()["explanations"]
    assert [each["predicted"] for each in explained] == RIGHT
    refused = served(model, rows=[{"text": "iron"}])
    assert (refused.status_code, "title" in refused.json()["detail"]) == (422, True)


def test_what_was_ignored_is_removed_from_new_text_after_every_retraining(textgraph):
    """The first line and the signature are made of words that the model knows."""
    rows = [
        row | {"text": f"From: {samples.TOPICS[row['label']][0]}\n{row['text']}"} for row in ROWS
    ]
    tg.train(rows, settings={"characters": True}, output="first", report=print)
    tg.ignore("first", r"\A.*\n", pattern=True)
    tg.retrain("first", output="second", report=print)
    tg.ignore("second", "ZINC")
    tg.retrain("second", output="third", report=print)
    run, file = tg.load("third"), tg.load(tg.export_model("third", "model.safetensors").path)
    assert [each.text for each in run.run.documents] == [row["text"] for row in rows]
    assert not {"from", "zinc"} & set(run.vocabulary.words)

    noisy, plain = "From: iron steel brass\npear zinc\nplum Zinc", "\npear\nplum"
    for model in (run, file):
        np.testing.assert_allclose(*model.probabilities([noisy, plain]), atol=1e-6)
        assert tg.explain(model, noisy).words.keys() == {"pear", "plum"}
        assert served(model, texts=[noisy]).json()["predictions"][0]["label"] == "fruit"
    tg.evaluate(run, [{"text": noisy, "label": "fruit"}], output="evaluated", report=print)
    evaluated = tg.load("evaluated").run
    inspected = textgraph("inspect", "evaluated", evaluated.corpus.ids[-1], "--json").json
    assert {each["word"] for each in inspected["words"]} == {"pear", "plum"}
    assert evaluated.documents.all()[-1].text == noisy


def test_an_export_names_the_flags_that_ignore_the_same(textgraph, on_body):
    tg.ignore("run", r"^Re: \w+", pattern=True)
    told = textgraph("export-corpus", "run", "-o", "export.jsonl", "--json").json
    assert (
        textgraph("train", "export.jsonl", "-m", "linear", "-o", "new", *told["ignored"]).code == 0
    )
    np.testing.assert_array_equal(*tg.load("new").probabilities(["Re: iron pear", "pear"]))
    card = json.loads(textgraph("export-model", "new", "-o", "m.safetensors", "--json").out)
    assert card["ignored_patterns"] == [r"^Re: \w+"]


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [("--ignore-word", "two words", "2 tokens"), ("--ignore-pattern", "(", "not a regular")],
)
def test_what_cannot_be_ignored_is_refused_before_a_run_begins(textgraph, flag, value, cause):
    outcome = textgraph(
        "train", samples.write_rows(Path("a.jsonl"), ROWS), "-o", "run", flag, value
    )
    assert (outcome.code, cause in outcome.err, Path("run").exists()) == (2, True, False)
