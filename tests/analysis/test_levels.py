from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import textgraph_tui as tg
from tests.deployment.conftest import noisy_rows
from tests.samples import write_rows
from textgraph_tui.classification.decision_rule import ABSTAINED, DecisionRule
from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.events import silent
from textgraph_tui.training.operating_point import for_precision
from textgraph_tui.training.reference import Evidence


def nested_rows(count, seed):
    """Each of five parents has two leaves, which only some texts tell apart."""
    rows = noisy_rows(count, seed)
    for at, row in enumerate(rows):
        leaf = "pq"[at % 2]
        row |= {"area": row.pop("label"), "topic": leaf}
        row["text"] += f" {leaf}{at % 7}" if at % 3 else ""
    return rows


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("nested")
    data = write_rows(folder / "nested.jsonl", nested_rows(1500, 0))
    reading = tg.ReadSettings(label_column=("area", "topic"))
    return tg.train(data, reading=reading, output=folder / "run", report=silent)


@pytest.mark.parametrize(
    ("names", "separator", "parents"),
    [
        (["a.b.c", "a.d", "e"], ".", ["a", "e"]),
        (["/News/Sport", "/News/", "/Art"], "/", ["/News", "/News/", "/Art"]),
        (["a > b", "a > c"], ">", ["a"]),
    ],
)
def test_the_top_level_of_ragged_paths(names, separator, parents):
    assert Hierarchy(names, separator).folding(1)[0] == parents


def test_the_deepest_sure_parent_is_given():
    classes = ["a.b.c", "a.b.d", "a.e", "f"]
    rule = DecisionRule(
        classes, min_probability=0.8, hierarchy=Hierarchy(classes, "."), parent_thresholds=[0.8] * 2
    )
    rows = [[0.9, 0.1, 0, 0], [0.5, 0.4, 0.1, 0], [0.2, 0.1, 0.6, 0.1], [0.2, 0.1, 0.1, 0.6]]
    decided = rule.apply(np.float32(rows))
    assert [decided.labels[at] for at in decided.given[:3]] == ["a.b.c", "a.b", "a"]
    assert decided.given[3] == ABSTAINED
    assert decided.probability == pytest.approx([0.9, 0.9, 0.9, 0.6])


@pytest.mark.parametrize(("mistakes", "expected"), [(0, 0.95), (3, 1)])
def test_a_parents_probability_is_trusted_unless_the_few_left_say_otherwise(mistakes, expected):
    is_left = np.arange(1000) < 20
    confidence, parents = np.where(is_left, 0.1, 0.99), np.full((1000, 1), 0.97)
    right = np.arange(1000)[:, None] >= mistakes
    # The leaves only just reach the precision, so that the 20 unsure ones are left.
    evidence = Evidence(confidence, np.arange(1000) >= 50, np.ones(1000), 1, parents, right)
    rule = for_precision(DecisionRule(["a.b", "a.c"]), 0.95, SimpleNamespace(evidence=evidence))
    assert (rule.min_probability, *rule.parent_thresholds) == pytest.approx((0.99, expected))


def test_each_level_is_scored_and_classes_fold(textgraph, nested):
    score = nested.run.record.summary(nested.path)["test"]
    top, leaves = score["levels"]
    assert leaves == {"level": 2, "accuracy": score["accuracy"], "interval": score["interval"]}
    report = textgraph("classes", nested.path, "--level", 1, "--json").json
    assert sorted(each["label"] for each in report["classes"]) == list("abcde")
    assert top["accuracy"] == pytest.approx(1 - report["mistakes"] / report["documents"])
    assert top["accuracy"] > leaves["accuracy"] + 0.1
    assert textgraph("classes", nested.path, "--level", 3).code == 2


@pytest.mark.parametrize(("precision", "has_leaves"), [(0.8, True), (0.93, False)])
def test_a_file_gives_parents_as_reliably_as_the_precision(nested, precision, has_leaves):
    tg.export_model(nested, "model.safetensors", report=silent)
    rows, settings = nested_rows(3000, 7), tg.AbstentionSettings(precision=precision)
    predictions = tg.predict("model.safetensors", [r["text"] for r in rows], abstention=settings)
    pairs = zip(predictions, rows, strict=True)
    right = [each.label == row["area"] for each, row in pairs if each.label in set("abcde")]
    assert len(right) > 300
    assert np.mean(right) > precision
    found = tg.evaluate(
        "model.safetensors", write_rows(Path("new.jsonl"), rows), abstention=settings
    )
    assert (found.parents.coverage, found.parents.accuracy) == (len(right) / 3000, np.mean(right))
    assert bool(found.coverage) == has_leaves
    assert not has_leaves or (found.accuracy > precision and len(found.levels) == 2)


def test_a_separator_changes_no_prediction_and_survives_retraining():
    rows = [{"text": r["text"], "label": f"{r['area']}/{r['topic']}"} for r in nested_rows(200, 0)]
    data = write_rows(Path("paths.jsonl"), rows)
    flat, levelled, mistaken = (
        tg.train(data, "linear", reading=tg.ReadSettings(hierarchy=each), report=silent)
        for each in (None, "/", "|")
    )
    assert (flat.run.probabilities == levelled.run.probabilities).all()
    assert "levels" not in flat.run.record.summary(flat.path)["test"]
    assert any("--hierarchy is ignored" in each for each in mistaken.run.record.warnings)
    tg.mark(levelled, ["0"], label="a/q")
    assert len(tg.retrain(levelled, report=silent).record.test.levels) == 2
