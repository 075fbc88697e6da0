"""A multi-label pool with few labels, or only names."""

import random
from pathlib import Path

import numpy as np
import pytest

import textgraph_tui as tg
from tests.samples import TOPICS, write_rows
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.pipeline.labelling_graph import build_pool

NAMES = sorted(TOPICS)


def tagged_rows(labelled, size=300):
    """Texts of one or two topics. The first are labelled, and the last sixty are for test."""
    draw, rows = random.Random(0), []
    for at in range(size + 60):
        topics = sorted(draw.sample(NAMES, draw.choice([1, 1, 2])))
        words = [word for topic in topics for word in draw.choices(TOPICS[topic], k=6)]
        label = topics if at < labelled or at >= size else None
        split = "test" if at >= size else None
        rows.append({"text": " ".join(words), "labels": label, "split": split})
    return rows


@pytest.fixture
def train(textgraph, tmp_path):
    def run(rows, *flags):
        data = write_rows(tmp_path / "pool.jsonl", rows)
        return textgraph("train", data, "--threads", 1, "--json", *flags).json

    return run


@pytest.fixture
def classes():
    Path("classes.txt").write_text("".join(f"{k}\t{' '.join(v[:3])}\n" for k, v in TOPICS.items()))
    return "classes.txt"


def test_few_labels_all_train_and_are_cross_validated(train, textgraph):
    result = train(tagged_rows(30))
    assert result["strategy"] == "propagation"
    validation = result["validation"]
    assert (validation["protocol"], validation["documents"]) == ("cross-validation", 30)
    assert result["test"]["micro_f1"] > 0.95
    both = " ".join(TOPICS["fruit"][:4] + TOPICS["music"][:4])
    textgraph("export-model", result["run"], "-o", "model.tg")
    assert tg.predict("model.tg", [both])[0].labels == ("fruit", "music")


def test_labels_that_are_coin_flips_do_not_score_well(train):
    draw, rows = random.Random(1), tagged_rows(60)[:300]
    for row in rows[:60]:
        row["labels"] = draw.sample(["a", "b", "c", "d", "e", "f"], 2)
    assert train(rows)["validation"]["micro_f1"] < 0.55


def test_a_listed_label_needs_no_example(train, classes):
    rows = tagged_rows(40)
    for row in rows[:40]:
        row["labels"] = None if "music" in row["labels"] else row["labels"]
    run = train(rows, "--classes", classes)["run"]
    assert "music" in tg.predict(run, [" ".join(TOPICS["music"][:6])])[0].labels


def test_names_alone(train, classes):
    result = train(tagged_rows(0), "--classes", classes)
    assert (result["validation"], result["multi_label"]) == (None, True)
    assert result["test"]["micro_f1"] > 0.8


def test_names_alone_in_a_table_with_no_label_column(train, classes):
    rows = [{"text": row["text"]} for row in tagged_rows(0)]
    assert train(rows, "--classes", classes, "--multi-label")["multi_label"]


@pytest.mark.parametrize("targets", [[], [[0, 0, 0]], [[1, 1, 1]], [[1, 0, 0], [0, 0, 0]]])
def test_the_first_answers_give_probabilities(targets):
    pool = build_pool([row["text"] for row in tagged_rows(0, 40)], TrainRequest(""))
    targets = np.array(targets, bool).reshape(-1, 3)
    labelled = np.arange(len(targets))
    probabilities = pool.label_set_probabilities(targets, labelled, NAMES)
    np.testing.assert_array_equal(probabilities[labelled], targets)
    rest = probabilities[len(targets) :]
    assert ((rest >= 0) & (rest <= 1)).all()
    assert 0.1 < rest.mean() < 0.9
