"""From bytes to lines: byte-order marks, refusals, line ends and the limit on a line."""

import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus.exports import PAIRS, csv_text, pairs, write
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.new_documents import read_new_documents
from textgraph_tui.corpus.readers.textfile import decode_lines
from textgraph_tui.errors import InputError

CSV = csv_text([("text", "label"), ("crème brûlée", "甜"), *PAIRS])


class Trickle(io.BytesIO):
    """A pipe on which the content arrives in pieces."""

    def __init__(self, content, size):
        super().__init__(content)
        self.size = size

    def read1(self, size=-1):
        return super().read1(self.size)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("flags", [{}, {"encoding": "cp1252"}])
def test_a_byte_order_mark_settles_the_encoding(encoding, flags):
    name = write("a.csv", ("\ufeff" + CSV).encode(encoding))
    assert pairs(name, **flags) == [("crème brûlée", "甜"), *PAIRS]


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.jsonl", '{"text": "né", "label": "a"}'), ("a.txt", "__label__a né"), ("c/a/1", "né")],
)
def test_every_format_honours_the_mark(name, text):
    write(name, text.encode("utf-16"))
    assert pairs(name.partition("/")[0]) == [("né", "a")]


def test_a_refusal_shows_the_line_and_guesses_nothing():
    content = b"text,label\n" + b"filler,a\n" * 9000 + "order 17 退货,b\nlast,a".encode("gbk")
    with pytest.raises(InputError) as refusal:
        pairs(write("a.csv", content))
    message = str(refusal.value)
    assert 'line 9002 has the byte 0xCD, in "order 17 ' in message
    assert "filler" not in message
    assert message.index("depends on its language") < message.index("cp1252")


@given(
    st.text("ab\r\né\u2028\x0c😀"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["", "\n"]),
    st.integers(3, 9),
)
def test_lines_do_not_depend_on_where_the_blocks_end(text, encoding, newline, size):
    lines = decode_lines(Trickle(text.encode(encoding), size), "a", "utf-8", newline)
    assert list(lines) == io.StringIO(text, newline=newline).readlines()


def test_a_short_first_line_does_not_wait_for_the_next():
    pipe = Trickle(b"k\nlater\n", 2)
    assert (next(decode_lines(pipe, "a", "utf-8")), pipe.tell()) == ("k\n", 2)


@pytest.mark.parametrize("name", ["a.txt", "a.csv", "a.train", "c/a/1.txt", "-"])
def test_a_line_past_the_limit_is_refused_before_it_is_held(name):
    first = {"a.csv": b"text\n", "a.train": b"__label__a b\n"}.get(name, b"hello\n")
    content = first + b"x" * 30_000_000
    data = name if name == "-" else write(name, content).partition("/")[0]
    documents = read_new_documents(data, ReadSettings(), stdin=io.BytesIO(content))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="line 2: it has over 10,000,000 characters"):
            list(documents)
        assert tracemalloc.get_traced_memory()[1] < 25_000_000
    finally:
        tracemalloc.stop()


def test_the_limit_is_on_a_line_and_not_on_a_file_of_carriage_returns():
    assert len(pairs(write("a.txt", ("x" * 999_999 + "\r") * 11))) == 11


@pytest.mark.parametrize("column", ["extra", "label", "text"])
@pytest.mark.parametrize("depth", [150, 500])
def test_a_deeply_nested_cell_is_refused(column, depth):
    content = '{"text": "a"}\n' + json.dumps({"text": "a"} | {column: "NESTED"})
    content = content.replace('"NESTED"', "[" * depth + "]" * depth)
    with pytest.raises(InputError, match=r"line 2.*(nested too deeply|several values)"):
        pairs(write("a.jsonl", content))
