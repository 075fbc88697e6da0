import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from textgraph_tui.errors import InputError
from textgraph_tui.labels.abstention import CoverageCurve


def curve_of(pairs):
    return CoverageCurve.of(np.array([p for p, _ in pairs]), np.array([c for _, c in pairs], bool))


@given(st.lists(st.tuples(st.sampled_from([0, 0.25, 0.5, 1]), st.booleans()), min_size=1))
def test_each_point_is_what_its_threshold_gives(pairs):
    points = curve_of(pairs).points()
    assert points[-1].coverage == 1
    for point in points:
        answered = [correct for probability, correct in pairs if probability >= point.threshold]
        assert (point.answered, point.accuracy) == (len(answered), np.mean(answered))


def test_one_more_mistake_is_allowed_for_where_there_are_enough_documents():
    pairs = [(1 - at / 100, at < 18) for at in range(30)]
    assert curve_of(pairs).for_precision(0.9).answered == 19
    assert curve_of(pairs).for_precision(0.99).answered == 18


def test_a_precision_out_of_reach_is_refused():
    with pytest.raises(InputError, match=r"best is 50\.0%"):
        curve_of([(0.9, False), (0.8, True)]).for_precision(0.9)
    with pytest.raises(InputError, match="without any"):
        curve_of([]).for_precision(0.9)
