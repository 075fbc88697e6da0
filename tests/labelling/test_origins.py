"""Where each exported label came from."""

from collections import Counter
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.labelling.tables import read_table, texts, true_label, write_table
from textgraph_tui.labelling.estimate import random_order

TEXTS = texts(20)
ORDER = [str(at) for at in random_order(TEXTS)]


@pytest.fixture
def tickets(tmp_path):
    return write_table(tmp_path / "tickets.csv", TEXTS)


@pytest.fixture
def origins(textgraph):
    def exported(data):
        assert textgraph("export-corpus", data, "-o", "out.csv").code == 0
        return {row["id"]: row["label_origin"] for row in read_table("out.csv") if row["label"]}

    return exported


def test_the_answered_start_of_the_order_is_random_and_the_rest_is_not(tickets, origins):
    session = tg.label(tickets)
    session.label(ORDER[3], "chosen before the draw reached it")
    session.label(ORDER[0], "a")
    session.skip(ORDER[1])
    session.label([ORDER[30], ORDER[2], ORDER[31]], "b")
    session.label(ORDER[5], "beyond a gap")
    session.label([ORDER[40], ORDER[41]], "c")
    assert origins(tickets) == {
        **dict.fromkeys([ORDER[0], ORDER[2], ORDER[3]], "random"),
        **dict.fromkeys([ORDER[30], ORDER[31]], f"group:{ORDER[2]}"),
        ORDER[5]: "chosen",
        **dict.fromkeys([ORDER[40], ORDER[41]], f"group:{ORDER[40]}"),
    }
    trained_on = Path(session.training_request().data).read_text()
    assert trained_on.count('"label_origin": "random"') == 3


def test_the_sample_has_no_cap_and_survives_a_seed_new_rows_and_copies(tickets, origins):
    session = tg.label(tickets, random=True, seed=7)
    for _ in range(12):
        session.refit()
        question = session.next_question()
        assert question.reason == "random"
        session.label(question.document.id, true_label(question.document.text))
    assert session.sample_size == 12
    assert Counter(origins(tickets).values()) == {"random": 12}
    write_table(tickets, [*(f"{each.upper()}!" for each in TEXTS), *TEXTS, *texts(40)[60:]])
    assert Counter(origins(tickets).values()) == {"random": 24}


def test_the_tables_cells_are_kept_and_only_its_own_and_random_ones_are_a_sample(tmp_path, origins):
    cells = dict(zip(ORDER, ["", "chosen", "group:x", "model"], strict=False)) | {
        ORDER[9]: "random"
    }
    rows = [
        {"text": text, "label": "a" if key in cells else "", "label_origin": cells.get(key, "")}
        for key, text in zip(map(str, range(60)), TEXTS, strict=True)
    ]
    session = tg.label(data := write_table(tmp_path / "partly.csv", rows), random=True)
    assert session.sample_size == 2
    assert origins(data) == cells
    assert session.next_question().document.id == ORDER[3]  # a person has not seen it
    session.label(ORDER[3], "b")
    assert origins(data) == cells | {ORDER[3]: "random"}
    assert session.documents()[int(ORDER[3])].label == "b"


def test_a_fifth_of_the_suggestions_are_random_and_come_back_as_such(textgraph, tickets, origins):
    assert textgraph("suggest", tickets, "-n", 20, "-o", "todo.csv").code == 0
    rows = read_table("todo.csv")
    assert [row["label_origin"] for row in rows] == (["chosen"] * 4 + ["random"]) * 4
    assert [row["id"] for row in rows[4::5]] == ORDER[:4]
    filled = [row if row["id"] == ORDER[1] else row | {"label": "a"} for row in rows]
    assert textgraph("answer", tickets, "--from", write_table(Path("done.csv"), filled)).code == 0
    exported = origins(tickets)
    assert [exported.get(each) for each in ORDER[:4]] == ["random", None, "random", "random"]
    following = textgraph("suggest", tickets, "--random", "-n", 3, "--json").json
    left = [each for each in ORDER[4:] if each not in exported]
    assert [(each["id"], each["reason"]) for each in following] == [(x, "random") for x in left[:3]]


def test_an_import_keeps_groups_and_a_models_labels_apart(tickets, origins):
    cells = {ORDER[20]: "group:" + ORDER[21], ORDER[21]: "random", ORDER[0]: "model", ORDER[9]: ""}
    rows = [
        {"id": key, "text": TEXTS[int(key)], "label": "a", "label_origin": cell}
        for key, cell in cells.items()
    ]
    assert tg.label(tickets).import_labels(write_table(Path("given.csv"), rows)) == 4
    assert origins(tickets) == cells | {ORDER[9]: "chosen"}
