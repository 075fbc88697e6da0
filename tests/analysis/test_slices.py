from datetime import date, timedelta

import pytest
from scipy.stats import binomtest

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows
from textgraph_tui.events import silent


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Of 120 test rows, 20 have wrong labels: all by phone, in March, and of the least amounts."""
    rows, number = [], 0
    for row in separable_rows(160):
        number += row["split"] == "test"
        is_wrong = row["split"] == "test" and number <= 20
        columns = {
            "Channel": "phone" if number <= 30 else "[/mail]" if number <= 110 else "",
            "opened": f"{date(2024, 3, 1) + timedelta(number):%d/%m/%Y}",
            "vague": f"{1 + number % 12}/{1 + number % 11}/2024",
            "amount": str(number),
            "agent_id": str(number % 20),
        }
        rows.append(row | columns | ({"label": "other"} if is_wrong else {}))
    folder = tmp_path_factory.mktemp("slices")
    data = write_rows(folder / "tickets.jsonl", rows)
    return tg.train(data, "linear", output=folder / "run", report=silent).run.folder


def test_each_value_is_scored_worst_first(textgraph, run):
    found = textgraph("slices", run, "--by", "channel", "--json").json
    assert [(each["value"], each["documents"], each["accuracy"]) for each in found] == [
        ("phone", 30, pytest.approx(1 / 3)),
        ("[/mail]", 80, 1),
        ("", 10, 1),
    ]
    expected = binomtest(10, 30).proportion_ci(method="wilson")
    assert found[0]["interval"] == pytest.approx(list(expected))
    assert "83.3%. Clearly below that: phone." in textgraph("slices", run, "--by", "Channel").out


@pytest.mark.parametrize(
    ("by", "options", "worst", "count"),
    [
        ("opened", {}, "2024-03", 4),
        ("opened", {"period": "quarter"}, "2024-Q1", 2),
        ("opened", {"period": "week"}, "2024-W10", 18),
        ("opened", {"each_value": True}, "02/03/2024", 120),
        ("amount", {}, "1 to 24", 5),
        ("amount", {"bins": 2}, "1 to 60", 2),
        ("agent_id", {}, "0", 20),
        ("label", {}, "other", 4),
    ],
)
def test_dates_make_periods_and_numbers_make_bins(run, by, options, worst, count):
    found = tg.slices(run, by, **options)
    assert (found[0].value, len(found)) == (worst, count)
    assert sum(each.documents for each in found) == 120


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--by", "nothing"], "Choose from: Channel"),
        (["--by", "vague"], "ambiguous"),
        (["--by", "channel", "--period", "day"], "not a date"),
        (["--by", "channel", "--bins", "3"], "not all numbers"),
        (["--by", "amount", "--bins", "3", "--each-value"], "conflict"),
    ],
)
def test_what_cannot_be_sliced_is_refused(textgraph, run, flags, message):
    outcome = textgraph("slices", run, *flags)
    assert (outcome.code, message in outcome.err) == (2, True)


@pytest.mark.parametrize(("each", "is_scored"), [(6, False), (14, True)])
def test_a_few_label_run_is_sliced_by_its_folds(textgraph, tmp_path, each, is_scored):
    rows = [{"text": row["text"], "label": row["label"]} for row in separable_rows()]
    pool = [{"text": row["text"]} for row in rows[3 * each :]]
    data = write_rows(tmp_path / "pool.jsonl", rows[: 3 * each] + pool)
    run = textgraph("train", data, "--threads", 1, "--json").json
    assert (run["validation"] is not None) == is_scored
    outcome = textgraph("slices", run["run"], "--by", "label", "--json")
    assert [found["documents"] for found in outcome.json] == [each] * 3
    assert ("training documents" in outcome.err) != is_scored
