"""A model's doubtful labels are offered to a person."""

import textgraph_tui as tg
from tests.labelling.tables import with_model_labels


def test_doubtful_labels_come_first_and_once(tmp_path):
    table, wrong = with_model_labels(tmp_path / "tickets.csv")
    suggested = tg.suggest(table, 4)
    assert {each.text for each in suggested if each.reason == "doubtful"} == set(wrong)

    session = tg.label(table)
    session.update()
    first = session.next_question()
    assert (first.reason, first.model_label) == ("doubtful", "metal")
    session.label(first.document.id, session.proposal(first.document.id))
    assert session.labels.label(session.node_of(first.document.id)) == "fruit"
    session.undo()
    assert session.next_question().document == first.document
    session.skip(first.document.id)
    session.update()
    second = session.next_question()
    assert {first.document.text, second.document.text} == set(wrong)
    session.label(second.document.id, "metal")
    session.update()
    assert session.next_question().reason == "random"
