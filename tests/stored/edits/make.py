"""Writes marks and answers with every kind of step, and what each undo then leads to.

Run it with the version whose format is to be stored: python tests/stored/edits/make.py FOLDER
"""

import csv
import json
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import textgraph_tui as tg
from textgraph_tui.analysis.corrections import corrected_documents
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.runs.marks import CLEARED, Outcome
from textgraph_tui.runs.run import Run

STORED = Path(__file__).parents[1]


def corrected_rows(run):
    """The rows that the marks change, and None for each that they leave out."""
    after = {each.id: [each.text, each.label] for each in corrected_documents(Run(run))[0]}
    before = {each.id: [each.text, each.label] for each in Run(run).documents.all()}
    return json.loads(json.dumps({k: after.get(k) for k in before if after.get(k) != before[k]}))


def answered_rows(session):
    return {
        "labels": {each.id: each.label for each in session.documents() if each.label},
        "skipped": [session.pool.document(node).id for node in session.labels.skipped],
        "estimates": [[each.labels, each.sample, each.accuracy] for each in session.estimates],
    }


def history(state, undo):
    states = [state()]
    while undo():
        states.append(state())
    return states


def unmarked_run(name, folder):
    if name == "linear":
        shutil.copytree(STORED / "1" / name, folder / name)
    else:
        with tarfile.open(STORED / "1" / "runs.tar.xz") as archive:
            own = [each for each in archive if each.name.startswith(f"{name}/")]
            archive.extractall(folder, own, filter="data")
    (folder / name / "marks.json").unlink()
    return folder / name


def mark_single(run):
    tg.mark(run, "fruit0", "métal")
    tg.mark(run, "fruit1", exclude=True)
    tg.mark(run, ["fruit2", "fruit3"], "metal")
    tg.mark(run, ["music0", "music1"], exclude=True)
    tg.mark(run, "fruit1")
    accepted = {Outcome("music"): ["metal0"], Outcome("fruit"): ["metal1"], CLEARED: ["music1"]}
    OpenRun(run).editor.mark(accepted)
    tg.merge_classes(run, "métal", into="metal")
    tg.ignore(run, "oboe")
    tg.ignore(run, r"^plum \w+", pattern=True)
    tg.merge_classes(run, "music", into="sound")


def mark_multiple(run):
    tg.mark(run, "d0", ["fruit", "music"])
    tg.mark(run, ["d1", "d2"], ["metal"])
    tg.mark(run, "d3", [])
    tg.merge_classes(run, "music", into="fruit")


def answer(table, log):
    reading = tg.ReadSettings(text_column="said")
    session = tg.label(table, answers=log, reading=reading)
    truth = {each.id: each.columns["truth"] for each in session.documents()}
    for _ in range(12):  # with no model yet, every text is random
        identifier = session.next_question().document.id
        session.label(identifier, truth[identifier])
    session.update()
    session.skip(session.next_question().document.id)
    left = [each.id for each in session.unanswered(truth, 9)]
    session.label(left[0], "undone")
    session.undo()
    session.label(left[1:4], "métal")
    session.skip(left[4:6])
    done = log.with_name("done.csv")
    texts = {each.id: each.text for each in session.documents()}
    done.write_text(f"text,label\n{texts[left[6]]},fruit\n{texts[left[7]]},music\n")
    session.import_labels(done)
    session.rename("métal", "metal")
    session.label(left[1], "music")
    return session


def write(folder, scratch):
    expected = {}
    for name, mark in ("linear", mark_single), ("multi-label-linear", mark_multiple):
        mark(run := unmarked_run(name, scratch))
        shutil.copy(run / "marks.json", folder / f"{name}.marks.json")
        expected[name] = history(lambda run=run: corrected_rows(run), lambda run=run: tg.undo(run))
    with (STORED / "corpus.csv").open() as file:
        given = list(csv.DictReader(file))
    rows = [f"{row['text']}{end},x,{row['label']}\n" for end in ("", " again") for row in given]
    (folder / "table.csv").write_text("said,text,truth\n" + "".join(rows))
    session = answer(folder / "table.csv", scratch / "answers.jsonl")
    shutil.copy(session.log.path, folder)
    expected["answers"] = history(lambda: answered_rows(session), session.undo)
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(sys.argv[1]), Path(scratch))
