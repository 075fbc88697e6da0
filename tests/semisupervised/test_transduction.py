import numpy as np
import pytest
from scipy.sparse import csr_array, random_array
from sklearn.linear_model import LogisticRegression

from textgraph_tui.classification.metrics import accuracy_interval
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.semisupervised.class_names import NO_CUES, class_texts, names_are_informative
from textgraph_tui.semisupervised.class_prior import align, estimate_prior
from textgraph_tui.semisupervised.cross_validation import (
    CrossValidation,
    calibrated,
    cross_validate,
)
from textgraph_tui.semisupervised.links import LinkEvidence, estimate_homophily
from textgraph_tui.semisupervised.provenance import trace_labels
from textgraph_tui.semisupervised.softmax_regression import SoftmaxRegression
from textgraph_tui.semisupervised.stand_ins import with_stand_ins
from textgraph_tui.semisupervised.transduction import transduce


def first_labels(classes, count):
    labels = np.full(len(classes), NO_LABEL)
    for each in np.unique(classes):
        labels[np.flatnonzero(classes == each)[:count]] = each
    return labels


def accuracy(probabilities, classes):
    return np.mean(probabilities.argmax(axis=1) == classes)


def plain_accuracy(graph, labels, classes):
    known = labels != NO_LABEL
    regression = LogisticRegression(C=100).fit(graph.vectors[known], labels[known])
    return regression.score(graph.vectors, classes)


def test_the_pool_improves_on_logistic_regression(clusters):
    graph, classes, centres = clusters(150, 150, 150, 150)
    labels = first_labels(classes, 3)
    probabilities = transduce(graph, labels, 0 * centres)
    assert accuracy(probabilities, classes) > plain_accuracy(graph, labels, classes) + 0.1
    np.testing.assert_array_equal(probabilities[0], [1, 0, 0, 0])


def test_skewed_classes_are_not_forced_to_one_size(clusters):
    graph, classes, centres = clusters(600, 30, 30, 30, noise=0.2)
    labels = first_labels(classes, 5)
    predicted = transduce(graph, labels, 0 * centres).argmax(axis=1)
    assert np.mean(predicted[classes == 0] == 0) > 0.95


def test_names_need_no_label_and_a_class_with_neither_is_never_predicted(clusters):
    graph, classes, centres = clusters(100, 100, 100)
    names = np.vstack([centres, np.zeros((1, 32), np.float32)])
    probabilities = transduce(graph, np.full(300, NO_LABEL), names)
    assert accuracy(probabilities, classes) > 0.9
    assert probabilities[:, 3].max() < 1e-12


@pytest.mark.parametrize(("labelled", "expected"), [([], [0.5, 0.5]), ([0], [0, 1])])
def test_fewer_than_two_known_classes(clusters, labelled, expected):
    graph, _, centres = clusters(10, 10)
    labels = np.full(20, NO_LABEL)
    labels[labelled] = 1
    np.testing.assert_allclose(transduce(graph, labels, 0 * centres)[5], expected, atol=1e-9)


def estimate(graph, labels, names):
    folds = cross_validate(graph, labels, names)
    weights = folds.importance_weights(transduce(graph, labels, names)).astype(float)
    correct = folds.probabilities.argmax(axis=1) == folds.labels
    return np.average(correct, weights=weights), accuracy_interval(correct, None, weights)


def test_self_training_helps_large_classes(clusters, monkeypatch):
    graph, classes, centres = clusters(600, 600, 600, noise=0.4)
    labels = first_labels(classes, 3)
    with_rounds = accuracy(transduce(graph, labels, 0 * centres), classes)
    monkeypatch.setattr("textgraph_tui.semisupervised.transduction._ROUNDS", (0, 0))
    assert with_rounds > accuracy(transduce(graph, labels, 0 * centres), classes) + 0.03


def test_self_training_leaves_a_large_class_whole(clusters):
    graph, classes, centres = clusters(1700, 50, 50, noise=0.15)
    assert accuracy(transduce(graph, first_labels(classes, 5), 0 * centres), classes) > 0.97


def test_cross_validation_estimates_the_accuracy_and_calibrates(clusters):
    graph, classes, centres = clusters(*[100] * 8, noise=0.35)
    labels = first_labels(classes, 10)
    probabilities = transduce(graph, labels, 0 * centres)[labels == NO_LABEL]
    actual = accuracy(probabilities, classes[labels == NO_LABEL])
    _, (low, high) = estimate(graph, labels, 0 * centres)
    assert low < actual < high < 1
    scale = cross_validate(graph, labels, 0 * centres).inverse_temperature(np.ones(80, np.float32))
    assert calibrated(probabilities, scale).max(axis=1).mean() == pytest.approx(actual, abs=0.08)


def test_the_estimate_weighs_classes_as_the_pool_does(clusters):
    graph, clustered, _ = clusters(500, 100, noise=0.15)
    # The small cluster is five classes that cannot be told apart.
    classes = clustered * (1 + np.arange(600) % 5)
    labels, names = first_labels(classes, 10), np.zeros((6, 32), np.float32)
    estimated, (low, high) = estimate(graph, labels, names)
    assert estimated == pytest.approx(attainable := 5 / 6 + 1 / 6 / 5, abs=0.04)
    assert low < attainable < high


@pytest.mark.parametrize("sizes", [(25, 25, 25, 25), (85, 5, 5, 5)])
def test_labels_that_are_a_fair_sample_need_no_weights(sizes):
    labels = np.repeat(np.arange(4), sizes)
    one_hot = np.eye(4, dtype=np.float32)[labels]
    folds = CrossValidation(np.arange(100), labels, one_hot, np.ones(100, np.float32), labels)
    np.testing.assert_allclose(folds.importance_weights(one_hot.repeat(9, axis=0)), 1, rtol=1e-5)


def test_cross_validation_never_sees_the_label_that_it_scores(clusters):
    graph, _, centres = clusters(100, 100)
    random_labels = np.random.default_rng(1).integers(2, size=200)
    assert estimate(graph, random_labels, 0 * centres)[0] < 0.62


def test_a_lone_label_is_seen_only_if_its_class_has_a_name(clusters):
    graph, classes, centres = clusters(20, 20)
    labels = first_labels(classes, 1)
    assert not cross_validate(graph, labels, 0 * centres).seen.any()
    folds = cross_validate(graph, labels, centres)
    assert (folds.nodes.tolist(), folds.seen.tolist()) == ([0, 20], [0.5, 0.5])


def test_softmax_regression_matches_scikit_learn():
    random = np.random.default_rng(0)
    dense = random.standard_normal((90, 4), np.float32) + 1
    sparse = random_array((90, 6), density=0.4, rng=random, dtype=np.float32, format="csr")
    labels, costs = np.arange(90) % 3, random.uniform(0.5, 2, 90).astype(np.float32)
    dense[np.arange(90), labels] += 1
    joined = np.hstack([dense, sparse.toarray()])
    # The intercept is the weight of a constant feature beside the centred ones.
    joined[:, :4] -= np.average(dense, axis=0, weights=costs)
    joined = np.c_[joined, np.full(90, 0.3)]
    theirs = LogisticRegression(fit_intercept=False, tol=1e-8).fit(joined, labels, costs)
    targets = np.eye(3, dtype=np.float32)[labels]
    ours = SoftmaxRegression.fit(dense, sparse, targets, costs, iterations=200)
    np.testing.assert_allclose(
        ours.logits(dense, sparse), theirs.decision_function(joined), atol=0.01
    )


def test_a_slight_skew_is_taken_for_bias_and_a_large_one_is_kept():
    one_hot = np.eye(4, dtype=np.float32)
    np.testing.assert_allclose(estimate_prior(one_hot.repeat([30, 20, 25, 25], axis=0)), 0.25)
    assert estimate_prior(one_hot.repeat([940, 20, 20, 20], axis=0))[0] > 0.9


def test_full_alignment_meets_the_prior_and_none_changes_nothing():
    probabilities = np.random.default_rng(0).dirichlet([1, 1, 3], 200).astype(np.float32)
    prior = np.array([0.5, 0.3, 0.2], np.float32)
    np.testing.assert_allclose(align(probabilities, prior, 1).mean(axis=0), prior, atol=1e-3)
    np.testing.assert_allclose(align(probabilities, prior, 0), probabilities, atol=1e-6)


def test_names_become_words_and_codes_become_nothing():
    classes = ["card_arrival", "lostOrStolen", "体", "3", "B", "LABEL_0", "LABEL_1", "7"]
    assert class_texts(classes, {"card_arrival": "it is late", "7": "refunds"}) == [
        *["card arrival: it is late", "lost or stolen", "体"],
        *["", "", "", "", "refunds"],
    ]


def test_names_are_informative_only_if_they_fit_the_labels(clusters):
    graph, classes, centres = clusters(5, 5, 5)
    assert names_are_informative(centres, graph.vectors, classes)
    assert not names_are_informative(np.roll(centres, 1, axis=0), graph.vectors, classes)


@pytest.mark.parametrize("homophily", [0.0, 0.4, 0.8])
def test_homophily_is_recovered(homophily):
    random, size = np.random.default_rng(0), 3000
    sources, shifts = np.arange(size), random.integers(1, size, size)
    shifts[random.random(size) < homophily] = 3  # which leads to the same class
    links = csr_array(
        (np.ones(size, np.float32), (sources, (sources + shifts) % size)), (size, size)
    )
    one_hot = np.eye(3, dtype=np.float32)[sources % 3]
    assert estimate_homophily(links, one_hot) == pytest.approx(homophily, abs=0.04)


def test_a_link_multiplies_the_odds_as_the_model_says():
    evidence = LinkEvidence.fit(np.eye(2, dtype=np.float32), homophily=0.5)
    logits = evidence(csr_array(np.array([[0.2, 0], [0, 0], [1, 1]], np.float32)))
    np.testing.assert_allclose(logits[:, 0] - logits[:, 1], [np.log(3), 0, 0], atol=1e-3)


def test_labels_are_traced_along_a_chain():
    adjacency = csr_array(np.eye(6, k=1, dtype=np.float32) + np.eye(6, k=-1, dtype=np.float32))
    labels = np.array([0, NO_LABEL, NO_LABEL, NO_LABEL, 1, 0])
    near, far = trace_labels(adjacency, labels, adjacency.toarray()[1], 5, own=1)
    assert (near.node, near.path, far.node, far.path) == (0, [], 4, [2, 3])
    step = 0.85 / 2  # the chance that a walk goes on, and turns right
    assert far.share / near.share == pytest.approx(step**2 / (1 - step**2), rel=1e-4)


def test_a_listed_class_that_the_labels_passed_over_keeps_its_documents(clusters):
    graph, classes, centres = clusters(150, 150, 150, 150, noise=0.45)
    labels = np.where(classes < 2, first_labels(classes, 25), NO_LABEL)
    probabilities = transduce(graph, labels, centres)
    assert np.mean(probabilities.argmax(axis=1) >= 2) == pytest.approx(0.5, abs=0.05)
    by_names = transduce(graph, np.full_like(labels, NO_LABEL), centres)
    assert accuracy(probabilities, classes) > accuracy(by_names, classes) - 0.03


def test_a_listed_class_that_is_only_rare_gets_no_stand_ins(clusters):
    graph, classes, centres = clusters(300, 300, 6)
    labels = np.where(classes < 2, first_labels(classes, 25), NO_LABEL)
    with_more = with_stand_ins(graph, labels, centres, np.ones(len(graph), np.float32), NO_CUES)
    np.testing.assert_array_equal(with_more, labels)
