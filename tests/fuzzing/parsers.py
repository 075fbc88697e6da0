"""Damages a sound file of each kind that we read. It must be read, or refused with a message."""

import csv
import gzip
import io
import json
import lzma
import shutil
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from tests.fuzzing.driver import main
from textgraph_tui.analysis.history import History
from textgraph_tui.config.settings import INPUT_FORMATS, ReadSettings
from textgraph_tui.corpus.class_lists import read_class_list
from textgraph_tui.corpus.links import read_links
from textgraph_tui.corpus.new_documents import read_new_documents
from textgraph_tui.corpus.resources.pretrained import read_vector_file
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.text.native_tokenizer import number_words
from textgraph_tui.errors import InputError
from textgraph_tui.graphs.npz import load_graph
from textgraph_tui.runs.marks import Marks
from textgraph_tui.runs.run import Run

STORED = Path(__file__).parent.parent / "stored" / "1"
ROWS = [
    ["id", "text", "label", "split"],
    ["a", 'say "hi",\nthere', "007", "train"],
    ["b", "café 房间", "x|y", "dev"],
    ["c", "=", "", "test"],
]
PIECES = [
    *(bytes([each]) for each in b"\0\t\n\r \"',-.019:;=[\\]{|}<>&\xff\xc3"),
    *(b"\r\n", b"\xef\xbb\xbf", b"\xff\xfe", b"null", b"NaN", b"true", b"1e999", b"[]", b"{}"),
    *(b"\\ud83d", b"\\u0000", b"__label__", b"text", b"label", b"id", b"split", b"test", b'""'),
    *(b"9" * 30, b"_xD800_", b"<f>1</f>", b"\xe2\x80\xa8"),
]
FLAGS = {
    "encoding": ["latin-1", "utf-16", "utf-7", "gb18030", "unicode_escape", "hex", "\0"],
    "input_format": INPUT_FORMATS,
    "header": ["text", "id,text,label,split", ",", "text,,", "a,b"],
    "text_column": ["id", "", "m.k.0", "label", ("id", "text")],
    "label_column": ["text", "", ("label", "split")],
    "id_column": ["", "text"],
    "label_separator": ["|", ""],
    "feature_column": ["id", "label"],
    "multi_label": [True],
    "delimiter": [";", "tab", " ", "'"],
    "quote": ["", "'", "\\"],
}


def damaged(content, draw):
    content = bytearray(content)
    for _ in range(draw.choice([0, 1, 1, 2, 3, 8])):
        start, other = (draw.randrange(len(content) + 1) for _ in range(2))
        length = draw.choice([0, 1, 1, 4, 30, len(content)])
        content[start : start + length] = draw.choice(
            [b"", draw.choice(PIECES), content[other:][:40], draw.randbytes(min(length, 4))]
        )
    return bytes(content)


def damaged_within(content, draw):
    """Bytes changed from outside would nearly always fail the archive's checksums."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        chosen = draw.choice(old.namelist())
        for name in old.namelist():
            is_hit = name == chosen or ("sheet1" in name and draw.random() < 0.5)
            new.writestr(name, damaged(old.read(name), draw) if is_hit else old.read(name))
    return result.getvalue()


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


@cache
def corpus_files():
    def table(delimiter):
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(ROWS)
        return text.getvalue().encode()

    def zipped(file):
        with zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo("a.csv"), table(","))

    objects = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    result = {"from_name": "a", "value": {"choices": ["x"], "taxonomy": [["y", "z"]]}}
    task = {"id": 1, "data": {"text": "a"}, "annotations": [{"result": [result]}]}
    book = openpyxl.Workbook()
    for row in [["Title"], *ROWS, [4, 2.5, True]]:
        book.active.append(row)
    return {
        "a.csv": table(","),
        "a.tsv": table("\t"),
        "a.txt": b"Title\n" + table(";"),
        "a.csv.gz": gzip.compress(table(","), mtime=0),
        "a.json": json.dumps(objects, indent=1).encode(),
        "a.jsonl": "\n".join(map(json.dumps, [*objects, {"text": 1, "label": ["a"]}])).encode(),
        "a.train": b"__label__a __label__b one two\nthree __label__c\n",
        "index.txt": b"a\ttrain\tx\nb\tnews-test\ty\n",
        "lines": "one\n\ntwo café\r\n".encode(),
        "a.csv.xz": lzma.compress(table(",")),
        "a.zip": written(zipped),
        "cells.csv": b"""text,label\na,"['x' 'y']"\nb,"{""choices"":[""x""]}"\nc,"[1, 0]"\n""",
        "r.tsv": b'"text"\t"label"\n"1"\t"a \\"b"\tNA\n',
        "columns.json": b'{"text": {"0": "a"}, "cats": {"0": {"x": 1, "y": 0}}}',
        "tasks.json": json.dumps([task, task | {"id": 2}]).encode(),
        "doccano.txt": b'__label__a b __label__c d \n"__label__a e,\nf __comment__g"\n h \n',
        "chat.jsonl": b'{"messages":[{"role":"user","content":"a"},{"role":"gpt","content":[1]}]}',
        "pairs.json": b'{"train":[["a","x"],["b","y"]],"test":[["c","x"]]}',
        "lists.jsonl": b'{"id":1,"texts":["a","b"],"label":["x","y"],"m":{"k":[0]}}',
        "flat.csv": b"annotation_id,annotator,id,text,topic\n1,1,1,a,x\n2,2,1,a,y\n",
        "survey.csv": b"Respondent ID,text,label,\n,Open-Ended Response,x,y\n1,a,x,y\n",
        "prodigy.jsonl": b'{"text":"a","answer":"accept","accept":[1],"options":[{"id":1}]}',
        "a.xlsx": written(book.save),
        "a.parquet": written(lambda file: pq.write_table(pa.Table.from_pylist(objects), file)),
    }


def corpus(folder, draw):
    name, content = draw.choice(list(corpus_files().items()))
    is_inner = name.endswith(".xlsx") and draw.random() < 0.8
    (path := folder / name).write_bytes((damaged_within if is_inner else damaged)(content, draw))
    (folder / "corpus").mkdir()
    (folder / "corpus" / "index.txt").write_bytes(damaged(b"one\ntwo\n", draw))
    flags = {key: draw.choice(values) for key, values in FLAGS.items() if draw.random() < 0.08}
    data, settings = str(folder if draw.random() < 0.05 else path), ReadSettings(**flags)
    documents = list((read_new_documents if draw.random() < 0.2 else Source)(data, settings))
    for document in documents:
        document.json_line()  # a run must be able to store it
    number_words([each.text for each in documents], draw.choice(["unicode", "textgcn"]))


def side_file(folder, draw):
    files = {
        "a.txt": b"Classes:\n1. a: b, c\n2. d - e\n",
        "a.csv": b'id,name,description\n0,a,"b, c"\n1,d,\n',
        "a.tsv": b"source\ttarget\tweight\n0\t1\t.5\n",
        "a.json": b'{"labels": {"0": {"name": "a"}, "1": {"name": "d"}}, "links": [[0, 1]]}',
        "a.jsonl": b'{"name": "a", "from": 0, "to": 1}\n["d", 1]',
    }
    name, content = draw.choice(list(files.items()))
    (path := folder / name).write_bytes(damaged(content, draw))
    if draw.random() < 0.3:
        read_links(str(path), {"0": 0, "1": 1})
    else:
        read_class_list(str(path), draw.choice([[], ["0", "1"], ["a"]]))


def word_vectors(folder, draw):
    row = np.ones(3, "<f4").tobytes()
    files = {
        "a.txt": b"a 1 2 3\nb c .5 -1e3 2\n",
        "a.vec": b"2 3\na 1 2 3\nb 4 5 6\n",
        "a.bin": b"2 3\na " + row + b"\nb " + row,
    }
    name, content = draw.choice(list(files.items()))
    (folder / name).write_bytes(damaged(content, draw))
    read_vector_file(folder / name, lambda entries: [vector() for _, vector in entries])


def graph(folder, draw):
    damage = draw.choice([damaged, damaged_within])
    (folder / "a.npz").write_bytes(damage((STORED / "graph.npz").read_bytes(), draw))
    load_graph(folder / "a.npz").adjacency.toarray()


def run(folder, draw):
    shutil.copytree(STORED / "linear", folder, dirs_exist_ok=True)
    path = draw.choice(sorted(folder.iterdir()))
    path.write_bytes(damaged(path.read_bytes(), draw))
    opened = Run(folder)
    assert len(opened.corpus.ids) == len(opened.probabilities) == len(opened.documents.all())
    Marks(folder), History.of(folder)


def case(draw):
    [reader] = draw.choices([corpus, side_file, word_vectors, graph, run], [14, 3, 2, 2, 2])
    with tempfile.TemporaryDirectory() as folder:
        try:
            reader(Path(folder), draw)
        except InputError:
            return reader.__name__, "refused"
    return reader.__name__, "read"


if __name__ == "__main__":
    main(case)
