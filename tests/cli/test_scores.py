"""Scores that can be believed: leaks, intervals, baselines and warnings."""

import pytest
from scipy.stats import binomtest

from tests.samples import separable_rows, write_rows
from tests.texts import EDITS, coin_flip_rows
from textgraph_tui.runs.run import Run


@pytest.fixture
def train(textgraph, tmp_path):
    def run(rows, *flags):
        data = write_rows(tmp_path / "data.jsonl", rows)
        return textgraph("train", data, "--model", "linear", "--threads", "1", *flags)

    return run


@pytest.mark.parametrize("edit", [lambda text, draw: text, *EDITS.values()], ids=["none", *EDITS])
def test_copies_of_coin_flips_score_as_chance(train, edit):
    run = train(coin_flip_rows(edit=edit), "--json").json
    for split in ("validation", "test"):
        low, high = run[split]["interval"]
        assert low < 0.5 < high
        assert high - low > 0.2  # 60 titles at most, not 240 rows
        assert "leaked" not in run[split]
    assert any("too small" in warning for warning in run["warnings"])


def test_a_given_split_is_kept_and_its_leak_is_measured(train, textgraph):
    rows = coin_flip_rows(400, copies=1)
    rows += [row | {"text": row["text"] + suffix} for row in rows[:50] for suffix in ("", " #7")]
    rows = [row | {"split": "train" if at < 300 else "test"} for at, row in enumerate(rows)]
    outcome = train(rows, "-o", "run")
    (run,) = textgraph("runs", ".", "--json").json
    wrong = {int(each["id"]) for each in textgraph("errors", "run", "--json").json}
    clean = 1 - len(wrong & set(range(300, 400))) / 100
    assert (run["test"]["documents"], run["test"]["leaked"]) == (100, 100)
    assert run["test"]["accuracy"] == run["test"]["accuracy_without_leaked"] == pytest.approx(clean)
    assert clean < 0.65 < run["test"]["accuracy_with_leaked"]
    assert "The score leaves out the 100 test documents with a copy" in outcome.out
    assert "50 test documents have a copy" in outcome.err
    assert "50 more a near-copy" in outcome.err


def test_a_score_has_its_interval_and_the_majority_baseline(train):
    rows = [row for row in separable_rows(80) if row["label"] != "music"]
    rows = [row for at, row in enumerate(rows) if row["label"] == "fruit" or at < 48]
    test = train(rows, "--json").json["test"]
    assert (test["accuracy"], test["documents"]) == (1, 26)
    assert test["interval"] == pytest.approx(list(binomtest(26, 26).proportion_ci(method="wilson")))
    assert test["macro_f1_interval"][0] < 0.9
    assert test["baseline"] == pytest.approx(20 / 26)
    # With 77% in one class, the table leads with macro-F1 and its own baseline.
    assert test["macro_f1_baseline"] == pytest.approx(20 / 46)
    assert "to 100.0%     43.5%" in train(rows).out


def test_a_score_no_better_than_the_baseline_is_called_so(train):
    assert "not clearly above" in train(coin_flip_rows(1500, copies=1)).err


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (lambda at, own: own * (at % 10 == 0), "540 texts are empty"),
        (lambda at, own: "the same", "only 1 distinct text"),
    ],
)
def test_train_gives_and_keeps_the_warnings_of_check(train, textgraph, text, warning):
    rows = [row | {"text": text(at, row["text"])} for at, row in enumerate(coin_flip_rows(600, 1))]
    outcome = train(rows, "--json")
    checked = textgraph("check", "data.jsonl", "--json").json["warnings"]
    assert any(warning in each for each in checked)
    assert Run(outcome.json["run"]).record.warnings == checked
    assert all(each in outcome.err and each in outcome.json["warnings"] for each in checked)


def test_groups_are_stored_with_the_run(train):
    rows = [row | {"thread": str(at // 3)} for at, row in enumerate(separable_rows())]
    run = Run(train(rows, "--group-column", "thread", "--json").json["run"])
    assert run.corpus.groups.tolist() == [at - at % 3 for at in range(120)]
    assert "--group-column thread" in run.record.request.command_line
