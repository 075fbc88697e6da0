import numpy as np
import pytest

import textgraph_tui as tg
from tests.deployment.conftest import noisy_rows
from textgraph_tui.analysis.class_coverage import class_coverage
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.events import silent
from textgraph_tui.training.scores import are_skewed


def skewed_rows(count=2000, seed=0):
    """One text in twelve is of the class b, and half of each text is another's."""
    rows = noisy_rows(count, seed, classes="a" * 11 + "b")
    for row, other in zip(rows, noisy_rows(count, seed + 1), strict=True):
        row["text"] = " ".join(row["text"].split()[:4] + other["text"].split()[:4])
    return rows


def hunted_rows():
    """A pool with 20 chosen examples of each class, and 10 random labels that are all a."""
    rows = noisy_rows(600, 0, classes="a" * 9 + "b")
    of_a, of_b = ([row for row in rows if row["label"] == name] for name in "ab")
    origins = {row["id"]: "chosen" for row in of_a[:20] + of_b[:20]}
    origins |= {row["id"]: "random" for row in of_a[20:30]}
    return [
        row | {"label_origin": origins[row["id"]]}
        if row["id"] in origins
        else row | {"label": None, "label_origin": ""}
        for row in rows
    ]


@pytest.fixture(scope="module")
def skewed(tmp_path_factory):
    return tg.train(skewed_rows(), output=tmp_path_factory.mktemp("skewed") / "run", report=silent)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([70, 10, 10, 10], True),
        ([98, 2], True),
        ([68, 32], False),
        ([52, 47, 1], False),
        ([9], False),
    ],
)
def test_classes_are_skewed_where_the_majority_would_score_well(sizes, expected):
    assert are_skewed(np.array(sizes)) is expected


def test_skewed_classes_have_a_headline_that_the_majority_cannot_win(textgraph, skewed):
    record = skewed.run.record
    assert (record.measure, record.test.headline) == ("macro-F1", record.test.macro_f1)
    assert record.validation.headline == record.validation.macro_f1
    assert 0.45 < record.test.macro_f1_baseline < 0.5 < 0.9 < record.test.baseline
    printed = record.summary(skewed.path)["test"]
    assert (printed["headline"], printed["accuracy"]) == ("macro_f1", record.test.accuracy)
    assert textgraph("findings", skewed.path, "--no-suspects").out.startswith("Test macro-F1")


def test_a_class_that_is_mostly_missed_is_a_finding_with_its_misses(skewed):
    (found,) = [each for each in tg.findings(skewed) if each.kind == "poor recall"]
    missed = {each.id for each in tg.mistakes(skewed) if each.label == "b"}
    assert (found.classes, set(found.documents)) == (["b"], missed)
    assert "--recall b=0.9" in found.advice


def test_the_advised_flag_has_the_whole_of_a_long_name():
    name = "Account and billing > Payments and refunds > Card > Duplicate charge"
    rows = [row | {"label": row["label"].replace("b", name)} for row in skewed_rows()]
    findings = tg.findings(tg.train(rows, "linear", report=silent))
    assert any(f"--recall '{name}=0.9'" in each.advice for each in findings)


def test_coverage_of_a_class_is_what_its_thresholds_give(textgraph, skewed):
    points = textgraph("coverage", skewed.path, "--class", "b", "--json").json
    assert points == [vars(each) for each in tg.coverage(skewed, label="b")]
    opened = OpenRun.of(skewed)
    members = opened.labelled()
    point, is_b = points[len(points) // 2], opened.having("b", opened.labels[members])
    given = skewed.run.probabilities[members, 1] >= point["threshold"]
    assert [point["precision"], point["recall"]] == [is_b[given].mean(), given[is_b].mean()]
    assert textgraph("coverage", skewed.path, "--class", "z").code == 2


def test_each_offer_is_what_its_flag_does(skewed):
    plain, *offers = class_coverage(OpenRun.of(skewed), "b").offers
    assert not plain.settings.changed()
    assert {0.8, 0.9} <= {each.promised for each in offers}
    for offer in offers:
        assert skewed.abstention(offer.settings).class_thresholds == {1: offer.point.threshold}


def test_hunted_examples_give_no_score_and_no_promise_but_a_curve(textgraph):
    run = tg.train(hunted_rows(), output="run", report=silent)
    assert 'are all "a"' in run.run.record.no_score
    with pytest.raises(tg.InputError, match="needs 25 more examples"):
        tg.predict(run, ["b1"], abstention=tg.AbstentionSettings(recall="b=0.9"))
    outcome = textgraph("coverage", "run", "--class", "b", "--json")
    assert "20 labelled examples" in " ".join(outcome.err.split())
    assert (outcome.json[-1]["recall"], outcome.json[-1]["precision"]) == (1, None)
