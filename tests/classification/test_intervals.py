import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import binomtest, t

from textgraph_tui.classification.metrics import (
    accuracy_interval,
    class_pools,
    f1_scores,
    proportion_interval,
    student_95,
)


@pytest.mark.parametrize(("successes", "trials"), [(0, 7), (7, 7), (1, 2), (31, 60), (970, 1000)])
def test_the_interval_is_wilsons(successes, trials):
    expected = tuple(binomtest(successes, trials).proportion_ci(method="wilson"))
    correct = np.arange(trials) < successes
    assert proportion_interval(successes, trials) == pytest.approx(expected)
    assert accuracy_interval(correct) == pytest.approx(expected)
    assert accuracy_interval(correct, np.arange(trials)) == pytest.approx(expected)


def test_no_documents_say_nothing():
    assert accuracy_interval(np.zeros(0, bool), np.zeros(0, int)) == (0, 1)


@pytest.mark.parametrize("successes", [0, 31, 60])
def test_copies_do_not_narrow_the_interval(successes):
    correct = np.arange(60) < successes
    copied = accuracy_interval(np.repeat(correct, 4), np.repeat(np.arange(60), 4))
    assert copied == pytest.approx(accuracy_interval(correct))


def test_the_interval_covers_the_accuracy_when_groups_differ():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(20), 50)
    by_groups = by_rows = 0
    for _ in range(400):
        correct = random.random(1000) < random.beta(7, 3, 20)[groups]
        low, high = accuracy_interval(correct, groups)
        by_groups += low <= 0.7 <= high
        assert high - low < 0.3
        low, high = accuracy_interval(correct)
        by_rows += low <= 0.7 <= high
    assert by_rows < 280
    assert by_groups >= 368


@pytest.mark.parametrize("degrees", [1, 49, 50, 3000])
def test_students_quantile_is_scipys(degrees):
    assert student_95(degrees) == pytest.approx(t.ppf(0.975, degrees), rel=2e-5)


def test_the_bootstrap_interval_of_micro_f1_is_about_wilsons_for_one_label_each():
    draws = np.random.default_rng(0)
    actual = draws.integers(5, size=2000)
    predicted = np.where(draws.random(2000) < 0.7, actual, draws.integers(5, size=2000))
    macro, micro = f1_scores(*(csr_array(np.eye(5, dtype=int)[x]) for x in (actual, predicted)))
    assert micro.interval == pytest.approx(accuracy_interval(actual == predicted), abs=0.004)
    assert macro.interval == pytest.approx(micro.interval, abs=0.004)  # the classes are alike


def test_weights_count_as_repeated_documents_but_do_not_narrow_the_interval():
    actual, predicted = (np.eye(2, dtype=int)[x] for x in ([0, 0, 1, 1], [0, 1, 1, 1]))
    rows = [0, 0, 0, 1, 1, 1, 2, 3]
    weighted = f1_scores(csr_array(actual), csr_array(predicted), weights=np.array([3.0, 3, 1, 1]))
    repeated = f1_scores(csr_array(actual[rows]), csr_array(predicted[rows]))
    assert [each.value for each in weighted] == pytest.approx([each.value for each in repeated])
    correct, weights = np.arange(100) % 2 == 0, np.where(np.arange(100) < 10, 1, 1e-9)
    assert accuracy_interval(correct, None, weights) == pytest.approx(proportion_interval(5, 10))


def test_macro_f1_of_a_sample_that_lacks_most_classes_is_that_of_new_text():
    random, classes = np.random.default_rng(0), 80
    pools, plain, pooled = class_pools(np.full(classes, 5), 30), [], []
    for _ in range(40):
        actual = random.integers(classes, size=30)
        predicted = np.where(random.random(30) < 0.6, actual, random.integers(classes, size=30))
        indicators = [csr_array(np.eye(classes, dtype=int)[x]) for x in (actual, predicted)]
        plain.append(f1_scores(*indicators)[0].value)
        pooled.append(f1_scores(*indicators, pools=pools)[0].value)
    assert np.mean(plain) < 0.5
    assert np.mean(pooled) == pytest.approx(0.6, abs=0.05)
