import random
from itertools import count
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.samples import write_rows
from tests.texts import titles
from textgraph_tui.events import silent

NUMBERS = count()


def tickets():
    """Nothing tells "refund" from "return", and the others' cue is in the body."""
    draw = random.Random(0)
    cues = {"refund": "money", "return": "money", "login": "password", "bug": "crash"}
    return [
        {"title": title, "body": f"{cues[label]} {body}", "label": label}
        for title, body in zip(titles(600), titles(600, seed=1), strict=True)
        for label in [draw.choice(list(cues))]
    ]


def joined(rows, **renames):
    return [
        {
            "text": f"{row['title']} {row['body']}",
            "label": renames.get(row["label"], row["label"]),
            "split": "test" if at % 3 == 0 else "train",
        }
        for at, row in enumerate(rows)
    ]


def train(rows, max_words=None, **reading):
    data = rows if isinstance(rows, Path) else write_rows(Path(f"{next(NUMBERS)}.jsonl"), rows)
    settings = {
        "reading": tg.ReadSettings(**reading),
        "graph": tg.GraphSettings(max_words=max_words),
    }
    return tg.train(data, "linear", report=silent, **settings)


@pytest.mark.parametrize("into", ["refund", "money back"])
def test_merging_classes_is_no_gain(into):
    apart, merged = (
        train(joined(tickets())),
        train(joined(tickets(), refund=into, **{"return": into})),
    )
    assert merged.run.record.test.accuracy - apart.run.record.test.accuracy > 0.15
    for found in tg.compare(apart, merged), tg.compare(merged, apart):
        assert abs(found.difference.value) < 0.03
        assert found.p_value > 0.05
        (note,) = found.notes
        assert "refund + return" in note


def test_classes_that_swap_names_are_the_same_classes():
    found = tg.compare(train(joined(tickets())), train(joined(tickets(), bug="login", login="bug")))
    assert abs(found.difference.value) < 0.03
    assert "bug = login" in found.notes[0]


def test_labels_that_imply_others_are_not_merged_with_them():
    def tagged(**renames):
        rows = joined(tickets(), **renames)
        return [row | {"label": [row["label"], "ticket"]} for row in rows]

    found = tg.compare(train(tagged()), train(tagged(bug="fault")))
    assert found.notes[0].endswith("in both runs: bug = fault.")
    assert found.first.accuracy.value < 0.85


def test_runs_that_read_other_columns_are_matched_by_id(tmp_path):
    table = write_rows(tmp_path / "tickets.jsonl", tickets())
    title = train(table, text_column="title")
    whole = train([{"text": row["text"], "label": row["label"]} for row in joined(tickets())])
    for other in train(table, text_column="body"), whole:
        found = tg.compare(title, other)
        assert (found.documents, found.p_value < 0.001) == (120, True)
        assert found.notes == ["120 texts differ: documents are matched by id."]
        assert found.first.settings == "text_column=title"


def test_row_numbers_alone_do_not_make_documents_the_same():
    ours = joined(tickets())
    theirs = [row | {"text": text} for row, text in zip(ours, titles(600, seed=7), strict=True)]
    with pytest.raises(tg.InputError, match="in common"):
        tg.compare(train(ours), train(theirs))


def test_copies_in_the_test_set_do_not_make_a_gap_significant():
    def compared(copies):
        rows = joined(tickets())
        rows += [row for row in rows if row["split"] == "test"] * (copies - 1)
        return tg.compare(train(rows, max_words=2), train(rows))

    once, copied = compared(1), compared(5)
    assert once.p_value < 1
    assert copied.p_value == pytest.approx(once.p_value)
    assert copied.difference.low == pytest.approx(once.difference.low)
    assert copied.second.accuracy.low == pytest.approx(once.second.accuracy.low)
