"""Whenever a reader refuses a file and offers a flag, that flag gives the clean file's result."""

import json
import re
import shlex
import zipfile

import openpyxl
import pytest

from tests.corpus.exports import PAIRS, csv_text, json_lines, table, write
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.dates_and_numbers import parse_dates
from textgraph_tui.corpus.links import read_links
from textgraph_tui.corpus.new_documents import read_new_documents
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError

HEADER = ("text", "label")
FLIPPED = [(label, text) for text, label in PAIRS]
OBJECTS = [{"text": text, "label": label} for text, label in PAIRS]
OPTIONS = {each.flag: each for each in ReadSettings.options()}
# A flag, and its value unless the sentence goes on without one.
FLAG = re.compile(
    r"""(--[a-z-]+)(?:[ =](?!(?:one|a|and|to|for|if|is|or|names)\b)"""
    r"""('[^']*'|"[^"]*"|[^\s'"-]\S*?|-\d+)(?=[.,]?(?:\s|$)))?"""
)


def follow(message, flags, choices):
    """The flags after doing as the message first says.

    Where the message lists what to choose from, the next of `choices` is taken.
    """
    sentences = [FLAG.findall(each) for each in re.split(r"(?<=\.) (?=[A-Z])", message)]
    complete = list(filter(None, ([each for each in found if each[1]] for found in sentences)))
    if dropped := re.search(r"Drop (--[a-z-]+)", message):
        return {name: each for name, each in flags.items() if name != OPTIONS[dropped[1]].name}
    if choices and choices[0].startswith("--"):
        flag, value = choices.pop(0).split(" ", 1)
        assert flag in message
        return flags | {OPTIONS[flag].name: value}
    if complete and not choices:
        given = {}
        for flag, value in complete[0]:
            given.setdefault(OPTIONS[flag].name, []).append(shlex.split(value)[0])
        return flags | {name: each if each[1:] else each[0] for name, each in given.items()}
    assert choices[0] in message
    flag = next(flag for each in sentences for flag, _ in each)
    return flags | {OPTIONS[flag].name: choices.pop(0)}


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def with_column(name, cells, **options):
    return table((*HEADER, name), *((*pair, cells(at)) for at, pair in enumerate(PAIRS)), **options)


def lines(form, name="a.txt", start=""):
    return write(name, start + "".join(form.format(*pair) + "\n" for pair in PAIRS))


def late(row, **dialect):
    """A table whose one awkward row is far below the rows that its dialect is found from."""
    return write("a.csv", csv_text([HEADER, *PAIRS * 60], **dialect) + row)


def tasks():
    def answer(control, label):
        return {"from_name": control, "value": {"choices": [label]}}

    results = [[answer("kind", label), answer("mood", "calm")] for _, label in PAIRS]
    return json_lines(
        {"data": {"text": text}, "annotations": [{"result": result}]}
        for (text, _), result in zip(PAIRS, results, strict=True)
    )


def authors_index():
    write("texts.txt", "\n".join(text for text, _ in PAIRS))
    return write("a.txt", "".join(f"{at}\ttrain\t{pair[1]}\n" for at, pair in enumerate(PAIRS)))


def folder_of_tables():
    table(HEADER, *PAIRS[:6], name="c/train.csv")
    table(HEADER, *PAIRS[6:], name="c/held-out.csv")
    return "c"


def case(make, *choices, expected=PAIRS, **flags):
    return make, list(choices), expected, flags


CASES = {
    "unusual names": case(lambda: table(("v1", "v2"), *FLIPPED)),
    "unusual names in a sheet": case(lambda: workbook(a=[("Survey",), ("v1", "v2"), *FLIPPED])),
    "unusual names in a .txt": case(lambda: lines("{1}\t{0}", start="v1\tv2\n")),
    "cells of several lines": case(
        lambda: table(
            ("User", "Post", "Desk"),
            *((f"u{at}", f"{text}\n\n#tag, here", label) for at, (text, label) in enumerate(PAIRS)),
        ),
        expected=[(f"{text}\n\n#tag, here", label) for text, label in PAIRS],
    ),
    "no header": case(lambda: table(*FLIPPED)),
    "no header, and a cell like a name": case(
        lambda: table(*PAIRS[:3], ("Message", "metal"), *PAIRS[3:]),
        expected=[*PAIRS[:3], ("Message", "metal"), *PAIRS[3:]],
    ),
    "no header, with tabs": case(lambda: lines("{0}\t{1}")),
    "no header, with bars": case(lambda: lines("{1}|{0}")),
    "a header twice": case(lambda: table(HEADER, *PAIRS), header="text,label"),
    "too few names": case(
        lambda: workbook(a=[(f"n{at}", *pair) for at, pair in enumerate(PAIRS)]),
        header="text,label",
    ),
    "a misspelt column": case(lambda: table(("Post", "label"), *PAIRS), text_column="Psot"),
    "no label column": case(lambda: table(("text", "desk"), *PAIRS), "desk"),
    "0/1 columns": case(
        lambda: table(
            ("text", "note", "fruit", "metal", "music"),
            *((t, "x y", *(int(b == c) for c in ("fruit", "metal", "music"))) for t, b in PAIRS),
        )
    ),
    "two texts": case(
        lambda: table(("body", "label", "review"), *((*p, "") for p in PAIRS)), "body"
    ),
    "two labels": case(
        lambda: table(("text", "class", "target"), *((*p, 1) for p in PAIRS)), "class"
    ),
    "a repeated label": case(
        lambda: table(("text", "Labels", "Labels"), *((*p, "") for p in PAIRS))
    ),
    "a repeated id column": case(
        lambda: table((*HEADER, "id", "id"), *((*p, 1, 2) for p in PAIRS))
    ),
    "a repeated id": case(lambda: with_column("id", lambda _: "7")),
    "a long id": case(lambda: with_column("id", lambda at: str(at) * 1001)),
    "a list as an id": case(lambda: json_lines(each | {"id": [1]} for each in OBJECTS)),
    "an unknown split": case(lambda: with_column("split", lambda _: "fold 1")),
    "the split of another file": case(
        lambda: (
            table((*HEADER, "split"), *((*p, "train") for p in PAIRS), name="b.csv")
            and table(HEADER, *PAIRS)
        ),
        expected=PAIRS * 2,
        test_file="b.csv",
    ),
    "provenance as a feature": case(
        lambda: with_column("label_origin", lambda _: "chosen"), feature_column="label_origin"
    ),
    "another delimiter": case(lambda: table(HEADER, *PAIRS, delimiter="^")),
    "single quotes": case(
        lambda: late("'so, then',metal\n"), expected=[*PAIRS * 60, ("so, then", "metal")]
    ),
    "quotes as text": case(
        lambda: late('"Hi" she said,music\n'), expected=[*PAIRS * 60, ('"Hi" she said', "music")]
    ),
    "the wrong quote": case(
        lambda: table(HEADER, ("so, then", "a")), expected=[("so, then", "a")], quote="'"
    ),
    "gbk": case(
        lambda: write("a.csv", "text,label\n铜管漏水,金属".encode("gbk")),
        "gb18030",
        expected=[("铜管漏水", "金属")],
    ),
    "cp1252": case(
        lambda: write("a.csv", "text,label\n5 € l’été,é".encode("cp1252")),
        "cp1252",
        expected=[("5 € l’été", "é")],
    ),
    "utf-16-le": case(lambda: write("a.csv", csv_text([HEADER, *PAIRS]).encode("utf-16-le"))),
    "utf-16-be": case(lambda: write("a.csv", csv_text([HEADER, *PAIRS]).encode("utf-16-be"))),
    "an unknown encoding": case(lambda: table(HEADER, *PAIRS), "utf-8", encoding="klingon"),
    "an unknown suffix": case(lambda: table(("text", "desk"), *PAIRS, name="a.dat"), "csv", "desk"),
    "labels far down": case(
        lambda: lines("{0} __label__{1}", start="no label\n"), expected=[("no label", None), *PAIRS]
    ),
    "several sheets": case(lambda: workbook(old=[HEADER, PAIRS[0]], new=[HEADER, *PAIRS]), "new"),
    "no such sheet": case(lambda: workbook(new=[HEADER, *PAIRS]), "new", sheet="old"),
    "pairs": case(lambda: write("a.json", json.dumps(FLIPPED))),
    "pairs on lines": case(lambda: json_lines(PAIRS)),
    "pairs by split": case(
        lambda: write("a.json", json.dumps({"train": PAIRS, "test": PAIRS})), expected=PAIRS * 2
    ),
    "nested keys": case(
        lambda: json_lines({"mail": {"parts": [{"raw": a}]}, "meta": {"desk": b}} for a, b in PAIRS)
    ),
    "an object as the text": case(
        lambda: json_lines({"text": {"lang": "en", "raw": a}, "label": b} for a, b in PAIRS)
    ),
    "a list as the text": case(lambda: json_lines({"text": [a], "label": b} for a, b in PAIRS)),
    "Qualtrics": case(
        lambda: table(("Q1", "Q2"), ("Kind?", "Why?"), ('{"ImportId":"a"}',) * 2, *FLIPPED)
    ),
    "Label Studio's questions": case(tasks, "kind"),
    "Label Studio's imported label": case(
        lambda: table(
            ("annotation_id", "annotator", "id", "label", "text", "kind"),
            *((at, 1, at, "old", *pair) for at, pair in enumerate(PAIRS)),
        ),
        "kind",
    ),
    "an index's texts": case(authors_index, "--texts-file texts.txt"),
    "a table like an index": case(lambda: lines("{0}\ttrain\t{1}"), "--header text,split,label"),
    "a table beside texts": case(
        lambda: write("corpus/a.txt", "a") and table(("text", "desk"), *PAIRS, name="a.txt"),
        "--input-format csv",
        "desk",
    ),
}


def read(name, flags):
    source = Source(name, ReadSettings(**flags), required=("text", "label"))
    return [(each.text, each.label) for each in source.read()]


@pytest.mark.parametrize("kind", CASES)
def test_following_the_advice_gives_the_clean_result(kind):
    make, choices, expected, flags = CASES[kind]
    name, choices = make(), list(choices)
    for _ in range(max(1, len(choices))):
        with pytest.raises(InputError) as refusal:
            read(name, flags)
        flags = follow(str(refusal.value), flags, choices)
    assert read(name, flags) == expected


def test_tables_that_are_not_one_corpus_are_given_by_flag():
    with pytest.raises(InputError, match=r"train\.csv, held-out\.csv") as refusal:
        read(folder_of_tables(), {})
    flags = follow(str(refusal.value), {}, ["--test-file c/held-out.csv"])
    assert read("c/train.csv", flags) == PAIRS


def test_one_column_with_commas_is_told_its_delimiter():
    name = write("a.csv", "text\nwell, plums\npears\n")
    with pytest.raises(InputError) as refusal:
        Source(name, ReadSettings()).read()
    documents = Source(name, ReadSettings(**follow(str(refusal.value), {}, []))).read()
    assert [each.text for each in documents] == ["well, plums", "pears"]


def test_folders_that_are_not_all_splits_are_given_by_flag():
    for at, (text, label) in enumerate(PAIRS):
        write(f"c/{'train' if at < 6 else 'eval'}/{label}/{at}", text)
    with pytest.raises(InputError) as refusal:
        read("c", {})
    flags = follow(str(refusal.value), {}, ["--test-file c/eval"])
    assert sorted(read("c/train", flags)) == sorted(PAIRS)


def test_an_archive_of_splits_is_given_by_flag():
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name, part in (("train.txt", PAIRS[:6]), ("test.txt", PAIRS[6:])):
            archive.writestr(name, "".join(f"__label__{b} {a}\n" for a, b in part))
        archive.extractall()
    with pytest.raises(InputError) as refusal:
        read("a.zip", {})
    assert read("train.txt", follow(str(refusal.value), {}, ["--test-file test.txt"])) == PAIRS


def test_new_rows_may_do_without_a_feature():
    name, trained = table(HEADER, *PAIRS), ReadSettings(feature_column="desk")
    with pytest.raises(InputError) as refusal:
        list(read_new_documents(name, ReadSettings(), trained))
    reading = ReadSettings(**follow(str(refusal.value), {}, []))
    assert [e.text for e in read_new_documents(name, reading, trained)] == [a for a, _ in PAIRS]


def test_links_are_told_to_choose_the_ids():
    def links(flags):
        documents = Source(name, ReadSettings(**flags)).read()
        return read_links("links.txt", {each.id: at for at, each in enumerate(documents)})

    name = with_column("key", lambda at: f"K{at}")
    write("links.txt", "K0 K1\nK2 K3\n")
    with pytest.raises(InputError) as refusal:
        links({})
    assert links(follow(str(refusal.value), {}, ["--id-column key"])).nnz == 4


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("3/4/2024", "00:00"),
        ("03-04-24 17:05", "17:05"),
        ("3/4/2024 5:05:00 PM", "17:05"),
        ("03/04/2024 18:05:00.000+01:00", "17:05"),
    ],
)
def test_ambiguous_dates_are_told_both_their_forms(cell, time):
    with pytest.raises(InputError) as refusal:
        parse_dates([cell], "sent")
    forms = [shlex.split(value)[0] for _, value in FLAG.findall(str(refusal.value))]
    times = [str(parse_dates([cell], "sent", form)[0])[:16] for form in forms]
    assert times == [f"2024-04-03T{time}", f"2024-03-04T{time}"]


def test_a_label_or_an_id_is_never_advised_as_the_text():
    with pytest.raises(InputError) as refusal:
        read(table(("id", "label"), *PAIRS), {})
    assert "By their cells" not in str(refusal.value)
