"""`python -m benchmarks.papers`, and the page that it writes."""

import re
import time
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from benchmarks.papers import page, records
from benchmarks.papers.__main__ import interrupted_after, main
from benchmarks.papers.records import Summary, TrialRecord
from benchmarks.papers.schedule import missing_trials
from benchmarks.papers.tables import TABLES, all_cells
from tests import samples


def cell_of(row, corpus, trials=(), summaries=()):
    cells = all_cells(trials, summaries)
    return next(each for each in cells if (each.row.name, each.corpus) == (row, corpus))


def fields_of(row, corpus, seconds):
    cell = cell_of(row, corpus)
    known = {"flags": cell.flags, "settings": asdict(cell.request.settings), "seconds": seconds}
    return known | {"row": row, "corpus": corpus, "peak_memory": 10**9, "commit": "abc1234"}


def trial(row="sgc", corpus="r8", seed=0, test=0.9, seconds=10):
    fields = fields_of(row, corpus, seconds)
    return TrialRecord(**fields, seed=seed, validation=0.5, test=test, hardware="a CPU")


def summary(row="sgc", corpus="r8", seconds=10):
    return Summary(**fields_of(row, corpus, seconds), seeds=3, mean=0.8, spread=0.01)


def shown(trials, summaries=()):
    """SGC's cell for R8."""
    blank = "<!-- table: models -->\n<!-- end -->"
    found = re.search(r"`sgc` \| (.*?) \|", page.with_tables(blank, all_cells(trials, summaries)))
    return found and found[1]


def test_the_page_agrees_with_the_stored_results():
    """If it does not, run `python -m benchmarks.papers`."""
    trials = records.read(records.TRIALS, TrialRecord)
    cells = all_cells(trials, records.read(records.SUMMARIES, Summary))
    text = page.PAGE.read_text("utf-8")
    assert set(re.findall(r"<!-- table: (\S+) -->", text)) == {*TABLES, "cost", "gains"}
    assert page.with_tables(text, cells) == text


def test_a_summary_stands_until_as_many_seeds_are_run():
    trials = [trial(seed=seed, test=test) for seed, test in enumerate([0.9, 0.92, 0.94])]
    assert shown(trials[:1]) == "90.00¹ (97.2)"
    assert shown(trials[:2], [summary()]) == "*80.00 ±1.00* (97.2)"
    assert shown(trials, [summary()]) == "92.00 ±2.00 (97.2)"


def test_a_record_counts_only_with_the_present_settings():
    made = trial()
    assert shown([replace(made, settings=made.settings | {"steps": 3})]) is None
    assert shown([replace(made, settings=made.settings | {"removed": 1})]) is None
    assert shown([replace(made, flags="--window 5")]) is None
    older = {key: value for key, value in made.settings.items() if key != "average"}
    assert shown([replace(made, settings=older)]) == "90.00¹ (97.2)"


def test_cheap_trials_go_first_and_reruns_last_and_a_slow_cell_has_one_seed():
    trials = [trial("sgc", "r8", seconds=100), trial("sgc", "mr", seed=1, seconds=5)]
    summaries = [summary("pte", "mr", seconds=1), summary("lstm", "20ng", seconds=601)]
    wanted = [("pte", "mr"), ("sgc", "r8"), ("lstm-random", "20ng"), ("sgc", "mr")]
    cells = [cell_of(*each, trials, summaries) for each in wanted]
    missing = missing_trials(cells, [*trials, *summaries], seeds=3)
    assert [(each.cell.row.name, each.cell.corpus, each.seed) for each in missing] == [
        *(("sgc", "mr", seed) for seed in (0, 2)),
        *(("sgc", "r8", seed) for seed in (1, 2)),
        ("lstm-random", "20ng", 0),
        *(("pte", "mr", seed) for seed in (0, 1, 2)),
    ]


def test_the_deadline_interrupts_a_wait():
    with pytest.raises(KeyboardInterrupt), interrupted_after(0.01):
        time.sleep(60)


def test_it_records_a_trial_once_and_goes_on_past_a_failure(tmp_path, monkeypatch, capsys):
    corpus = samples.write_rows(tmp_path / "data.jsonl", samples.flawed_rows())
    monkeypatch.setattr("benchmarks.papers.running.corpus_path", lambda name: corpus)
    monkeypatch.setattr(page, "draw", lambda cells, path: None)
    results, written = tmp_path / "trials.jsonl", tmp_path / "results.md"
    written.write_text("Before\n<!-- table: few-labels -->\n<!-- end -->\nAfter")
    command = ["--minutes", "5", "--table", "few-labels", "--row", "linear", "--seeds", "1"]
    command += ["--trials", str(results), "--page", str(written), "--corpus", "snippets"]

    assert main([*command, "mr"]) == 1  # which cannot be downloaded
    assert "linear on mr, seed 0 failed" in capsys.readouterr().out
    [record] = records.read(results, TrialRecord)
    assert (record.corpus, record.flags) == ("snippets", "--labels-per-class 20")
    assert tmp_path.name not in results.read_text()
    assert f"| `linear` | {100 * record.test:.2f}¹ | – | – |" in written.read_text("utf-8")

    assert main(command) == 0
    assert records.read(results, TrialRecord) == [record]
    assert "Missing: 0 trials" in capsys.readouterr().out


def test_a_gpu_trial_has_a_score_but_leaves_the_cost_on_one_core():
    trials = [trial(seed=seed, seconds=None) for seed in range(3)]
    cell = cell_of("sgc", "r8", trials, [summary(seconds=10)])
    assert (cell.aggregate().mean, cell.cost()) == (0.9, (10, 10**9, True))


@pytest.mark.parametrize(
    ("won", "lost", "expected"), [(12, 2, "**+10.00¹ ±7.19**"), (2, 4, "−2.00¹ ±4.87")]
)
def test_a_gain_has_the_interval_of_a_paired_t_test(won, lost, expected):
    ours, theirs = np.ones((2, 100), bool)
    theirs[:won], ours[won : won + lost] = False, False
    low, high = ttest_rel(100.0 * ours, 100.0 * theirs).confidence_interval()
    assert f"±{(high - low) / 2:.2f}" in expected
    trials = [
        replace(trial("bertgcn"), correct=records.packed(ours)),
        replace(trial("bert"), correct=records.packed(theirs)),
        replace(trial("bert", seed=1), correct=records.packed(~theirs)),
    ]
    table = page.with_tables("<!-- table: gains -->\n<!-- end -->", all_cells(trials, []))
    assert f"| `bertgcn` − `bert` | {expected} | – |" in table
