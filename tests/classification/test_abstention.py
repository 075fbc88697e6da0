import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgraph_tui.classification.abstention import CoverageCurve
from textgraph_tui.classification.metrics import proportion_interval


def curve_of(pairs):
    return CoverageCurve.of(np.array([p for p, _ in pairs]), np.array([c for _, c in pairs], bool))


@given(st.lists(st.tuples(st.sampled_from([0, 0.25, 0.5, 1]), st.booleans()), min_size=1))
def test_each_point_is_what_its_threshold_gives(pairs):
    points = curve_of(pairs).points()
    assert points[-1].coverage == 1
    for point in points:
        answered = [correct for probability, correct in pairs if probability >= point.threshold]
        assert (point.answered, point.accuracy) == (len(answered), np.mean(answered))


def test_a_precision_is_promised_by_the_lower_limit_of_its_interval():
    pairs = [(1 - at / 1000, at < 300) for at in range(400)]
    answered = curve_of(pairs).reaching(0.9).answered
    assert proportion_interval(300, answered)[0] >= 0.9 > proportion_interval(300, answered + 1)[0]


@pytest.mark.parametrize("size", [20, 200, 2000])
def test_a_promise_is_kept_whatever_the_number_of_labels(size):
    random, broken = np.random.default_rng(size), 0
    for _ in range(200):
        # Above a threshold t, these calibrated probabilities have a precision of (1 + t) / 2.
        confidence = random.uniform(0.5, 1, size)
        curve = CoverageCurve.of(confidence, random.random(size) < confidence)
        if point := curve.reaching(0.95):
            broken += (1 + point.threshold) / 2 < 0.94
    assert broken <= 6


def test_copies_and_unequal_weights_count_for_less():
    confidence, correct = np.linspace(1, 0.5, 100), np.ones(100, bool)
    assert CoverageCurve.of(confidence, correct).reaching(0.95).coverage == 1
    for weights, design_effect in (None, 4), (np.where(np.arange(100) % 4, 0.01, 1), 1):
        assert CoverageCurve.of(confidence, correct, weights, design_effect).reaching(0.95) is None


def test_a_precision_out_of_reach_is_refused_with_one_that_works():
    curve = curve_of([(1 - at / 100, at != 5) for at in range(30)])
    assert curve.reaching(0.9) is None
    assert "most that they show is 83.3%" in curve.why_not(0.9)
    assert curve.reaching(0.833).answered == 30
    assert "no score" in curve_of([]).why_not(0.9)
