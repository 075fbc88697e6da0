import numpy as np
import pytest

from textgraph_tui.corpus.dates_and_numbers import parse_numbers


@pytest.mark.parametrize(
    "cell",
    ["1234.5", "$1,234.50", "1.234,5 €", "1\u00a0234,5", "１２３４.５", "1.2345e3", "1234.5%"],
)
def test_the_usual_formats(cell):
    np.testing.assert_equal(
        parse_numbers([cell, "-7", "", "#DIV/0!"]), [1234.5, -7, np.nan, np.nan]
    )


@pytest.mark.parametrize("cell", ["c12", "1.2.10", "2024-01-31", "inf", "$", "1_000"])
def test_other_cells_are_no_numbers(cell):
    assert parse_numbers(["1", cell]) is None
