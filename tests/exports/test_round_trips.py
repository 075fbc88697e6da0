"""Awkward ids, texts, labels and columns go through each export and come back unchanged."""

import csv
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import textgraph_tui as tg
from tests.samples import write_rows
from textgraph_tui.classification.labels import label_set, normalized
from textgraph_tui.corpus.writers import write_documents
from textgraph_tui.utils.csv_files import unescape_formula

AWKWARD = [
    *("+ve", "-ve", "-Ab2", "@user", "=1+1", " =x", "＝x", "'+ve", "''=x", "'", "-1", "'-1", "\tx"),
    *('"', 'a "b", c;', "a\nb", "a\r\nb", "\rx", "NA", "null", "007", "1e5", "[x]", "a#b", "\0"),
    *("\ufeffx", " padded ", "\u2028x", "\x1b[31m", "😀", "\\", "text", "⟦a=b⟧ c"),
]
ANY_TEXT = st.sampled_from(AWKWARD) | st.text(st.characters(codec="utf-8"), max_size=8)
IDS = list(dict.fromkeys(map(str.strip, AWKWARD)))  # ids are trimmed as they are read
NAMES = ANY_TEXT.map(str.strip).filter(len).map(normalized)  # and so are labels


def assert_runs_no_formula(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        for cell in (cell for row in csv.reader(file) for cell in row):
            assert not re.match(r"[\t\r]|\s*[=+\-@＝]", cell) or np.isfinite(float(cell))


def as_stored(documents):
    return [(*each, dict(each.columns)) for each in documents]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl"])
@pytest.mark.parametrize("several", [False, True])
@settings(max_examples=40)
@given(data=st.data())
def test_any_documents_survive_a_corpus_file(tmp_path_factory, suffix, several, data):
    sets = st.lists(NAMES.filter(lambda name: "|" not in name), max_size=3).map(label_set)
    first = ("a", "b") if several else "a"
    documents = [tg.Document("first", "", first).with_columns({"=note": "", "a, b": ""})]
    for identifier in data.draw(
        st.lists(ANY_TEXT.map(str.strip).filter(len), max_size=4, unique=True)
    ):
        label = data.draw(st.none() | (sets if several else NAMES))
        split = data.draw(st.sampled_from([None, tg.Split.TRAIN, tg.Split.VALIDATION]))
        columns = {name: data.draw(ANY_TEXT) for name in documents[0].columns}
        document = tg.Document(identifier, data.draw(ANY_TEXT), label, split)
        documents.append(document.with_columns(columns))
    path = tmp_path_factory.getbasetemp() / f"round-trip{suffix}"
    reading = tg.ReadSettings(label_separator=write_documents(path, documents))
    assert as_stored(tg.read(path, reading, report=lambda _: None)) == as_stored(documents)


def test_a_runs_exports_keep_its_rows(textgraph, tmp_path):
    draw = random.Random(0)
    rows = [
        {"id": name, "text": f"{draw.choice(AWKWARD)} word{at}", "label": draw.choice(IDS[:9])}
        | {"split": "train", "note": draw.choice(AWKWARD)}
        for at, name in enumerate(IDS)
    ]
    data = write_rows(tmp_path / "a.jsonl", rows)
    assert textgraph("train", data, "-m", "linear", "-o", "run").code == 0
    textgraph("export-corpus", "run", "-o", "corpus.csv")
    textgraph("export-corpus", "run", "-o", "corpus.jsonl")
    textgraph("export-run", "run", "predictions", "-o", "predictions.csv")
    textgraph("export-run", "run", "document-vectors", "-o", "vectors.npz")
    textgraph("export-graph", "run", "--format", "edges", "-o", "graph")
    textgraph("predict", "run", data, "-o", "new.csv")

    def expected(*keys):
        return [tuple(row[key] for key in keys) for row in rows]

    for name in ("corpus.csv", "corpus.jsonl", "predictions.csv"):
        found = [(*each[:3], each.columns["note"]) for each in tg.read(name)]
        assert found == expected("id", "text", "label", "note"), name
    assert [each[:2] for each in tg.read("new.csv")] == expected("id", "text")
    with np.load("vectors.npz") as file:  # NumPy's strings drop a final NUL
        assert file["ids"].tolist() == [name.rstrip("\0") for name in IDS]
    with Path("graph/nodes.csv").open(encoding="utf-8-sig", newline="") as file:
        table = [{k: unescape_formula(v) for k, v in row.items()} for row in csv.DictReader(file)]
    for nodes in (
        table,
        list(map(json.loads, Path("graph/nodes.jsonl").read_bytes().splitlines())),
    ):
        found = [(each["name"], each["label"], each["note"]) for each in nodes[: len(rows)]]
        assert found == expected("id", "label", "note")
    for name in ("corpus.csv", "predictions.csv", "new.csv", "graph/nodes.csv"):
        assert_runs_no_formula(name)


def test_apostrophes_in_another_programs_file_are_text():
    Path("a.csv").write_text("\ufefftext,label\n'=x,'+ve\n", encoding="utf-8")
    assert tg.read("a.csv") == [tg.Document("0", "'=x", "'+ve")]
