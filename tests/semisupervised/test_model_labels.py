"""A model's labels are evidence: on a graph, and in `train` by either strategy."""

import numpy as np
import pytest

import textgraph_tui as tg
from tests.labelling.tables import texts, true_label
from tests.samples import write_rows
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.events import silent
from textgraph_tui.semisupervised.model_labels import revised_labels, transduce_with_evidence
from textgraph_tui.semisupervised.transduction import transduce


def accuracy(probabilities, classes):
    return np.mean(probabilities.argmax(axis=1) == classes)


def biased(classes, every=1):
    """Answers for some documents, from a model that takes over half of class 0 for class 1."""
    is_confused = (classes == 0) & (np.random.default_rng(0).random(len(classes)) < 0.6)
    is_asked = np.arange(len(classes)) % every == 0
    return np.where(is_asked, np.where(is_confused, 1, classes), NO_LABEL)


def both(graph, labels, names, by_model=None):
    by_model = labels != NO_LABEL if by_model is None else by_model
    evidence = transduce_with_evidence(graph, labels, names, origins=by_model * Origin.MODEL)
    np.testing.assert_allclose(evidence.sum(axis=1), 1, rtol=1e-4)
    return transduce(graph, labels, names), evidence


@pytest.mark.parametrize("every", [1, 8])
def test_names_correct_a_models_bias(clusters, every):
    graph, classes, centres = clusters(100, 100, 100, 100, noise=0.2)
    truth, evidence = both(graph, biased(classes, every), centres)
    assert accuracy(evidence, classes) > accuracy(truth, classes) + 0.05


def test_peoples_labels_hold_and_correct_their_surroundings(clusters):
    graph, classes, centres = clusters(100, 100, 100, 100, noise=0.2)
    by_model = np.arange(400) % 20 > 0
    labels = np.where(by_model, biased(classes), classes)
    labels[380] = 2  # against all its neighbours
    truth, evidence = both(graph, labels, 0 * centres, by_model)
    assert (evidence[~by_model, labels[~by_model]] == 1).all()
    assert accuracy(evidence, classes) > accuracy(truth, classes) + 0.05


def test_names_that_mislead_count_for_nothing(clusters):
    graph, classes, centres = clusters(100, 100, 100, 100, noise=0.2)
    assert accuracy(both(graph, classes, np.roll(centres, 1, axis=0))[1], classes) > 0.99


def test_a_skew_is_kept_and_a_rare_class_is_not_outvoted(clusters):
    graph, classes, centres = clusters(400, 100, 12, noise=0.45)
    evidence = both(graph, classes, centres)[1].argmax(axis=1)
    assert min(np.mean(evidence[classes == each] == each) for each in range(3)) > 0.95


@pytest.mark.parametrize("given", [[0], [0, 0, 0], [0, 1], [2, 0, 0]])
@pytest.mark.parametrize("named", [0, 1])
def test_a_handful_of_labels_gives_probabilities(clusters, given, named):
    graph, _, centres = clusters(20, 20, 20)
    labels = np.r_[given, np.full(60 - len(given), NO_LABEL)]
    truth, evidence = both(graph, labels, named * centres)
    assert not evidence[:, ~truth.any(axis=0)].any()


def test_revision_leaves_no_class_empty():
    labels, beliefs = np.array([0, 0, 1, 2, NO_LABEL]), np.eye(3)[[0, 1, 1, 1, 2]]
    assert revised_labels(labels, beliefs).tolist() == [0, 1, 1, 2, NO_LABEL]


@pytest.mark.parametrize("strategy", ["stacking", "propagation"])
def test_train_sets_a_whole_table_of_them_against_peoples_labels(tmp_path, strategy):
    """The model takes most fruit for metal."""
    all_texts = texts(80)
    learnt, new = all_texts[:180], all_texts[180:]

    def trained(origin):
        rows = [{"text": e, "label": true_label(e), "label_origin": "random"} for e in learnt[:30]]
        for at, text in enumerate(learnt[30:]):
            label = "metal" if true_label(text) == "fruit" and at % 5 < 3 else true_label(text)
            rows.append({"text": text, "label": label, "label_origin": origin})
        table = write_rows(tmp_path / f"{origin}.jsonl", rows)
        model = tg.train(table, settings={"strategy": strategy}, report=silent)
        predicted = [each.label for each in model.predict(new)]
        return np.mean(np.equal(predicted, list(map(true_label, new)))), model.run.record.test

    (as_evidence, score), (as_truth, _) = trained("model"), trained("chosen")
    assert as_evidence >= 0.95 > 0.9 > as_truth
    assert score.documents == 30


def test_a_persons_label_overrules_a_models_for_copies(tmp_path):
    rows = [{"text": text, "label": true_label(text), "label_origin": ""} for text in texts(15)]
    disputed = rows[0]["text"]
    rows += [
        {"text": disputed + "!" * at, "label": "metal", "label_origin": "model"} for at in range(6)
    ]
    model = tg.train(write_rows(tmp_path / "copies.jsonl", rows), "linear", report=silent)
    assert (model.run.corpus.splits[-6:] == tg.Split.UNLABELLED).all()
    assert next(model.predict([disputed])).label == "fruit"
