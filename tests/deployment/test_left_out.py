"""`evaluate` scores only new texts, and only against labels that stand for them."""

import csv
import json
import random
from pathlib import Path

import pytest
import safetensors

import textgraph_tui as tg
from tests.deployment.conftest import noisy_rows
from tests.samples import write_rows
from textgraph_tui.events import silent

ROWS = noisy_rows(200, seed=1)


def train(rows, folder):
    run = tg.train(
        rows, output=folder / "run", compute=tg.ComputeSettings(threads=1), report=silent
    )
    return run, tg.export_model(run, folder / "model.safetensors").path


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """A run that has learnt its drawn test split, and its model file."""
    return train(ROWS, tmp_path_factory.mktemp("drawn"))


def test_the_training_file_gets_no_score_however_it_is_saved(textgraph, drawn):
    with Path("again.csv").open("w", newline="") as file:
        rows = random.Random(0).sample(ROWS, len(ROWS))
        csv.writer(file).writerows(
            [["label", "text"], *([r["label"], r["text"].upper()] for r in rows)]
        )
    for model in drawn[0].path, drawn[1]:
        outcome = textgraph("evaluate", model, "again.csv", "--json", "--min-accuracy", 0.1)
        printed = json.loads(outcome.out)
        assert (outcome.code, printed["trained_on"], printed["accuracy"]) == (1, 200, None)
        assert printed["drift"]["detected"] is None
        assert "200 documents are left out" in textgraph("evaluate", model, "again.csv").out
    assert textgraph("evaluate", drawn[0].path, "again.csv", "-o", "saved").code == 2


def test_a_training_file_that_has_grown_is_scored_on_its_new_rows(drawn):
    new = noisy_rows(80, seed=2)
    Path("shards").mkdir()
    write_rows(Path("shards/0.jsonl"), ROWS[:120])
    write_rows(Path("shards/1.jsonl"), ROWS[120:] + new)
    for model in drawn:
        expected = tg.evaluate(model, new).accuracy
        for data in ROWS + new, "shards":
            found = tg.evaluate(model, data)
            assert (found.trained_on, found.scored, found.accuracy) == (200, 80, expected)


def test_a_model_file_knows_its_training_file_after_a_few_edits(drawn):
    new, edited = noisy_rows(80, seed=2), ROWS[5] | {"text": "written anew"}
    for rows in ROWS[2:], [*ROWS[:5], edited, *ROWS[6:]], [new[0], *ROWS]:
        assert tg.evaluate(drawn[1], rows, report=silent).trained_on >= len(rows) - 1
    # As many new rows as were deleted may be taken for old ones.
    assert 78 <= tg.evaluate(drawn[1], ROWS[2:] + new, report=silent).scored <= 80


def test_a_model_file_confirms_no_single_text(drawn):
    run, file = drawn
    assert tg.evaluate(run, ROWS[:60], report=silent).trained_on == 60
    assert tg.evaluate(file, ROWS[:150], report=silent).trained_on == 0
    with safetensors.safe_open(file, "numpy") as opened:
        digests = json.loads(opened.metadata()["model_card"])["training_file"]["digests"]
    assert [each["texts"] for each in digests] == [200]


def test_rows_marked_for_training_count_unless_the_file_is_the_models_own(drawn):
    rows = [row | {"split": "train"} for row in noisy_rows(60, seed=3)]
    assert tg.evaluate(drawn[0], rows).scored == 60
    with pytest.warns(UserWarning, match="marks 60 rows as training data"):
        assert tg.evaluate(drawn[1], rows).scored == 60


def test_a_given_split_that_leaks_gets_the_score_that_training_printed(tmp_path):
    leaks = [row | {"id": f"{row['id']}c", "text": row["text"].upper()} for row in ROWS[:20]]
    leaks += [row | {"id": f"{row['id']}n", "text": row["text"] + " #7"} for row in ROWS[20:40]]
    test = [row | {"split": "test"} for row in noisy_rows(60, seed=2) + leaks]
    whole = [row | {"split": "train"} for row in ROWS] + test
    run, file = train(whole, tmp_path)
    headline = run.run.record.test
    assert headline.leaked > 30
    for found in (
        tg.evaluate(run, test),
        tg.evaluate(run, test, output=tmp_path / "saved"),
        tg.evaluate(file, whole, split="test"),
    ):
        assert (found.trained_on, found.scored) == (headline.leaked, headline.documents)
        assert found.accuracy == pytest.approx(headline.accuracy)
    assert tg.evaluate(file, whole[:200], report=silent).scored == 0


def test_labels_count_by_their_origin_and_a_saved_run_agrees(textgraph, drawn):
    rows = noisy_rows(120, seed=4)
    expected = tg.evaluate(drawn[0], rows[:70])
    own = [each.label for each in tg.predict(drawn[0], [row["text"] for row in rows])]
    for at, origin in enumerate(["model"] * 30 + ["chosen", "group:g"] * 10, start=70):
        rows[at] |= {"label": own[at], "label_origin": origin}
    for at, row in enumerate(rows[:30]):  # corrected to the model's own answer, or excluded
        row |= {"label_before_correction": row["label"], "label": own[at] if at % 3 else None}
    path = write_rows(Path("new.jsonl"), rows)
    printed = textgraph("evaluate", drawn[0].path, path, "--json", "-o", "saved").json
    assert printed == textgraph("evaluate", drawn[0].path, path, "--json").json
    assert (printed["scored"], printed["unscored_labels"]) == (70, 50)
    assert printed["accuracy"] == expected.accuracy < 1
    saved = tg.load("saved").run.record.test
    assert (saved.documents, saved.accuracy) == (70, printed["accuracy"])
    assert [*saved.interval, *saved.macro_f1_interval] == [
        *printed["interval"],
        *printed["macro_f1_interval"],
    ]
    assert textgraph("coverage", "saved", "--json").json[-1]["accuracy"] == saved.accuracy
