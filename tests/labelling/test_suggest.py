import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

import textgraph_tui as tg
from tests.labelling.tables import texts, true_label, write_table
from tests.samples import TOPICS, separable_rows, tagged_rows, write_rows
from textgraph_tui.labelling.selection import select, uncertainty_weights


def blobs(sizes):
    """Tight clusters on orthogonal axes, and each point's cluster."""
    clusters = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(0).normal(0, 0.03, (len(clusters), 8))
    return normalize(np.eye(8)[clusters] + noise).astype(np.float32), clusters


def chosen(points, count, weights=None, covered=()):
    weights = np.ones(len(points), np.float32) if weights is None else weights
    mask = np.isin(np.arange(len(points)), covered)
    return select(points, points, weights, mask, mask, count, np.random.default_rng(0))


def test_coverage_takes_one_from_each_cluster_with_no_label_and_the_largest_first():
    points, clusters = blobs([5, 40, 20, 10])
    assert clusters[chosen(points, 4)].tolist() == [1, 2, 3, 0]
    assert clusters[chosen(points, 3, covered=[10])].tolist() == [2, 3, 0]


def test_uncertainty_counts_only_once_there_are_labels():
    points, clusters = blobs([40, 10])
    probabilities = np.array([[0.99, 0.01], [0.5, 0.5]], np.float32)[clusters]
    first = [chosen(points, 1, uncertainty_weights(probabilities, labels))[0] for labels in (0, 10)]
    assert clusters[first].tolist() == [0, 1]


@settings(max_examples=25)
@given(st.lists(st.integers(0, 3), min_size=1, max_size=12), st.integers(1, 14), st.integers(0, 5))
def test_the_chosen_are_distinct_and_unlabelled_even_among_equal_vectors(rows, count, labelled):
    points = np.eye(4, 3, dtype=np.float32)[rows]
    picks = chosen(points, count, covered=range(labelled))
    assert len(set(picks)) == len(picks) == min(count, max(len(rows) - labelled, 0))
    assert all(each >= labelled for each in picks)


def test_with_no_classes_it_covers_the_corpus_and_predicts_nothing(textgraph, tmp_path):
    rows = [row | {"label": None} if row["split"] == "train" else row for row in separable_rows()]
    found = textgraph("suggest", write_rows(tmp_path / "a.jsonl", rows), "-n", 3, "--json").json
    by_id = {row["id"]: row for row in rows}
    assert {true_label(each["text"]) for each in found} == set(TOPICS)
    for each in found:
        assert by_id[each["id"]]["split"] == "train"
        text = by_id[each["id"]]["text"]
        unknown = {"predicted": None, "probability": None, "predicted_labels": []}
        assert each == {"id": each["id"], "text": text, "reason": "useful"} | unknown


def test_answers_are_learnt_from_and_not_suggested_again(tmp_path):
    data = write_table(tmp_path / "a.csv", texts(10))
    session, first = tg.label(data), tg.suggest(data, 3)
    for each in first:
        session.label(each.id, true_label(each.text))
    rest = tg.suggest(data, 100)
    assert sorted(int(each.id) for each in first + rest) == list(range(30))
    assert all(each.predicted == true_label(each.text) for each in rest)
    assert all(1 / 3 < each.probability <= 1 for each in rest)


def test_listed_classes_give_predictions_with_no_label(tmp_path):
    listed = tmp_path / "classes.txt"
    listed.write_text("".join(f"{name}\t{' '.join(TOPICS[name][:2])}\n" for name in TOPICS))
    found = tg.suggest(texts(), 6, classes=listed)
    assert [each.predicted for each in found] == [true_label(each.text) for each in found]


def test_a_run_suggests_the_rows_whose_labels_it_hid(textgraph, separable):
    assert textgraph("train", separable, "--labels-per-class", 3, "-o", "run").code == 0
    found = textgraph("suggest", "run", "-n", 500, "--json").json
    run = tg.load("run").run
    hidden = np.flatnonzero(run.corpus.splits == tg.Split.UNLABELLED)
    assert {each["id"] for each in found} == {run.corpus.ids[at] for at in hidden}
    for each in found:
        assert each["probability"] == pytest.approx(
            run.probabilities[run.positions[each["id"]]].max()
        )


def test_a_corpus_with_nothing_to_label_says_so(textgraph, separable):
    outcome = textgraph("suggest", separable, "--json")
    assert outcome.json == []
    assert "left to label" in outcome.err


def test_a_name_that_is_neither_data_nor_a_run_is_refused(textgraph):
    for command in "suggest", "export-corpus":
        outcome = textgraph(command, "tikets.csv", "-o", "out.csv")
        assert outcome.code == 2
        assert "no run or corpus at tikets.csv" in outcome.err


def test_copies_and_empty_texts_are_not_worth_a_label():
    found = tg.suggest(["apple pear", "", "apple  pear", " ", "iron"], 5)
    assert sorted(each.id for each in found) == ["0", "4"]


def test_a_multi_label_corpus_has_suggestions(tmp_path):
    rows = [row | {"labels": None} if at > 20 else row for at, row in enumerate(tagged_rows(40))]
    assert len(tg.suggest(write_rows(tmp_path / "tagged.jsonl", rows), 4)) == 4
