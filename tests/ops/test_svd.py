import numpy as np
import pytest
from scipy.sparse import csr_array

from textgraph_tui.ops.svd import truncated_svd


@pytest.mark.parametrize("rank", [0, 3, 25])
def test_a_matrix_of_low_rank_is_recovered(rank):
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(200, rank)))[0]
    spectrum = np.geomspace(100, 1, rank)
    matrix = ((basis * spectrum) @ basis.T).astype(np.float32)
    vectors, values = truncated_svd(csr_array(matrix), 30, 1, seed=0)
    np.testing.assert_allclose(values, spectrum, rtol=1e-3)
    np.testing.assert_allclose((vectors * values) @ vectors.T, matrix, atol=1e-3)
