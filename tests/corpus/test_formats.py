"""The same rows in every input format, saved in the ways that people save them."""

import csv
import gzip
import json
import os
import re
import sys
import threading
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError

ROWS = [
    ('He said "no", twice', "007", "train"),
    ("café au lait; no sugar", "NA", "train"),
    ("none of it, =1+1", "None", "train"),
    ("no sugar twice", "007", "val"),
    ("房间很好 café", "NA", "test"),
]
NAMES = ("text", "label", "split")
OBJECTS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def folder_with(files):
    for name, content in files.items():
        write(f"c/{name}", content)
    return "c"


def as_csv(name, rows, **dialect):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return name


def as_excel(name, *sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Sheet{number}")
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


def as_parquet(name, table):
    pq.write_table(table if isinstance(table, pa.Table) else pa.table(table), name)
    return name


def as_folders():
    folders = {"train": "1-train", "val": "2-val", "test": "3-test"}
    for text, label, split in ROWS:
        write(f"classes/{folders[split]}/{label}/a.txt", text)
    write("classes/1-train/.DS_Store", b"\xff")
    return ["classes"]


def as_pair():
    write("data/corpus/a.txt", "\r\n".join(text for text, _, _ in ROWS))
    index = (f"{at}\tnews-{split}\t{label}\n" for at, (_, label, split) in enumerate(ROWS))
    return [write("data/a.txt", "".join(index))]


def as_three_files():
    train, val, test = ([row[:2] for row in ROWS if row[2] == s] for s in ("train", "val", "test"))
    return [
        as_csv("train.csv", [NAMES[:2], *train]),
        *("--validation-file", as_excel("val.xlsx", [NAMES[:2], *val])),
        *("--test-file", write("a.test", f"__label__{test[0][1]} {test[0][0]}")),
    ]


WITH_EVERYTHING = {
    "csv": lambda: [as_csv("a.csv", [NAMES, *ROWS])],
    "no header": lambda: [as_csv("a.csv", ROWS, delimiter=";"), "--header", "text,label,split"],
    "excel's text": lambda: [as_csv("a.txt", [NAMES, *ROWS], delimiter="\t")],
    "named format": lambda: [as_csv("a.data", [NAMES, *ROWS]), "--input-format", "csv"],
    "array": lambda: [write("a.json", json.dumps(OBJECTS, indent=2))],
    "zipped array": lambda: [write("a.json.gz", gzip.compress(json.dumps(OBJECTS).encode()))],
    "parquet": lambda: [as_parquet("a.parquet", pa.Table.from_pylist(OBJECTS))],
    "excel": lambda: [as_excel("a.xlsx", [NAMES, *ROWS])],
    "untidy excel": lambda: [
        as_excel(
            "a.xlsx",
            [["Read me first"]],
            [["Review"], [], [None, " TEXT", "Label ", "split"], *([None, *r] for r in ROWS), [""]],
        )
    ],
    "folders": as_folders,
    "authors' pair": as_pair,
    "three files": as_three_files,
}
WITH_TEXTS = {
    "fasttext": lambda: [write("a.txt", "".join(f"__label__{b} {a}\r\n\n" for a, b, _ in ROWS))],
    "lines": lambda: [write("a.txt", "\ufeff" + "\n".join(row[0] for row in ROWS) + "\n\n")],
    "old lines": lambda: [write("a", "".join(row[0] + "\r" for row in ROWS))],
}


def read(data, *flags):
    names = (flag[2:].replace("-", "_") for flag in flags[::2])
    return Source(data, ReadSettings(**dict(zip(names, flags[1::2], strict=True)))).read()


@pytest.mark.parametrize("kind", WITH_EVERYTHING)
def test_every_format_gives_the_same_documents(kind):
    found = [(each.text, each.label, each.split) for each in read(*WITH_EVERYTHING[kind]())]
    splits = {"train": Split.TRAIN, "val": Split.VALIDATION, "test": Split.TEST}
    assert found == [(text, label, splits[split]) for text, label, split in ROWS]


@pytest.mark.parametrize("kind", [*WITH_EVERYTHING, *WITH_TEXTS])
def test_every_format_gives_the_same_graph_file(textgraph, kind):
    textgraph("build-graph", as_csv("clean.csv", [NAMES, *ROWS]), "-o", "clean.npz")
    given = (WITH_EVERYTHING | WITH_TEXTS)[kind]()
    assert textgraph("build-graph", *given, "--id-column", "", "-o", "other.npz").code == 0
    assert Path("other.npz").read_bytes() == Path("clean.npz").read_bytes()


@pytest.mark.parametrize("kind", ["csv", "array", "fasttext", "lines"])
def test_standard_input_gives_the_same_graph_file(textgraph, kind):
    [name] = (WITH_EVERYTHING | WITH_TEXTS)[kind]()
    textgraph("build-graph", name, "-o", "clean.npz")
    assert textgraph("build-graph", "-", "-o", "piped.npz", stdin=Path(name).read_bytes()).code == 0
    assert Path("piped.npz").read_bytes() == Path("clean.npz").read_bytes()


def test_a_named_pipe_is_read():
    os.mkfifo("pipe")
    threading.Thread(target=write, args=("pipe", "text,label\na,b\n"), daemon=True).start()
    assert read("pipe") == [Document("0", "a", "b")]


def test_fasttext_labels_stand_anywhere_and_may_be_several():
    lines = "__label__b __label__a\xa0one\ntwo __label__a\nthree my__label__x\n"
    assert read(write("a.train", lines)) == [
        Document("0", "one", ("a", "b")),
        Document("1", "two", ("a",)),
        Document("2", "three my__label__x"),
    ]


def test_typed_cells_read_as_they_were_typed():
    table = {"text": ["a", None], "label": [1.0, float("nan")], "id": [10**15, 2]}
    assert read(as_parquet("a.parquet", table)) == [
        Document(str(10**15), "a", "1"),
        Document("2", ""),
    ]
    assert read(as_parquet("b.parquet", {"text": [b"a"], "labels": [[2, 1]]}))[0].label == (
        "1",
        "2",
    )

    book = openpyxl.load_workbook(as_excel("a.xlsx", [NAMES[:2], ["a_x000D_\nb", 7], ["c", 7]]))
    book.active["B2"].number_format = "000"
    book.save("a.xlsx")
    assert read("a.xlsx") == [Document("0", "a\r\nb", "007"), Document("1", "c", "7")]


def edit_sheet(name, old, new):
    with zipfile.ZipFile(name) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    sheet = "xl/worksheets/sheet1.xml"
    assert old in members[sheet]
    members[sheet] = members[sheet].replace(old, new)
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return name


def test_a_sheet_that_misstates_its_size_loses_no_row():
    assert len(read(edit_sheet(as_excel("a.xlsx", [NAMES, *ROWS]), b'"A1:C6"', b'"A1:C2"'))) == 5


def test_a_formula_gives_its_saved_value():
    name = as_excel("a.xlsx", [NAMES[:2], ["a", "=1+1"]])
    with pytest.raises(InputError, match="row 2: a formula has no saved value"):
        read(name)
    assert read(edit_sheet(name, b"</f><v", b"</f><v>2</v><v"))[0].label == "2"


def test_files_in_folders_come_in_a_file_managers_order():
    for name in ("b/10.txt", "b/9.txt", "a/deeper/1.txt", "unsup/1.txt"):
        write(f"classes/{name}", "text")
    assert [(each.id, each.label) for each in read("classes")] == [
        ("a/deeper/1.txt", "a"),
        ("b/9.txt", "b"),
        ("b/10.txt", "b"),
        ("unsup/1.txt", None),
    ]


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: write("a.csv", "Q3 tickets\n\ntext,label\na,b\n"), '1 row above.*"Q3 tickets"'),
        (lambda: folder_with({"README": "", "a/1": "a"}), "not read: README"),
        (lambda: folder_with({".net/1": "a", "a/1": "a"}), "not read: .net"),
        (lambda: as_excel("a.xlsx", [NAMES, *ROWS], ROWS), '"Sheet0" was read, and not: Sheet1'),
        (lambda: write("a.jsonl", '{"text": "a"}\n{"txet": "b"}'), '1 object lacks "text"'),
        (lambda: write("pydoc", ""), "give ./pydoc"),
        (lambda: write("a.txt", "a\n\nb\n"), "1 blank line"),
        (lambda: write("sms", "ham\ta\nspam\tb\n"), "every line has a tab.*--header"),
    ],
)
def test_what_is_set_aside_is_told(textgraph, make, told):
    assert re.search(told, " ".join(textgraph("check", make(), "--json").json["warnings"]))


def broken_pair(texts):
    write("data/corpus/a.txt", texts)
    return [write("data/a.txt", "0\ttrain\ta\n1\ttest\tb\n")]


def looping_folder():
    write("c/a/1.txt", "a")
    Path("c/a/again").symlink_to("..")
    return ["c"]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: broken_pair("one\nand a half\ntwo\n"), "more lines.*no line break inside"),
        (lambda: broken_pair("one\n"), "fewer lines"),
        (lambda: broken_pair("one\n") and [write("data/a.txt", "0,train,a")], "with tabs between"),
        (lambda: [write("a.txt", "0\ttrain\ta\n")], "not at corpus/a.txt.*--texts-file"),
        (lambda: [as_csv("a.csv", ROWS)], "no column.*--header"),
        (lambda: [as_excel("a.xlsx", [NAMES, *ROWS], [NAMES])], "Sheet0, Sheet1.*--sheet"),
        (lambda: [as_excel("a.xlsx", [NAMES]), "--sheet", "x"], 'no sheet "x"'),
        (lambda: [as_excel("a.xlsx", [NAMES, ["a", "b", "trian"]])], '"Sheet0", row 2: the split'),
        (lambda: [write("a.xlsx", "text,label")], "not a whole .xlsx"),
        (lambda: [write("a.csv", "\\x"), "--encoding", "unicode_escape"], "line 1 has the byte"),
        (lambda: [folder_with({"train/a/1": "", "eval/a/1": ""})], "c/eval beside it is not"),
        (lambda: [as_excel("a.xlsx", ROWS), "--header", "text,label"], "row 1 has 3 cells"),
        (lambda: [write("a.csv", "ham,a\nspam,b\nham,Message\nham,c")], "look like data"),
        (lambda: [write("a.csv", "Text,Label\na,b"), "--header", "text,label"], "Drop --header"),
        (lambda: [write("a.txt", "__label__a b\n__label__a,b")], "line 2: a label has a quote"),
        (lambda: [write("a.csv.zip", b"PK\xff")], "Unpack it"),
        (lambda: [write("a.xls", "")], "Save it as .xlsx"),
        (lambda: [write("a.parquet", "PAR1")], "not a whole Parquet"),
        (lambda: [write("a.json", '[{"text": "a"},\n 3]')], "item 2 is not a JSON object"),
        (lambda: [write("a.json", '[{"text": "a"},\n\n]')], "line 3 is not JSON"),
        (lambda: [folder_with({"train.csv": "text\na", "more.csv": "text\nb"})], "--test-file"),
        (lambda: [folder_with({"a/1.txt": b"caf\xe9 noir"})], "c/a/1.txt is not utf-8"),
        (looping_folder, "links to a folder that it is in"),
        (lambda: [write("a.txt", "ab\n".encode("utf-16-le"))], "zero bytes.*--encoding"),
        (
            lambda: [write("a.csv", b"text\n" + b"a\n" * 9000 + b"\xe9t\n")],
            "line 9002 has the byte",
        ),
        (lambda: [as_csv("a.csv", [NAMES, *ROWS]), "--test-file", "a.csv"], "given as another"),
        (lambda: [write("a.csv", "id,text\n1,a"), "--test-file", "a.csv"], 'repeats the id "1"'),
        (lambda: [write("a.csv", "text\na"), "--test-file", "b.csv"], "no file b.csv"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cause(make, message):
    with pytest.raises(InputError, match=message):
        read(*make())


def long_cell(length):
    return write("a.csv", "text\n" + "x" * length)


def one_value_many_times():
    column = pa.DictionaryArray.from_arrays(pa.array([0] * 100_000), pa.array(["x" * 100_000]))
    pq.write_table(pa.table({"text": column}), "a.parquet", store_schema=False)
    return "a.parquet"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: long_cell(10_000_001), "line 2: it has over 10,000,000"),
        (
            lambda: write("a.csv", 'text\n"' + ("x" * 999 + "\n") * 10_001),
            "line 2: a cell has over",
        ),
        (lambda: write("a.jsonl", json.dumps({"text": "x" * 10_000_001})), "the text has over"),
        (lambda: write("a.jsonl", "x" * 25_000_001), "line 1: it has over 25,000,000"),
        (
            lambda: write("a.csv.gz", gzip.compress(b"text\n" + (b"x" * 99_999 + b"\n") * 400)),
            "unpacks to",
        ),
        (lambda: edit_sheet(as_excel("a.xlsx", [NAMES]), b"<row", b" " * 40_000_000), "unpacks to"),
        (lambda: edit_sheet(as_excel("a.xlsx", [NAMES]), b'r="1"', b'r="9999999999"'), "many rows"),
        (one_value_many_times, "unpacks to"),
    ],
)
def test_input_past_a_limit_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        read(make())


def test_too_many_classes_are_refused(textgraph):
    data = as_csv("a.csv", [NAMES[:2], *(("a", number) for number in range(10_001))])
    assert "the limit is 10,000" in textgraph("train", data).err


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    zipfile.ZipFile("a.xlsx", "w").close()
    with pytest.raises(InputError, match="pip install openpyxl"):
        read("a.xlsx")


def test_a_run_names_its_files_from_any_folder(textgraph):
    textgraph("train", *as_three_files(), "--model", "linear", "-o", "run")
    stored = json.loads(Path("run/run.json").read_text())
    assert stored["request"]["reading"]["test_file"] == str(Path("a.test").absolute())
    assert (stored["validation"]["documents"], stored["test"]["documents"]) == (1, 1)


@pytest.mark.parametrize("kind", ["parquet", "excel", "array", "folders", "fasttext"])
def test_predict_reads_every_format(textgraph, trained, kind):
    given = (WITH_EVERYTHING | WITH_TEXTS)[kind]()
    assert textgraph("predict", trained(), *given, "-o", "out.csv").code == 0
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [row[0] for row in ROWS]


@pytest.mark.parametrize("layout", ["{split}_set/{label}/1", "{label}/{split}/1"])
def test_splits_may_lie_outside_the_classes_or_within(layout):
    pairs = [(label, split) for label in "ab" for split in (Split.TRAIN, Split.TEST)]
    files = {layout.format(label=label, split=split.title): "a" for label, split in pairs}
    found = read(folder_with(files | {"unsup/1": "a"}))
    assert {(each.label, each.split) for each in found} == {*pairs, (None, None)}


def test_the_folders_of_two_splits_may_have_the_same_names_within():
    folder_with({"x/a/1": "a", "y/a/1": "a"})
    assert [each.id for each in read("c/x", "--test-file", "c/y")] == ["train/a/1", "test/a/1"]


def test_a_merged_label_holds_for_each_of_its_rows():
    book = openpyxl.load_workbook(as_excel("a.xlsx", [NAMES[:2], ["a", "x"], ["b"], ["c"]]))
    book.active.merge_cells("B2:B3")
    book.save("a.xlsx")
    assert [each.label for each in read("a.xlsx")] == ["x", "x", None]


def test_a_test_file_with_other_columns_is_told(textgraph):
    files = write("a.csv", "text,y\na,b"), "--test-file", write("b.csv", "txt,title\na,b")
    assert textgraph("check", *files, "--label-column", "y", "--json").json["warnings"][1:3] == [
        'b.csv has no column "text", and gave its texts from "title".',
        'b.csv has no column "y", and gave no labels.',
    ]


def test_prose_is_not_taken_for_a_header():
    assert len(read(write("a.txt", "one\ntitle, topic\nthree\n"))) == 3


def test_a_table_that_is_piped_to_predict_is_read_by_flag_or_told(textgraph, trained):
    table, command = b"text,label\napple,a\n", ("predict", trained(), "-", "--json")
    assert len(textgraph(*command, "--text-column", "text", stdin=table).json_lines) == 1
    assert "--input-format csv" in textgraph(*command, stdin=table).err


def test_gzip_members_are_read_in_turn_and_any_damage_is_refused():
    lines = [json.dumps({"text": f"row {number}"}).encode() + b"\n" for number in range(40)]
    packed = (first := gzip.compress(b"".join(lines[:30]))) + gzip.compress(b"".join(lines[30:]))
    assert [each.text for each in read(write("a.jsonl.gz", packed))][29:31] == ["row 29", "row 30"]
    for at in range(10, len(first), 3):  # past the header, which has no checksum
        with pytest.raises(InputError):
            read(write("a.jsonl.gz", packed[:at] + bytes([packed[at] ^ 0xFF]) + packed[at + 1 :]))
