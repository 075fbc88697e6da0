import random

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tests.samples import separable_rows
from tests.texts import EDITS, WORDS, titles
from textgraph_tui.corpus.copies import connected, find_copies, first_of_each, group_sizes


def groups_of(texts):
    return find_copies(texts).groups.tolist()


def test_copies_may_differ_in_case_punctuation_spacing_and_unicode_form():
    texts = [
        "Café: don't",
        "cafe\u0301  DONT",
        "",
        " ",
        ":)",
        ":) ",
        ":(",
        "很好，不错",
        "很好 不错。",
    ]
    assert groups_of(texts) == [0, 0, 2, 3, 4, 4, 6, 7, 7]


@pytest.mark.parametrize("edit", EDITS)
def test_near_copies_are_found_and_nothing_else(edit):
    texts, draw = titles(1000), random.Random(0)
    groups = np.array(groups_of(texts + [EDITS[edit](text, draw) for text in texts[:200]]))
    assert groups[:1000].tolist() == list(range(1000))
    assert (groups[1000:] == np.arange(200)).mean() >= 0.98


def test_one_text_under_two_signatures():
    signatures = ["Thanks, Ana Lee", "Sent from my phone"]
    texts = [f"{text} {signature}" for signature in signatures for text in titles(300)]
    assert (np.array(groups_of(texts)[300:]) == np.arange(300)).mean() >= 0.98


def test_a_changed_word_is_seen_in_a_script_without_spaces():
    draw, characters = random.Random(0), [chr(0x4E00 + at) for at in range(500)]
    texts = ["".join(draw.choices(characters, k=12)) for _ in range(200)]
    assert groups_of(texts + [f"{each[:5]}某些{each[7:]}" for each in texts]) == [*range(200)] * 2


def test_a_shared_disclaimer_makes_no_copies():
    disclaimer = " ".join(WORDS[1000:1080])
    copies = find_copies([f"{text} {disclaimer}" for text in titles(300)])
    assert copies.groups.tolist() == list(range(300))
    assert not len(copies.templated)


def test_texts_from_a_small_vocabulary_are_not_copies():
    texts = list({row["text"] for row in separable_rows(200)})
    assert groups_of(texts) == list(range(len(texts)))


def test_stock_phrases_are_kept_together_but_are_not_evidence_of_copying():
    draw, common = random.Random(0), WORDS[2000:2040]
    requests = [" ".join(draw.sample(common, 8)) for _ in range(1000)]
    texts = [requests[0], " ".join(WORDS[2100:2108])]
    copies = find_copies([*texts, *(f"{text} please" for text in texts), *requests[1:]])
    assert copies.groups[:4].tolist() == [0, 1, 0, 1]
    assert copies.distinctive[:4].tolist() == [0, 1, 2, 1]


def test_a_template_is_not_chained_into_one_group():
    alerts = [
        f"Backup of host{at % 20} to volume disk{at // 20} has failed again" for at in range(200)
    ]
    copies = find_copies([*alerts, *titles(1000), alerts[7].upper()])
    assert copies.templated.tolist() == [*range(200), 1200]
    assert group_sizes(copies.groups).max() == 2
    assert copies.groups[-1] == 7


@pytest.mark.parametrize("edges", [0, 150, 280, 2000])
def test_components_are_scipys(edges):
    pairs = np.random.default_rng(0).integers(300, size=(2, edges))
    _, components = connected_components(
        coo_array((np.ones(edges), tuple(pairs)), (300, 300)), False
    )
    np.testing.assert_array_equal(connected(pairs, 300), first_of_each(components))
