"""A frozen encoder reads a long text in windows, and short ones with little padding."""

import json

import numpy as np
import pytest

from tests.miniatures import POSITIONS, frozen
from textgraph_tui.nn.encoder.encoder import Encoder
from textgraph_tui.nn.encoder.subwords import PASS_SIZES, longest_first, passes
from textgraph_tui.utils.arrays import array_of_text, text_of_array

WINDOW = POSITIONS - 2


def windows_of(encoder, text, budget, prefix=""):
    subwords = Encoder.pretrained(encoder, budget, prefix=prefix, in_windows=True).subwords
    tokens = subwords.tokenizer.id_to_token
    return [list(map(tokens, each)) for each in subwords.windows([text], 1)[0]]


def test_a_text_within_the_budget_is_read_whole_and_each_window_has_the_prefix(encoder):
    words = np.random.default_rng(0).choice(["apple", "pear", "iron"], 130).tolist()
    windows = windows_of(encoder, " ".join(words), 1024, prefix="the plum")
    assert len(windows) == 3
    assert {(*each[:3], each[-1]) for each in windows} == {("[CLS]", "the", "plum", "[SEP]")}
    assert [word for each in windows for word in each[3:-1]] == words


@pytest.mark.parametrize("words", [200, 100_000])
def test_beyond_the_budget_windows_are_spread_from_end_to_end(encoder, words):
    text = "plum " + "apple " * words + "pear " * words + "apple " * words + "iron"
    first, middle, last = windows_of(encoder, text, 3 * WINDOW + 9)
    assert {len(first), len(middle), len(last)} == {WINDOW}
    assert (first[1], set(middle[1:-1]), last[-2]) == ("plum", {"pear"}, "iron")


@pytest.mark.parametrize("opening", [256, 5000])
def test_a_shared_opening_does_not_hide_the_rest(encoder, opening):
    first, second = frozen(encoder)(["the " * opening + word * 9 for word in ("pear ", "iron ")])
    assert np.linalg.norm(first - second) > 0.005


def test_a_long_texts_vector_is_the_mean_of_its_windows(encoder):
    halves = ["apple pear " * 25, "iron the " * 25]
    whole = Encoder.pretrained(encoder, 256)
    mean = whole.embed(whole.pieces(halves)).mean(axis=0)
    ours = frozen(encoder)(["pear", "".join(halves), "iron"])[1]
    np.testing.assert_allclose(ours, mean / np.linalg.norm(mean), atol=1e-6)


def test_an_encoder_stored_without_a_budget_reads_only_the_opening(encoder):
    state = frozen(encoder).to_arrays()
    options = json.loads(text_of_array(state["options"]))
    del options["budget"], options["layers"]
    released = frozen(state | {"options": array_of_text(json.dumps(options))})
    opening = "apple " * (WINDOW - 2)
    np.testing.assert_allclose(
        released([opening + "iron " * 99]), frozen(encoder)([opening]), atol=1e-6
    )


def test_no_texts_have_no_rows(encoder):
    assert frozen(frozen(encoder).to_arrays())([]).shape == (0, 16)


def test_passes_cover_every_text_with_little_padding():
    random = np.random.default_rng(0)
    texts, _ = longest_first([random.integers(99, size=n) for n in random.geometric(0.06, 512)])
    batches = [texts[each] for each in passes(texts, PASS_SIZES["cpu"])]
    assert sum(map(len, batches)) == len(texts)
    assert sum(len(each) * len(each[0]) for each in batches) < 1.08 * sum(map(len, texts))
    assert len(batches) < len(texts) / 10
