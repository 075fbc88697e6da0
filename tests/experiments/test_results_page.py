"""`python -m benchmarks.papers`, and the page that it writes."""

import re
import time
from dataclasses import asdict, replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from benchmarks.papers import page, records
from benchmarks.papers.__main__ import interrupted_after, main
from benchmarks.papers.records import Record
from benchmarks.papers.schedule import missing_trials
from benchmarks.papers.tables import TABLES, all_cells
from tests import samples
from textgraph_tui.experiments.reproduction import all_rows


def cell_of(row, corpus, trials=()):
    cells = all_cells(trials)
    return next(each for each in cells if (each.row.name, each.corpus) == (row, corpus))


def fields_of(row, corpus, seconds):
    cell = cell_of(row, corpus)
    known = {"flags": cell.flags, "settings": asdict(cell.request.settings), "seconds": seconds}
    return known | {"row": row, "corpus": corpus, "peak_memory": 10**9, "commit": "abc1234"}


def trial(row="sgc", corpus="r8", seed=0, test=0.9, seconds=10):
    fields = fields_of(row, corpus, seconds)
    return Record(**fields, seed=seed, validation=0.5, test=test, hardware="a CPU")


def shown(trials):
    """SGC's cell for R8."""
    blank = "<!-- table: models -->\n<!-- end -->"
    found = re.search(r"`sgc` \| (.*?) \|", page.with_tables(blank, all_cells(trials)))
    return found and found[1]


def test_the_page_agrees_with_the_stored_results():
    """If it does not, run `python -m benchmarks.papers`."""
    trials = records.read(records.TRIALS)
    cells = all_cells(trials)
    text = page.PAGE.read_text("utf-8")
    assert set(re.findall(r"<!-- table: (\S+) -->", text)) == {*TABLES, "cost", "gains"}
    assert page.with_tables(text, cells) == text


def test_a_cell_has_its_seeds_mean_and_then_the_published_and_the_rerun_figure():
    trials = [trial(seed=seed, test=test) for seed, test in enumerate([0.9, 0.92, 0.94])]
    assert shown(trials[:1]) == "90.00¹ (97.2; 97.44)"
    assert shown(trials) == "92.00 ±2.00 (97.2; 97.44)"


def test_every_row_that_needs_no_gpu_is_in_a_table():
    left_out = all_rows().keys() - {row for table in TABLES.values() for row in table.rows}
    assert left_out == {"roberta", "robertagcn", "robertagat"}


def test_a_record_counts_only_with_the_present_settings():
    made = trial()
    assert shown([replace(made, settings=made.settings | {"steps": 3})]) is None
    assert shown([replace(made, settings=made.settings | {"removed": 1})]) is None
    assert shown([replace(made, flags="--window 5")]) is None
    older = {key: value for key, value in made.settings.items() if key != "average"}
    assert shown([replace(made, settings=older)]) == "90.00¹ (97.2; 97.44)"


def test_first_seeds_and_cheap_trials_go_first_and_a_slow_cell_has_one_seed():
    trials = [trial("sgc", "r8", seconds=100), trial("sgc", "mr", seed=1, seconds=5)]
    trials.append(trial("tensorgcn-merged", "r8", seconds=601))
    wanted = [("sgc", "r8"), ("tensorgcn-max", "r8"), ("sgc", "mr")]
    missing = missing_trials([cell_of(*each, trials) for each in wanted], trials, seeds=3)
    assert [(each.cell.row.name, each.cell.corpus, each.seed) for each in missing] == [
        ("sgc", "mr", 0),
        ("tensorgcn-max", "r8", 0),
        ("sgc", "mr", 2),
        *(("sgc", "r8", seed) for seed in (1, 2)),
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
    [record] = records.read(results)
    assert (record.corpus, record.flags) == ("snippets", "--labels-per-class 20")
    assert tmp_path.name not in results.read_text()
    assert f"| `linear` | {100 * record.test:.2f}¹ | – | – |" in written.read_text("utf-8")

    assert main(command) == 0
    assert records.read(results) == [record]
    assert "Missing: 0 trials" in capsys.readouterr().out


def test_a_gpu_trial_has_a_score_but_leaves_the_cost_on_one_core():
    cell = cell_of("sgc", "r8", [trial(seconds=10), trial(seed=1, test=0.7, seconds=None)])
    assert (cell.aggregate().mean, cell.cost()) == (0.8, (10, 10**9))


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
    table = page.with_tables("<!-- table: gains -->\n<!-- end -->", all_cells(trials))
    assert f"| `bertgcn` − `bert` | {expected} | – |" in table
