import numpy as np
import pytest

import textgraph_tui as tg
from tests.deployment.conftest import noisy_rows
from tests.samples import write_rows
from textgraph_tui.analysis.class_coverage import class_coverage
from textgraph_tui.analysis.open_run import OpenRun

NEW = noisy_rows(3000, seed=7)
TRUTH = np.array([row["label"] for row in NEW])


def labels_of(model, **settings):
    texts, abstention = [row["text"] for row in NEW], tg.AbstentionSettings(**settings)
    return np.array([each.label or "" for each in tg.predict(model, texts, abstention=abstention)])


def recall_of(name, labels):
    return np.mean(labels[name == TRUTH] == name)


def test_a_recall_is_delivered_by_giving_only_that_class_more(shipped):
    usual, raised = labels_of(shipped.file), labels_of(shipped.file, recall={"b": 0.97})
    assert recall_of("b", usual) < 0.94 < 0.96 < recall_of("b", raised)
    assert set(raised[raised != usual]) == {"b"}
    assert np.mean(TRUTH[raised == "b"] == "b") > 0.4


def test_a_recall_and_a_precision_are_kept_together_or_refused(shipped):
    labels = labels_of(shipped.file, recall="b=0.9", precision=0.92)
    assert recall_of("b", labels) > 0.9
    assert np.mean((labels == TRUTH)[labels != ""]) > 0.92
    assert 0 < np.mean(labels == "") < 0.5
    with pytest.raises(tg.InputError, match='texts that must be given "b"'):
        labels_of(shipped.file, recall="b=0.98", precision=0.97)


def test_a_refusal_says_how_many_more_examples_it_takes(textgraph, shipped):
    examples = len(tg.load(shipped.file).reference.examples.of_class(1).probabilities)
    outcome = textgraph("predict", shipped.file, shipped.test, "--recall", "b=0.999")
    assert (outcome.code, outcome.out) == (2, "")
    assert f"needs {2703 - examples:,} more examples" in " ".join(outcome.err.split())
    assert 'no class "z"' in textgraph("serve", shipped.file, "--recall", "z=0.9").err


def test_a_file_keeps_to_the_operating_point_that_it_was_exported_with(textgraph, shipped):
    command = "export-model", shipped.run, "-o", "b.safetensors", "--json", "--recall"
    assert textgraph(*command, "b=0.999").code == 2
    assert textgraph(*command, "b=0.97").json["operating_point"] == {"recall": ["b=0.97"]}
    assert (labels_of("b.safetensors") == labels_of(shipped.file, recall="b=0.97")).all()
    assert (labels_of("b.safetensors", recall="") == labels_of(shipped.file)).all()
    assert recall_of("b", labels_of("b.safetensors", min_probability=0.99)) > 0.96


def test_evaluate_counts_an_unanswered_text_as_missed_and_finds_no_drift(shipped):
    settings = {"recall": "b=0.98", "min_probability": 0.9}
    found = tg.evaluate(shipped.file, NEW, abstention=tg.AbstentionSettings(**settings))
    (of_b,) = found.thresholds
    assert of_b.recall == pytest.approx(recall_of("b", labels_of(shipped.file, **settings)))
    assert found.drift.detected is False


def test_a_multi_label_model_keeps_a_recall(tmp_path):
    def rows(count, seed):
        pairs = zip(noisy_rows(count, seed), noisy_rows(count, seed + 1), strict=True)
        return [
            {"text": f"{a['text']} {b['text']}", "labels": sorted({a["label"], b["label"]})}
            for a, b in pairs
        ]

    data = write_rows(tmp_path / "tagged.jsonl", rows(700, 0))
    run = tg.train(data, output=tmp_path / "run", report=lambda event: None)
    texts = [row["text"] for row in rows(1500, 5) if "c" in row["labels"]]
    usual, raised = (
        tg.predict(run, texts, abstention=tg.AbstentionSettings(recall=each))
        for each in (None, "c=0.95")
    )
    assert np.mean(["c" in each.labels for each in usual]) < 0.9
    assert np.mean(["c" in each.labels for each in raised]) > 0.94
    assert 0.95 in [each.promised for each in class_coverage(OpenRun.of(run), "c").offers]
    assert all(
        {*b.labels} - {"c"} == {*a.labels} - {"c"} for a, b in zip(usual, raised, strict=True)
    )
