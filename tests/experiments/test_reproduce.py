import json
import statistics
from pathlib import Path

import pytest

from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.experiments.reproduction import STANDARD_CORPORA, all_rows


def test_it_reports_each_seed_and_resumes_after_a_kill(textgraph, separable):
    command = ["reproduce", "-m", "linear", "--corpus", separable, "--seeds", 2, "--json"]
    [row] = textgraph(*command).json
    kept, killed = (Path(run) / "run.json" for run in row["runs"])
    records = [json.loads(each.read_text()) for each in (kept, killed)]
    assert row["mean"] == statistics.mean(each["test"]["accuracy"] for each in records)
    assert (row["seeds"], row["protocol"], row["vectors"]) == ([0, 1], "inductive", None)
    assert row["peak_memory"] > 10**7

    killed.write_text(json.dumps(records[1] | {"status": "running"}))
    assert textgraph(*command, "--report-only").json[0]["seeds"] == [0]
    assert textgraph(*command).json[0]["accuracies"] == row["accuracies"]
    assert json.loads(kept.read_text()) == records[0]
    resumed = json.loads(killed.read_text())
    assert (resumed["status"], resumed["created"]) == ("finished", records[1]["created"])

    # Runs on other data or settings are not taken for these.
    assert textgraph(*command, "--report-only", "--min-count", 2).json[0]["seeds"] == []
    separable.write_text(separable.read_text() + '{"text": "new"}\n')
    assert textgraph(*command, "--report-only").json[0]["seeds"] == []


def test_a_row_that_was_not_run_says_so(textgraph):
    printed = textgraph("reproduce", "--report-only", "--format", "markdown").out
    assert "| r8 | textgcn | not run |  | 0 | 97.07 |" in printed
    assert "| mr | gfn | not run |  | 0 | 78.04† |" in printed


def test_a_failed_row_names_its_cause_and_the_others_go_on(textgraph, separable, tmp_path):
    (broken := tmp_path / "a|b.csv").write_text("text,label\none,same\ntwo,same\n")
    corpora = ["--corpus", broken, "--corpus", separable]
    outcome = textgraph("reproduce", "-m", "linear", *corpora, "--seeds", 1, "--format", "markdown")
    assert outcome.code == 1
    assert "linear on" in outcome.err and "same" in outcome.err
    assert r"| a\|b.csv | linear | failed |" in outcome.out
    assert "| separable.jsonl | linear | 100.00 |" in outcome.out


@pytest.mark.parametrize("row", all_rows().values(), ids=all_rows())
def test_the_papers_file_names_only_what_exists(row):
    assert {*row.published, *row.on} <= set(STANDARD_CORPORA)
    assert set(row.unconfirmed) <= set(row.published)
    for corpus in STANDARD_CORPORA:
        assert type(row.request(TrainRequest(corpus)).settings) is MODELS[row.model].settings


def test_it_goes_on_past_a_damaged_checkpoint(textgraph, separable):
    command = ["reproduce", "-m", "linear", "--corpus", separable, "--seeds", 1, "--seed", 4]
    run = Path(textgraph(*command, "--json").json[0]["runs"][0])
    record = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(record | {"status": "running"}))
    (run / "checkpoints").mkdir()
    (run / "checkpoints" / "stage-1.safetensors").write_bytes(b"cut short")
    outcome = textgraph(*command)
    assert (outcome.code, "starts again" in outcome.err) == (0, True)
    assert "4: 100.00" in outcome.out
