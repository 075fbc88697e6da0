import csv
import json
from pathlib import Path

import pytest

from tests.samples import separable_rows, write_rows
from textgraph_tui.errors import InputError
from textgraph_tui.runs.run import Run


def test_other_columns_survive_training_marks_and_exports(textgraph, tmp_path):
    rows = [row | {"stars": at, "Sales channel": "web"} for at, row in enumerate(separable_rows())]
    del rows[1]["stars"]
    textgraph("train", write_rows(tmp_path / "a.jsonl", rows), "-m", "linear", "-o", "run")
    documents = Run("run").documents
    assert documents[2].columns == {"stars": "2", "Sales channel": "web"}
    assert documents.column("STARS")[:3] == ["0", "", "2"]
    with pytest.raises(InputError, match=r'no column "star"\. Choose from: stars, Sales channel'):
        documents.column("star")

    textgraph("mark", "run", documents[2].id, "--label", "new")
    textgraph("export-corpus", "run", "-o", "out.jsonl")
    row = json.loads(Path("out.jsonl").read_text().splitlines()[2])
    assert (row["label"], row["stars"], row["Sales channel"]) == ("new", 2, "web")
    for command in (["export-corpus", "run"], ["export-run", "run", "predictions"]):
        textgraph(*command, "-o", "out.csv")
        table = list(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
        assert [row["stars"] for row in table[:3]] == ["0", "", "2"]


def test_a_changed_byte_in_the_documents_is_detected(textgraph, own_run):
    path = (run := own_run()) / "documents.jsonl"
    path.write_bytes(path.read_bytes().replace(b"apple", b"apply", 1))
    outcome = textgraph("export-corpus", run, "-o", "out.csv")
    assert (outcome.code, Path("out.csv").exists()) == (2, False)
    assert "documents.jsonl is missing or damaged (the checksum of line" in outcome.err
