import random
from collections import defaultdict
from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.texts import coin_flip_rows
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.copies import first_of_each
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.partition import partition
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.splits import assign_folds, assign_splits
from textgraph_tui.errors import InputError


def split(rows, **settings):
    source = Source(rows, ReadSettings(**settings))
    return partition(source, source.read(), seed=0)


def tickets(count=200, **columns):
    rows = coin_flip_rows(count, copies=1)
    return [row | {name: cell(at) for name, cell in columns.items()} for at, row in enumerate(rows)]


def most_sides(values, splits):
    sides = defaultdict(set)
    for value, side in zip(values, splits.tolist(), strict=True):
        sides[value].add(side)
    return max(map(len, sides.values()))


def test_doubling_every_row_leaves_the_splits_as_they_were():
    rows = tickets()
    assert split(rows * 2).splits.tolist() == split(rows).splits.tolist() * 2


def test_oversampled_rows_stay_together():
    rows = tickets() + tickets()[:20] * 6
    splits = split(rows).splits
    assert most_sides([row["text"] for row in rows], splits) == 1
    assert (splits[:200] == split(tickets()).splits).all()


def test_one_more_group_changes_the_test_split_only_a_little():
    rows = tickets()
    edited = [*rows[:-1], rows[-1] | {"text": rows[0]["text"]}]
    assert ((split(rows).splits == Split.TEST) != (split(edited).splits == Split.TEST)).sum() <= 2


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 8)), min_size=1), st.integers(0, 9)
)
def test_groups_stay_whole_and_every_class_trains(rows, seed):
    labels, groups = map(np.array, zip(*rows, strict=True))
    documents = [Document(str(at), "", label) for at, label in enumerate(labels.tolist())]
    splits = assign_splits(documents, seed, first_of_each(groups))
    assert most_sides(groups, splits) == 1
    assert set(labels[splits == Split.TRAIN]) == set(labels)
    if len(set(groups)) > 1:
        assert most_sides(groups, assign_folds(labels, groups, 3, seed)) == 1


def test_folds_are_stratified():
    strata = np.repeat([0, 1], [90, 30])
    folds = assign_folds(strata, np.arange(120) // 2, 3, seed=0)
    assert np.bincount(2 * folds + strata).tolist() == [30, 10] * 3


@pytest.mark.parametrize("customers", [3, 40])
def test_a_customer_stays_on_one_side(customers):
    rows = tickets(Customer=lambda at: f"c{at % customers}")
    splits = split(rows, group_column="customer").splits
    assert most_sides([row["Customer"] for row in rows], splits) == 1
    assert set(splits.tolist()) == {Split.TRAIN, Split.VALIDATION, Split.TEST}


def test_empty_cells_are_no_group():
    rows = tickets(customer=lambda at: "")
    assert (split(rows, group_column="customer").splits == split(rows).splits).all()


def test_columns_that_cannot_split_are_refused():
    rows = tickets(same=lambda at: "2024-01-01")
    with pytest.raises(InputError, match="form 1 group"):
        split(rows, group_column="same")
    with pytest.raises(InputError, match="No documents are newer"):
        split(rows, time_column="same")
    with pytest.raises(InputError, match=r'no column "when".*same'):
        split(rows, time_column="when")


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%b %d, %Y", "%Y%m%d"])
def test_the_newest_rows_are_held_out(form):
    days = random.Random(0).sample(range(200), 200)
    rows = tickets(opened=lambda at: (date(2023, 9, 1) + timedelta(days[at] // 2)).strftime(form))
    splits = split(rows, time_column="opened").splits
    assert splits[np.argsort(days)].tolist() == [0] * 144 + [1] * 16 + [2] * 40


def test_by_time_a_newer_copy_is_left_out_and_an_undated_row_trains():
    rows = tickets(day=str)
    rows += [rows[0] | {"day": "300"}, rows[199] | {"day": "301"}, {"text": "new", "label": "a"}]
    found = split(rows, time_column="day")
    assert found.splits[-3:].tolist() == [Split.UNLABELLED, Split.TEST, Split.TRAIN]
    assert "empty for 1 document" in found.warnings[0]
    assert "1 newer document repeats" in found.warnings[1]


def test_given_splits_are_kept_and_their_shared_groups_named():
    rows = tickets(split=lambda at: "test" if at < 50 else "train", thread=lambda at: str(at // 4))
    found = split(rows, group_column="thread")
    assert (found.splits[:50] == Split.TEST).all()
    assert '2 test documents share a value of "thread"' in found.warnings[0]
