import numpy as np
import pytest

from textgraph_tui.ops.conversions import concatenate_ranges, to_half, to_single

HALVES = np.arange(1 << 16, dtype=np.uint16).view(np.float16)


def test_every_half_converts_as_in_numpy():
    np.testing.assert_array_equal(to_single(HALVES), HALVES.astype(np.float32))


def test_floats_round_as_in_numpy():
    finite = np.sort(HALVES[np.isfinite(HALVES)].astype(np.float32))
    ties = (finite[1:] + finite[:-1]) / 2
    extremes = np.float32([65519, 65520, 1e30, -np.inf, np.nan, 1e-40])
    values = np.concatenate(
        [finite, ties, np.nextafter(ties, 0), np.nextafter(ties, 1e9), extremes]
    )
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(to_half(values), values.astype(np.float16))


def test_ranges_must_lie_within_the_ids():
    ids = np.arange(5, dtype=np.int32)
    assert concatenate_ranges(ids, np.array([3, 5, 0]), np.array([2, 0, 1])).tolist() == [3, 4, 0]
    for start, length in [(4, 2), (-1, 1), (2, -1)]:
        with pytest.raises(ValueError, match="outside"):
            concatenate_ranges(ids, np.array([start]), np.array([length]))
