import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from textgraph_tui.events import Notice
from textgraph_tui.utils.cache import cached_arrays, cached_by_text


@pytest.fixture
def lengths():
    """Each text's length through the cache, the texts that were computed, and the notices."""

    def get(texts, name="lengths"):
        computed, events = [], []

        def compute(batch):
            computed.extend(batch)
            return [bytes([len(text)]) for text in batch]

        values = cached_by_text(name, texts, compute, batch_size=2, task="", report=events.append)
        assert values == [bytes([len(text)]) for text in texts]
        return sorted(computed), [each for each in events if isinstance(each, Notice)]

    return get


def test_each_text_is_computed_once_and_none_is_stored(lengths, home):
    assert lengths(["a secret", "b", "a secret", "\ud800", ""])[0] == [
        "",
        "a secret",
        "b",
        "\ud800",
    ]
    assert lengths(["new", "b", "a secret"]) == (["new"], [])
    assert lengths(["b"], name="another")[0] == ["b"]
    assert b"secret" not in (home / "cache" / "lengths.sqlite").read_bytes()


def test_an_unwritable_home_costs_one_notice(lengths, home):
    home.write_text("not a folder")
    computed, notices = lengths(["a", "bb", "ccc"])
    assert (len(computed), len(notices)) == (3, 1)


def test_a_file_that_is_no_database_is_made_again(lengths, home):
    (home / "cache").mkdir(parents=True)
    (home / "cache/lengths.sqlite").write_text("not a database")
    assert lengths(["a", "bb", "ccc"]) == (["a", "bb", "ccc"], [])
    assert lengths(["a", "bb", "ccc"]) == ([], [])


@pytest.mark.parametrize("value", ["x'63'", "x''", "NULL", "'text'", "7"])
def test_a_damaged_value_is_computed_again(lengths, home, value):
    lengths(["a", "bb"])
    with closing(sqlite3.connect(home / "cache/lengths.sqlite")) as cache, cache:
        cache.execute(f"UPDATE entries SET value = {value} WHERE rowid = 1")
    assert lengths(["a", "bb"]) == (["bb"], [])
    assert lengths(["a", "bb"]) == ([], [])


def damaged_copies(content, step):
    """With one bit changed, at each of many places that are in use."""
    for at in [at for at, byte in enumerate(content) if byte][::step]:
        yield content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]


def test_no_damage_to_the_database_changes_a_value(lengths, home):
    texts, path = ["a", "bb", "ccc"], home / "cache/lengths.sqlite"
    lengths(texts)
    for content in damaged_copies(path.read_bytes(), step=7):
        path.write_bytes(content)
        lengths(texts)


def test_no_damage_to_cached_arrays_changes_them(home):
    arrays = {"data": np.arange(3.0), "shape": np.array([3, 3])}
    cached_arrays("knn", ["input"], lambda: arrays)
    (path,) = (home / "cache").iterdir()
    for content in damaged_copies(path.read_bytes(), step=5):
        path.write_bytes(content)
        np.testing.assert_equal(cached_arrays("knn", ["input"], lambda: arrays), arrays)
    np.savez(path, data=np.full(3, np.nan), shape=arrays["shape"])
    np.testing.assert_equal(cached_arrays("knn", ["input"], lambda: arrays), arrays)
    np.testing.assert_equal(cached_arrays("knn", ["input"], pytest.fail), arrays)


def test_the_least_recently_used_files_go_when_the_cache_is_full(lengths, home, monkeypatch):
    monkeypatch.setenv("TEXTGRAPH_CACHE_GB", str(250_000 / 1e9))
    made = []

    def use(name):
        for path in home.glob("cache/*"):  # the clock may be too coarse to tell the order
            os.utime(path, (0, path.stat().st_mtime - 10))
        cached_arrays(name, [], lambda: made.append(name) or {"data": np.zeros(12_500)})

    for name in "abacab":
        use(name)
    assert made == list("abcb")
    monkeypatch.setenv("TEXTGRAPH_CACHE_GB", "0")
    assert lengths(["a", "bb", "ccc"]) == (["a", "bb", "ccc"], [])
    assert not list(home.glob("cache/*"))
