"""A user's pattern is refused, wherever it is taken, if it would cost too much."""

import time
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows
from textgraph_tui.corpus.text import patterns
from textgraph_tui.corpus.text.patterns import Pattern
from textgraph_tui.errors import InputError
from textgraph_tui.runs.marks import Marks

# Its cost doubles with each letter or two of a run of a's that does not end the line.
SLOW, SLOW_TEXT = "(a|aa)+$", "a" * 60 + "!"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS_TO_SPARE", 0.05)


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("((a{100}){100}){100}", "too large"),
        ("(?x)(a{1 000}) # many\n {1#0\n000}", "too large"),
        ("(" * 18 + "a" + ")+" * 18, "too large"),
        (r"(?fi)[\w\d]{10000}", "too large"),
        ("a" * 10_001, "too large"),
        ("(?au)x", "not a regular expression"),
        ("(?V0V1)x", "not a regular expression"),
        ("(" * 2000 + "a" + ")" * 2000, "not a regular expression"),
        ("a*", "matches empty text"),
    ],
    ids=lambda value: value[:20],
)
def test_a_pattern_that_cannot_be_compiled_cheaply_is_refused(textgraph, own_run, pattern, cause):
    outcome = textgraph("ignore", run := own_run(), "--pattern", pattern)
    assert (outcome.code, cause in outcome.err, Marks(run).steps) == (2, True, [])


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "01234567-89ab-cdef-0123-456789abcdef"),
        (r"(\d{1,3}\.){3}\d{1,3}", "192.0.2.1"),
        (r"(?i)[\w.+-]+@([\w-]+\.)+\w{2,}", "Someone@mail.example.org"),
        (r"^.{0,5000}wrote:$", "Someone wrote:"),
        (r"\((?:[^()]|(?R))*\)", "(one (within) another)"),
        ("|".join(f"name{n:04}" for n in range(1000)), "name0999"),
    ],
    ids=lambda value: value[:20],
)
def test_usual_patterns_pass(pattern, text):
    assert Pattern(pattern).replace([f"before\n{text}\nafter"]) == ["before\n \nafter"]


def test_the_limit_is_on_the_whole_and_quick_texts_save_nothing_up(monkeypatch):
    pattern, clock = Pattern("a"), [0.0]

    def slowly(text, replacement, seconds):
        clock[0] += 0.3 if text == "slow" else 0

    monkeypatch.setattr(time, "thread_time", lambda: clock[0])
    monkeypatch.setattr(pattern, "_replace_one", slowly)
    with pytest.raises(InputError, match="takes too long"):
        pattern.replace(["quick"] * 50_000 + ["slow"] * 100)
    assert clock[0] == pytest.approx(1.2)


@pytest.mark.parametrize("call", ["(?1)", "(?-1)", "(?&x)", "(?P>x)"])
def test_endless_recursion_is_stopped_before_it_fills_the_memory(call):
    with pytest.raises(InputError, match="takes too long") as refusal:
        Pattern(f"a(?P<x>{call}|b)").replace(["a b"])
    assert isinstance(refusal.value.__cause__, TimeoutError)


def test_a_pattern_that_is_slow_on_the_corpus_is_never_stored(textgraph, impatient):
    write_rows(Path("a.jsonl"), [*separable_rows(), {"id": "slow", "text": SLOW_TEXT}])
    train = "train", "a.jsonl", "--model", "linear", "-o", "run"
    assert "takes too long" in textgraph(*train, "--ignore-pattern", SLOW).err
    assert textgraph(*train).code == 0
    assert "takes too long" in textgraph("ignore", "run", "--pattern", SLOW).err
    assert not Marks(Path("run")).steps


def test_the_limit_holds_for_new_text(textgraph, separable, impatient):
    textgraph("train", separable, "--model", "linear", "--ignore-pattern", SLOW, "-o", "run")
    outcome = textgraph("predict", "run", "-", stdin=SLOW_TEXT.encode())
    assert (outcome.code, "takes too long" in outcome.err) == (2, True)
    with pytest.importorskip("fastapi.testclient").TestClient(tg.create_app("run")) as client:
        assert client.post("/predict", json={"texts": [SLOW_TEXT]}).status_code == 422
        assert client.post("/predict", json={"texts": ["apple"]}).status_code == 200
