import csv
import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError

EXPECTED = [
    Document("0", "café, hot", "NA", Split.TRAIN),
    Document("1", "two", "007", Split.VALIDATION),
]
CLEAN = 'text,label,split\n"café, hot",NA,train\ntwo,007,val\n'
JSON_LINES = (
    '{"text": "café, hot", "label": "NA", "split": "train"}\n\n'
    '{"split": "dev", "label": "007", "text": "two", "extra": [1]}'
)


def read(path, content, **settings):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return list(Source(str(path), ReadSettings(**settings)))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("bom.csv", "\ufeff" + CLEAN),
        ("crlf.CSV", CLEAN.replace("\n", "\r\n")),
        ("cr.csv", CLEAN.replace("\n", "\r")),
        ("zipped.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("title.csv", "Tickets, 2024\n\n" + CLEAN),
        ("notes.csv", "From,Sales,2024\nTo,All,Q3\n" + CLEAN),
        ("gaps.csv", CLEAN.replace("\ntwo", "\n,,\n\ntwo") + ",,\n"),
        ("semicolons.csv", "text;label;split\ncafé, hot;NA;train\ntwo;007;val\n"),
        ("names.csv", ' Review ,CATEGORY,Split\n"café, hot",NA,Training\ntwo,007, valid\n'),
        ("padded.csv", 'text, label, split\n"café, hot", NA, train\ntwo, 007, val\n'),
        ("tabs.tsv", "text\tlabel\tsplit\ncafé, hot\tNA\ttrain\ntwo\t007\tval\n"),
        ("lines.jsonl", JSON_LINES),
        ("lines.jsonl.gz", gzip.compress(("\ufeff" + JSON_LINES).encode(), mtime=0)),
    ],
)
def test_files_as_people_save_them_read_the_same(tmp_path, name, content):
    assert read(tmp_path / name, content) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-16-be", "utf-32"])
def test_another_encoding_is_read_when_named(tmp_path, encoding):
    assert read(tmp_path / "a.csv", CLEAN.encode(encoding), encoding=encoding) == EXPECTED
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path / "a.csv", CLEAN.encode(encoding))


@given(
    st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=4), st.sampled_from(",;\t")
)
def test_any_text_survives_a_csv(tmp_path_factory, texts, delimiter):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows(
            [("label", "text"), *(("x", text) for text in texts)]
        )
    assert [document.text for document in Source(str(path), ReadSettings())] == texts


def test_a_scripts_tsv_keeps_its_quotes(tmp_path):
    documents = read(tmp_path / "a.tsv", 'text\tlabel\n"Unclosed quote\ta\n5" nail\tb\n')
    assert [document.text for document in documents] == ['"Unclosed quote', '5" nail']


def test_a_long_field_is_whole(tmp_path):
    assert len(read(tmp_path / "a.csv", "text,label\n" + "x" * 200_000 + ",a\n")[0].text) == 200_000


def test_json_numbers_stay_as_typed_and_null_is_no_label(tmp_path):
    rows = '{"id": 7, "text": "a", "label": 1.50}\n{"id": 8, "text": null, "label": null}\n'
    assert read(tmp_path / "a.jsonl", rows) == [Document("7", "a", "1.50"), Document("8", "")]


def test_columns_are_chosen_by_flag(tmp_path):
    content = "id,text,words,stars\n1,no,yes,5\n"
    documents = read(
        tmp_path / "a.csv", content, text_column="Words", label_column="stars", id_column=""
    )
    assert documents == [Document("0", "yes", "5")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "body,content,label\na,b,c\n", "more than one column.*--text-column"),
        ("a.csv", "text,label\nok,a\none, two,b\n", "line 3: the row has 3 cells"),
        ("a.csv", 'text,label\n"open,a\nnext,b\n', "line 2: a quoted cell"),
        ("a.csv", "text,label\na,b\ntext,label\n", "line 3: this repeats the header"),
        ("a.csv", "text,split\na,trian\n", 'line 2: the split "trian"'),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "not a whole gzip file"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2 is not JSON"),
        ("a.jsonl", json.dumps({"text": "a", "label": [["b"]]}), "several values"),
        ("a.jsonl", "[" * 100_000, "nested too deeply"),
        ("a.pdf", "text", "does not say what format"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, content)
