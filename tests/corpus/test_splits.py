from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.splits import assign_splits


def corpus(labels, splits=None):
    splits = splits or [None] * len(labels)
    return [
        Document(str(at), "", *pair) for at, pair in enumerate(zip(labels, splits, strict=True))
    ]


def test_drawn_splits_are_stratified_and_seeded():
    labels = ["a"] * 800 + ["b"] * 200
    splits = assign_splits(corpus(labels), seed=1)
    counts = Counter(zip(labels, splits.tolist(), strict=True))
    assert [counts["a", split] for split in range(3)] == [576, 64, 160]
    assert [counts["b", split] for split in range(3)] == [144, 16, 40]
    assert (splits == assign_splits(corpus(labels), seed=1)).all()
    assert (splits != assign_splits(corpus(labels), seed=2)).any()


@given(st.lists(st.none() | st.sampled_from("abcdef"), min_size=1, max_size=30), st.integers(0, 9))
def test_every_class_keeps_a_training_document(labels, seed):
    splits = assign_splits(corpus(labels), seed).tolist()
    trained = {label for label, split in zip(labels, splits, strict=True) if split == Split.TRAIN}
    assert trained == set(labels) - {None}
    assert [split == Split.UNLABELLED for split in splits] == [label is None for label in labels]


def test_given_splits_are_kept():
    given_splits = [Split.TRAIN] * 20 + [Split.VALIDATION, Split.TEST]
    assert assign_splits(corpus(["a"] * 22, given_splits), 0).tolist() == given_splits


def test_validation_is_drawn_from_training_when_none_is_given():
    splits = assign_splits(corpus(["a"] * 25, [Split.TRAIN] * 20 + [Split.TEST] * 5), 0).tolist()
    assert Counter(splits[:20]) == {Split.TRAIN: 18, Split.VALIDATION: 2}
    assert splits[20:] == [Split.TEST] * 5
