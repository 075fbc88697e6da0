"""With few labels, the words have a share in the pseudo-labels where the graph misleads."""

import random
from string import ascii_lowercase

import numpy as np
from scipy.sparse import csr_array

import textgraph_tui as tg
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.events import silent
from textgraph_tui.models.graph_linear.word_regression import (
    WordMixture,
    WordRegression,
    earned_share,
)
from textgraph_tui.ops.dense import unit_sum
from textgraph_tui.semisupervised.cross_validation import CrossValidation

PRODUCTS = ["kettle", "scooter", "banjo", "compass"]


def titles(count, seed):
    """One word gives the class, and the rest is one of thirty phrasings that all classes use."""
    letters, draw = random.Random(0), random.Random(seed)
    phrasings = [
        ["".join(letters.sample(ascii_lowercase, 4)) for _ in range(12)] for _ in range(30)
    ]
    for _ in range(count):
        label, words = draw.randrange(4), draw.sample(draw.choice(phrasings), 5)
        yield {"text": " ".join([*words, PRODUCTS[label]]), "label": str(label)}


def test_a_keyword_beats_the_phrasing_that_neighbours_share():
    rows = [row | {"label": None} if at >= 60 else row for at, row in enumerate(titles(600, 0))]
    run, fresh = tg.train(rows, report=silent), list(titles(400, 1))
    accuracy = tg.evaluate(run, fresh, report=silent).accuracy
    low, high = run.run.record.validation.interval
    assert accuracy > 0.7  # the graph alone is right for a third
    assert low < accuracy < high
    assert tg.load(run.path).model.head.word_share > 0.3


def random_folds(size=60, classes=3):
    random, labels = np.random.default_rng(0), np.arange(size) % classes
    probabilities = unit_sum(random.random((size, classes), np.float32))
    ones, numbers = np.ones(size, np.float32), np.arange(size) % 5
    return CrossValidation(np.arange(size), labels, probabilities, ones, numbers)


def test_a_fold_is_not_scored_by_its_own_labels():
    folds, sparse = random_folds(), csr_array(np.eye(60, dtype=np.float32))
    names = csr_array((3, 60), dtype=np.float32)
    regression = WordRegression(sparse, folds.labels, folds.seen, names, 1)
    assert (regression.scores.argmax(axis=1) == folds.labels).all()
    scores = regression.out_of_fold(folds, np.zeros(3, bool))
    np.testing.assert_allclose(scores - scores.mean(axis=1, keepdims=True), 0, atol=1e-4)
    assert earned_share(folds, scores) == 0


def test_the_mixture_keeps_each_classs_share_and_each_label():
    random = np.random.default_rng(0)
    probabilities = unit_sum(random.random((500, 3), np.float32) * np.float32([20, 1, 0]))
    labels, scores = np.full(500, NO_LABEL), random.standard_normal((500, 3), np.float32)
    labels[0], probabilities[0] = 1, [0, 1, 0]
    mixed = WordMixture.fit(0.5, probabilities, scores, labels)(probabilities, scores)
    np.testing.assert_allclose(mixed[1:].mean(axis=0), probabilities[1:].mean(axis=0), atol=0.005)
    assert mixed[0, 1] > 0.999 and np.abs(mixed - probabilities).max() > 0.3


def test_copies_may_have_any_weight():
    sparse, labels = csr_array(np.eye(2, dtype=np.float32)[[0, 0, 1, 1]]), np.array([0, 0, 1, 1])
    weights, names = np.float32([1e12, 1e12, 0, 1]), csr_array((2, 2), dtype=np.float32)
    scores = WordRegression(sparse, labels, weights, names, 1).scores
    assert scores.argmax(axis=1).tolist() == [0, 0, 1, 1]
