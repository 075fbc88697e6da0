"""Pools whose classes are unequal, rare, not clusters, or not all listed."""

import numpy as np
import pytest

from tests.semisupervised.test_transduction import accuracy, first_labels
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.graphs.knn_graph import knn_graph
from textgraph_tui.ops.dense import unit_length
from textgraph_tui.semisupervised.class_names import NameCues, class_texts
from textgraph_tui.semisupervised.document_graph import DocumentGraph
from textgraph_tui.semisupervised.shares import estimate_shares
from textgraph_tui.semisupervised.transduction import transduce


def graph_of(vectors):
    """Centred, as a pool's embeddings are."""
    vectors = unit_length(vectors - vectors.mean(axis=0))
    return DocumentGraph(vectors, knn_graph(vectors))


def noisy(classes, signal, width=64):
    """Unit noise, with each class of 0 or more moved along its own axis. Class -1 has none."""
    vectors = np.random.default_rng(0).standard_normal((len(classes), width))
    vectors[classes >= 0, classes[classes >= 0]] += signal
    return vectors


def shares_of(graph, labels, origins=None):
    names = np.zeros((labels.max() + 1, graph.vectors.shape[1]), np.float32)
    return estimate_shares(graph, labels, names, np.ones(len(labels), np.float32), None, origins)


@pytest.mark.parametrize("sizes", [(700, 100, 100, 100), (250, 250, 250, 250), (150, 850)])
def test_the_shares_are_found_from_equal_numbers_of_labels(sizes):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    estimate = shares_of(graph_of(noisy(classes, 3)), first_labels(classes, 10))
    np.testing.assert_allclose(estimate.prior, np.array(sizes) / 1000, atol=0.08)


@pytest.mark.parametrize("sizes", [(10, 10), (50, 10), (10, 10, 10)])
def test_labels_that_say_nothing_of_the_texts_keep_their_own_shares(sizes):
    labels = np.full(600, NO_LABEL)
    labels[: sum(sizes)] = np.repeat(np.arange(len(sizes)), sizes)
    estimate = shares_of(graph_of(noisy(labels, 0)), labels)
    # Two classes keep them exactly. More are shrunk towards them, which leaves a little noise.
    tolerance = 0.02 if len(sizes) == 2 else 0.08
    np.testing.assert_allclose(estimate.prior, np.array(sizes) / sum(sizes), atol=tolerance)


@pytest.mark.parametrize("count", [2, 4])
def test_examples_that_are_clearer_than_the_pool_do_not_make_their_classes_rare(count):
    classes = np.arange(1000) % count
    labels, vectors = first_labels(classes, 10), noisy(classes, 2.5)
    vectors[labels != NO_LABEL, labels[labels != NO_LABEL]] += 8
    np.testing.assert_allclose(shares_of(graph_of(vectors), labels).prior, 1 / count, atol=0.1)


def test_texts_labelled_as_a_group_do_not_make_their_class_rare():
    classes = np.arange(1000) % 4
    labels, graph = first_labels(classes, 4), graph_of(noisy(classes, 2.5))
    origins = np.full(1000, Origin.OWN)
    for centre in np.flatnonzero(np.isin(labels, [0, 1])):
        alike = np.argsort(-graph.vectors @ graph.vectors[centre])[:10]
        alike = alike[(classes[alike] == classes[centre]) & (labels[alike] == NO_LABEL)]
        labels[alike], origins[alike] = classes[centre], Origin.GROUP
    np.testing.assert_allclose(shares_of(graph, labels, origins).prior, 0.25, atol=0.1)


def test_random_labels_overrule_the_shares_that_chosen_ones_suggest():
    classes, origins = np.arange(1000) % 2, np.full(1000, Origin.CHOSEN)
    vectors, labels = noisy(classes, 2), first_labels(classes, 100)
    origins[:40] = Origin.RANDOM
    vectors[41:200:2, 1] += 6  # the second class's chosen texts are clear, and the first's are not
    vectors[40:200:2, 0] -= 2
    assert shares_of(graph_of(vectors), labels).prior[1] < 0.25
    np.testing.assert_allclose(shares_of(graph_of(vectors), labels, origins).prior, 0.5, atol=0.05)


@pytest.mark.parametrize("catch_all", [0, 1])
def test_after_a_hunt_the_rest_of_the_pool_is_the_catch_alls(catch_all):
    """The hunt's misses are all of one neighbouring topic, and fewer than its finds."""
    topics = np.repeat(np.arange(20), 50)
    vectors = noisy(topics, 6)
    vectors[topics < 2, 20] += 6
    labels = np.full(1000, NO_LABEL)
    labels[:30], labels[50:60] = 1 - catch_all, catch_all
    options = {"cues": NameCues(catch_all=catch_all), "origins": np.full(1000, Origin.CHOSEN)}
    predicted = transduce(graph_of(vectors), labels, np.zeros((2, 64), np.float32), **options)
    assert np.mean(predicted[100:].argmax(axis=1) == catch_all) > 0.95


@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_with_half_the_labels_is_given_to_few_rows(rare):
    topics = np.repeat(np.arange(8), [40] + [210] * 7)
    np.random.default_rng(0).shuffle(topics)
    classes = np.where(topics == 0, rare, 1 - rare)
    labels = first_labels(classes, 10)
    predicted = transduce(graph_of(noisy(topics, 3.5)), labels, np.zeros((2, 64), np.float32))
    predicted, is_rare = predicted[labels == NO_LABEL], classes[labels == NO_LABEL] == rare
    assert 0 < np.mean(predicted.argmax(axis=1) == rare) < 0.06
    # The student weighs the classes equally, so it needs only the ranking.
    assert is_rare[np.argsort(-predicted[:, rare])[: is_rare.sum()]].mean() > 0.5


@pytest.mark.parametrize("sizes", [(700, 100, 100, 100), (250, 250, 250, 250), (850, 150)])
def test_names_alone_are_no_worse_than_the_nearest_name(sizes):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    vectors, names = noisy(classes, 2.5), np.eye(len(sizes), 64, dtype=np.float32)
    cues = NameCues(unit_length(vectors) @ names.T)
    predicted = transduce(graph_of(vectors), np.full(1000, NO_LABEL), names, cues=cues)
    # These names are the classes' true centres, so with equal shares nothing can beat them.
    assert accuracy(predicted, classes) > accuracy(cues.similarities, classes) - 0.02


def test_names_are_kept_where_the_clusters_are_not_the_classes():
    classes, topics = np.arange(800) % 2, np.arange(800) // 400
    vectors, names = noisy(classes, 1.8), np.eye(2, 64, dtype=np.float32)
    vectors[np.arange(800), 2 + topics] += 12
    names[[0, 1], [2, 3]] = 0.02  # each leans a little to one topic
    cues = NameCues(unit_length(vectors) @ names.T)
    predicted = transduce(graph_of(vectors), np.full(800, NO_LABEL), names, cues=cues)
    assert accuracy(predicted, classes) > accuracy(cues.similarities, classes) - 0.015 > 0.85


@pytest.mark.parametrize(
    ("labels_per_class", "outsiders_labelled"), [(5, True), (5, False), (0, False)]
)
def test_scattered_outsiders_go_to_the_catch_all(labels_per_class, outsiders_labelled):
    topics = np.repeat([*range(20), -1], [40] * 20 + [200])
    classes = topics % 21
    labels = first_labels(classes, labels_per_class)
    if not outsiders_labelled:
        labels[classes == 20] = NO_LABEL
    names = np.eye(21, 64, dtype=np.float32) * (np.arange(21) < 20)[:, None]
    cues = NameCues(catch_all=20)
    predicted = transduce(graph_of(noisy(topics, 6)), labels, names, cues=cues).argmax(axis=1)
    found, actual = predicted == 20, classes == 20
    assert 2 * np.sum(found & actual) / (found.sum() + actual.sum()) > 0.7
    assert np.mean(predicted[~actual] == classes[~actual]) > 0.9


def test_the_words_of_none_of_these_mean_nothing():
    names = ["None_of_these", "Other", "out-of-scope", "none", "other fees"]
    assert class_texts(names, {"Other": "the rest"}) == ["", "", "", "none", "other fees"]
