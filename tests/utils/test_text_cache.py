import pytest

from textgraph_tui.events import Notice
from textgraph_tui.utils.text_cache import cached_by_text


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


@pytest.mark.parametrize("obstacle", ["", "cache/lengths.sqlite"])
def test_an_unwritable_home_or_a_damaged_file_costs_one_notice(lengths, home, obstacle):
    (home / obstacle).parent.mkdir(parents=True, exist_ok=True)
    (home / obstacle).write_text("neither a folder nor a database")
    computed, notices = lengths(["a", "bb", "ccc"])
    assert (len(computed), len(notices)) == (3, 1)
