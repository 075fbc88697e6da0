"""One small table, packed and laid out in the ways that other programs do it."""

import bz2
import io
import json
import lzma
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pytest

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.readers.compression import zstd
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError

PAIRS = [('say "one", twice', "a"), ("two", "b"), ("three", "a"), ("four", "b")]
OBJECTS = [{"text": text, "label": label} for text, label in PAIRS]
FRAME = pd.DataFrame(OBJECTS)
CSV = FRAME.to_csv(index=False, lineterminator="\n").encode()
HEADER, *LINES = CSV.splitlines(keepends=True)


def read(name, content, **flags):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return [(each.text, each.label) for each in Source(name, ReadSettings(**flags))]


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


PACKED = {
    "a.csv.bz2": lambda: bz2.compress(CSV),
    "a.csv.xz": lambda: lzma.compress(CSV),
    "a.csv.zst": lambda: zstd.compress(CSV),
    "a.parquet.xz": lambda: lzma.compress(FRAME.to_parquet()),
    "export.zip": lambda: zipped({"d/a.csv": CSV, "d/README.txt": "", "__MACOSX/d/._a.csv": ""}),
    "a.tar.gz": lambda: tarred({"./a.csv": CSV}),
}


@pytest.mark.parametrize("name", PACKED)
def test_a_packed_file_is_read_whole_or_refused(name):
    content = PACKED[name]()
    assert read(name, content) == PAIRS
    with pytest.raises(InputError, match=r"not a whole|cannot be unpacked"):
        read(name, content[: len(content) // 2])


def test_an_archive_may_hold_class_folders_or_tables():
    assert read("a.zip", zipped({"c/a/1": "one", "c/b/1": "two"})) == [("one", "a"), ("two", "b")]
    assert read("a.zip", zipped({"train.csv": CSV, "test.csv": CSV})) == PAIRS * 2
    with pytest.raises(InputError, match=r"several files: test\.txt, train\.txt"):
        read("a.zip", zipped({"train.txt": "one", "test.txt": "two"}))


def test_an_archive_writes_nothing_outside_its_folder_and_is_bounded(tmp_path):
    assert read("a.zip", zipped({f"../..{tmp_path}/out.csv": CSV})) == PAIRS
    assert not Path("out.csv").exists()
    with pytest.raises(InputError, match="unpacks to"):
        read("a.zip", zipped({"a.csv": b" " * 33_000_000}))


@pytest.mark.parametrize(
    "content",
    [
        *(FRAME.to_json(orient=each) for each in ("columns", "index", "split", "table")),
        json.dumps(FRAME.to_dict("list")),
        json.dumps({"version": 2, "authors": [{"name": "x"}], "examples": OBJECTS}, indent=1),
        json.dumps({"train": OBJECTS[:2], "test": OBJECTS[2:]}),
        json.dumps({"rows": [{"row_idx": 0, "row": each} for each in OBJECTS]}),
        "".join(json.dumps(each, indent=2) for each in OBJECTS),
    ],
)
def test_json_in_any_layout(content):
    assert read("a.json", content) == PAIRS


def test_a_flag_reaches_into_an_object():
    content = json.dumps([{"text": text, "meta": {"kind": label}} for text, label in PAIRS])
    assert read("a.json", content, label_column="meta.kind") == PAIRS


@pytest.mark.parametrize(("name", "delimiter"), [("a.tsv", "\t"), ("a.txt", " "), ("a.csv", ";")])
def test_r_row_names_escapes_and_missing_values(name, delimiter):
    rows = ['"text"|"label"', r'"1"|"say \"NA\""|"NA"', '"2"|"two"|NA']
    content = "\n".join(rows).replace("|", delimiter)
    assert read(name, content) == [('say "NA"', "NA"), ("two", None)]


@pytest.mark.parametrize("copies", [1, 20])
def test_a_header_that_was_shuffled_into_the_rows_loses_none(copies):
    assert read("a.csv", b"".join([*LINES * copies, HEADER, *LINES])) == PAIRS * (copies + 1)


def test_a_tsv_keeps_stray_quotes_despite_a_spare_tab():
    content = 'text\tlabel\n"one\ta\ntwo\tb\t\n5"\ta\n'
    assert read("a.tsv", content) == [('"one', "a"), ("two", "b"), ('5"', "a")]


def test_rows_that_stray_quotes_have_joined_are_told(textgraph):
    Path("a.csv").write_text('text,label\n"one,a\ntwo,b\n5",a\nfour,b\n')
    assert "looks like 3 rows" in textgraph("check", "a.csv").out


@pytest.mark.parametrize("command", ["check", "train"])
def test_a_table_with_no_header_is_told_which_to_give(textgraph, command):
    Path("a.txt").write_text("".join(f"Well, {text}\t{label}\n" for text, label in PAIRS))
    outcome = textgraph(command, "a.txt")
    assert "--header text,label" in outcome.out + outcome.err
    assert textgraph("check", "a.txt", "--header", "text,label", "--json").json["documents"] == 4
