import numpy as np
import pytest

import textgraph_tui as tg
from tests.labelling.tables import RARE, read_table, with_rare_class, write_table
from textgraph_tui.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:Few texts like")


@pytest.fixture
def tickets(tmp_path):
    return write_table(tmp_path / "tickets.csv", with_rare_class())


def answer(session, count, miss):
    asked = []
    for _ in range(count):
        question = session.next_question()
        assert question.reason == "hunted"
        asked.append(question.document.text)
        if question.document.text in RARE:
            session.label(question.document.id, "rare")
        else:
            miss(question.document.id)
        session.hunting.update(session.labels)
    return asked


def test_a_hunt_follows_its_finds_and_then_says_that_few_remain(tickets):
    session = tg.label(tickets)
    session.label("0", "rare")
    hunt = session.hunt("RARE")
    assert (hunt.label, hunt.few_remain) == ("rare", False)
    # The last of them share no word with the example.
    assert sorted(answer(session, len(RARE) - 1, session.skip)) == sorted(RARE[1:])
    assert not hunt.few_remain
    answer(session, 40, lambda each: session.label(each, []))
    assert hunt.few_remain
    with pytest.warns(UserWarning, match="likely to remain"):
        tg.suggest(tickets, label="rare")


def test_a_hunt_leaves_the_random_sample_as_it_would_have_been(tickets):
    session = tg.label(tickets)
    order = session.labels.undrawn
    session.label("0", "rare")
    session.hunt("rare")
    answer(session, len(order) - 1, session.skip)
    session.end_hunt()
    drawn = []
    for _ in range(20):
        question = session.next_question()
        assert question.reason == "random"
        drawn.append(question.document.id)
        session.label(drawn[-1], "other")
    sample = session.labels.sample
    assert np.array_equal(sample, order[: len(sample)])
    origins = {each.id: each.columns.get("label_origin") for each in session.documents()}
    outside = [origins[str(at)] for at in range(len(RARE)) if at not in sample]
    assert set(outside) == {"chosen"}
    assert len(sample) - len(drawn) == len(RARE) - len(outside) < 4


def test_hunted_labels_give_no_score_and_do_not_make_their_class_common(textgraph, tickets):
    session = tg.label(tickets)
    session.label("0", "rare")
    session.hunt("rare")
    answer(session, len(RARE) + 1, lambda each: session.label(each, []))
    assert session.labels.class_counts() == {"none of these": 2, "rare": len(RARE)}
    session.export(tickets.with_name("labelled.csv"))
    trained = textgraph("train", "labelled.csv", "-o", "run", "--json").json
    assert trained["test"] is trained["validation"] is None
    flagged = [each.label == "rare" for each in tg.predict("run", with_rare_class())]
    assert len(RARE) <= sum(flagged) < 2 * len(RARE)
    assert len(textgraph("suggest", "run", "--class", "rare", "-n", 3, "--json").json) == 3


def test_a_rejection_lasts_follows_a_rename_and_can_be_undone(textgraph, tickets):
    def best(name):
        return textgraph("suggest", tickets, "--class", name, "-n", 1, "--json").json[0]["id"]

    textgraph("answer", tickets, 0, "--label", "rare")
    first = best("rare")
    status = textgraph("answer", tickets, first, "--skip", "--class", "rare", "--next", "--json")
    assert (status.json["skipped"], status.json["few_remain"]) == (0, False)
    assert status.json["next"]["id"] == best("rare") != first
    textgraph("answer", tickets, "--rename", "rare", "scarce")
    assert best("scarce") != first
    session = tg.label(tickets)
    session.undo()
    session.undo()
    session.hunt("rare")
    assert session.next_question().document.id == first


def test_a_script_hunts_through_a_spreadsheet(textgraph, tickets, tmp_path):
    textgraph("answer", tickets, 0, "--label", "rare")
    assert textgraph("suggest", tickets, "--class", "rare", "-n", 10, "-o", "todo.csv").code == 0
    rows = read_table("todo.csv")
    assert {row["label_origin"] for row in rows} == {"chosen"}
    filled = [row | {"label": "rare" if row["text"] in RARE else "None_of_these"} for row in rows]
    done = write_table(tmp_path / "done.csv", filled)
    classes = textgraph("answer", tickets, "--from", done, "--json").json["classes"]
    assert classes["rare"] > 3
    assert classes["none of these"] == 11 - classes["rare"]


def test_a_description_or_a_name_is_enough(tmp_path):
    listed = tmp_path / "classes.txt"
    listed.write_text("Q\tquasar nebula\nR\tapple\n")
    for options in {"label": "Q", "classes": listed}, {"label": "nebula"}:
        found = tg.suggest(with_rare_class(), 2, **options)
        assert all(each.text in RARE and each.reason == "hunted" for each in found)
        assert found[0].predicted == options["label"]
        assert 1 > found[0].probability >= found[1].probability > 0


def test_a_search_lists_texts_with_the_very_words_first():
    others = ["my ORDER  a-17 (late)", "reorder a-17 (late)", "a order 17 late", "申请退款没有到账"]
    texts = [*with_rare_class(), *others]
    assert tg.suggest(texts, 3, like="order A-17 (")[0].text == others[0]
    [found] = tg.suggest(texts, 1, like="退款")
    assert (found.text, found.predicted, found.probability) == (others[3], None, None)
    assert "quasar" in tg.suggest(texts, 1, like="quas")[0].text


def test_an_encoder_alone_reads_a_query_with_many_unknown_words(tickets, encoder):
    classifier = tg.label(tickets, encoder=encoder).learner().classifier
    words, vectors = classifier.query_features(["apple pear xx", "apple pear plum iron oboe xx"])
    assert (words.sum(axis=1) > 0).tolist() == [False, True]
    assert vectors.any(axis=1).all()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"like": "zzzz"}, "No text has any word"),
        ({"label": "7"}, "No text has any word"),
        ({"like": " "}, "nothing to look for"),
        ({"like": "apple", "random": True}, "nothing at random"),
    ],
)
def test_a_hunt_with_nothing_to_go_on_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        tg.suggest(with_rare_class(), **options)


def test_none_of_these_takes_the_spelling_that_the_table_has(textgraph, tmp_path):
    rows = [{"text": text, "label": ""} for text in with_rare_class()]
    data = write_table(tmp_path / "a.csv", rows)
    assert textgraph("answer", data, 1, "--none", "--json").json["classes"] == {"none of these": 1}
    rows[0]["label"] = "NONE_OF_THESE"
    data = write_table(tmp_path / "b.csv", rows)
    assert textgraph("answer", data, 1, "--none", "--json").json["classes"] == {"NONE_OF_THESE": 2}


def test_none_of_these_does_not_split_a_tables_own_catch_all(textgraph, tmp_path):
    rows = [{"text": text, "label": ""} for text in with_rare_class()]
    rows[0]["label"] = "9 Other"
    data = write_table(tmp_path / "a.csv", rows)
    assert textgraph("answer", data, 1, "--none", "--json").json["classes"] == {"9 Other": 2}
    typed = textgraph("answer", data, 2, "--label", "none of these", "--json")
    assert typed.json["classes"] == {"9 Other": 2, "none of these": 1}
    after = textgraph("answer", data, 3, "--none", "--json")
    assert after.json["classes"] == {"9 Other": 2, "none of these": 2}
