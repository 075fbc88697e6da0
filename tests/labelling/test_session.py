from unittest.mock import patch

import pytest

import textgraph_tui as tg
from tests.labelling.tables import texts, true_label, write_table
from textgraph_tui.labelling.class_search import matching_classes
from textgraph_tui.labelling.estimate import random_order


@pytest.fixture
def tickets(tmp_path):
    return write_table(tmp_path / "tickets.csv", texts(20))


def test_one_question_in_five_is_random_and_the_estimate_rests_on_those(tickets):
    session, reasons = tg.label(tickets), []
    for _ in range(30):
        session.update()
        question = session.next_question()
        reasons.append(question.reason)
        session.label(question.document.id, true_label(question.document.text))
    session.update()
    assert {at % 5 for at, reason in enumerate(reasons) if reason == "random"} == {4}
    last = tg.label(tickets).estimates[-1]
    assert (last.labels, last.accuracy) == (30, 1)
    assert 6 <= last.sample <= 15
    assert last.interval == pytest.approx((last.sample / (last.sample + 1.96**2), 1), abs=1e-4)
    session.undo()
    assert session.estimates[-1].labels == 25


def test_useful_texts_do_not_keep_away_from_the_random_ones(tickets):
    session = tg.label(tickets)
    sampled = session.next_question().document
    session.label(sampled.id, "any")
    chosen = {true_label(each): each for each in texts(20)}
    del chosen[true_label(sampled.text)]
    session.label([str(texts(20).index(each)) for each in chosen.values()], "any")
    session.refit()
    assert true_label(session.next_question().document.text) == true_label(sampled.text)


def test_the_estimate_sees_neither_a_sampled_label_nor_its_group(tmp_path):
    pairs = [f"{letter * 6} {end}" for letter in "abcdefghijkl" for end in ("1", "2")]
    session = tg.label(write_table(tmp_path / "pairs.csv", pairs))
    for number in range(12):  # each class is one group, so none can be learnt without it
        session.label([str(2 * number), str(2 * number + 1)], str(number))
    session.update()
    assert (session.estimates[-1].sample, session.estimates[-1].accuracy) == (12, 0)


def test_the_estimate_learns_from_the_other_folds(tickets):
    session = tg.label(tickets)
    for _ in range(10):  # with no model yet, every text is random
        document = session.next_question().document
        session.label(document.id, true_label(document.text))
    with patch("textgraph_tui.labelling.estimate._MAX_SHARE_OF_LABELS", 1):
        session.update()
    assert session.estimates[-1].sample == 10
    assert session.estimates[-1].accuracy >= 0.9


def test_a_held_out_label_does_not_lend_its_name_to_the_model(tickets):
    session, names = tg.label(tickets), {"fruit": "apple", "metal": "iron", "music": "piano"}
    for at, text in enumerate(texts(20)[:30]):
        session.label(str(at), names[true_label(text)])
    labels = session.labels
    piano = labels.classes.index("piano")
    assert not session.learner().probabilities(labels, labels.has("piano"))[:, piano].any()


def test_an_answer_goes_before_an_estimate_and_quick_answers_starve_nothing(tickets):
    session = tg.label(tickets)

    def answer():
        document = session.next_question().document
        session.label(document.id, true_label(document.text))

    for _ in range(12):
        answer()
    for _ in range(3):  # the model, the next texts and the first fold
        session.catch_up()
    answer()
    session.catch_up()
    assert session.has_learnt and not session.is_up_to_date
    for _ in range(25):
        answer()
        session.catch_up()
    session.record_estimate()
    assert session.estimates
    assert session.next_question().reason == "useful"


def test_the_random_order_survives_sorting_and_new_rows():
    before, after = texts(10), sorted(texts(20))
    shuffled = [after[at] for at in random_order(after)]
    assert [before[at] for at in random_order(before)] == [t for t in shuffled if t in before]
    assert shuffled != after


def test_skipped_texts_come_back_last_and_then_nothing_is_left(tmp_path):
    session, asked = tg.label(write_table(tmp_path / "a.csv", texts(1))), []
    while question := session.next_question():
        asked.append(question.document.id)
        session.skip(asked[-1]) if len(asked) < 3 else session.label(asked[-1], "any")
        session.refit()
    assert len(set(asked)) == 3
    assert asked[3:] == asked[:2]


def test_a_script_can_do_what_the_screen_does(textgraph, tickets):
    for identifier, label in enumerate(["fruit", "metal", "music"]):
        status = textgraph(
            "answer", tickets, identifier, "--label", label, "--neighbours", 3, "--json"
        )
    assert status.json["classes"] == {"fruit": 4, "metal": 4, "music": 4}
    assert all(
        each.label in (None, true_label(each.text)) for each in tg.label(tickets).documents()
    )
    asked = textgraph("answer", tickets, "--next", "--json").json["next"]
    assert (asked["predicted"], asked["reason"]) == (true_label(asked["text"]), "useful")
    assert textgraph("export-corpus", tickets, "-o", "labelled.csv").code == 0
    assert textgraph("train", "labelled.csv", "-o", "run").code == 0
    assert [each.label for each in tg.predict("run", ["pear plum", "oboe"])] == ["fruit", "music"]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("card", ["Card", "card_arrival", "lostCard", "discard"]),
        ("ar ca", ["card_arrival"]),
        ("CARD ARRIVAL", ["card_arrival"]),
        ("退款", ["申请退款"]),
        ("[", ["[b]"]),
        ("cdl", []),
    ],
)
def test_a_few_letters_find_a_class(typed, expected):
    classes = ["discard", "card_arrival", "lostCard", "Card", "申请退款", "[b]"]
    assert matching_classes(typed, classes) == expected
