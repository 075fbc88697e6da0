import pytest

from textgraph_tui.analysis.compare import _mcnemar_p_value


@pytest.mark.parametrize(
    ("lost", "won", "expected"), [(0, 0, 1), (3, 3, 1), (0, 5, 2 / 32), (9, 1, 2 * 11 / 1024)]
)
def test_the_p_value_is_both_tails_of_a_fair_coin(lost, won, expected):
    assert _mcnemar_p_value(lost, won) == pytest.approx(expected)
