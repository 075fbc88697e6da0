"""Marks and answers of format 1 open whole, and each undo leads where it did.

Never write the files of a released format again.
"""

import json
import shutil
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.stored.edits.make import answered_rows, corrected_rows, history, unmarked_run
from textgraph_tui.runs.marks import Marks

STORED = Path(__file__).parent / "1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def marked_run(name, folder):
    run = unmarked_run(name, folder)
    shutil.copy(STORED / f"{name}.marks.json", run / "marks.json")
    return run


@pytest.fixture
def log(tmp_path):
    return Path(shutil.copy(STORED / "answers.jsonl", tmp_path))


@pytest.mark.parametrize("name", ["linear", "multi-label-linear"])
def test_marks_open_with_their_whole_history(tmp_path, name):
    run = marked_run(name, tmp_path)
    assert corrected_rows(run) == EXPECTED[name][0]
    assert not (run / "marks.jsonl").exists()
    assert history(lambda: corrected_rows(run), lambda: tg.undo(run)) == EXPECTED[name]
    assert not (run / "marks.json").exists()


def test_marks_get_origins(tmp_path):
    origins = Marks(marked_run("linear", tmp_path)).origins
    assert {key: str(each) for key, each in origins.items()} == {
        "fruit0": "chosen",
        "fruit2": "group:fruit2",
        "fruit3": "group:fruit2",
        "music0": "group:music0",
        "metal0": "model",
        "metal1": "model",
    }


def test_answers_open_with_their_flags_estimates_and_whole_history(log):
    def session():
        return tg.label(STORED / "table.csv", answers=log)

    assert answered_rows(session()) == EXPECTED["answers"][0]
    assert log.read_bytes() == (STORED / "answers.jsonl").read_bytes()
    states = history(lambda: answered_rows(session()), lambda: session().undo())
    assert states == EXPECTED["answers"]


def test_answers_get_origins(log):
    documents = tg.label(STORED / "table.csv", answers=log).documents()
    origins = {each.id: each.columns["label_origin"] for each in documents if each.label}
    drawn = EXPECTED["answers"][-13]["labels"]  # the first twelve
    assert {origins.pop(each) for each in drawn} == {"random"}
    assert origins == {"1": "chosen", "2": "group:2", "3": "group:2", "7": "chosen", "8": "chosen"}


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content + b'{"step": 20, "answer": {"ids": ["6"], "te',
        lambda content: content.replace(b'{"step": 18', b"\0" * 40 + b'{"step": 18'),
    ],
)
def test_a_log_that_a_kill_or_an_edit_had_damaged_takes_more_answers(log, damage):
    log.write_bytes(damage(log.read_bytes()))
    tg.label(STORED / "table.csv", answers=log).label("0", "new")
    labels = answered_rows(tg.label(STORED / "table.csv", answers=log))["labels"]
    assert labels == EXPECTED["answers"][0]["labels"] | {"0": "new"}
