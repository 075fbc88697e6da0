import numpy as np
import pytest

from textgraph_tui.ops.dense import threaded_matmul


@pytest.mark.parametrize(
    "shape", [(900, 301, 203), (203, 301, 900), (97, 900, 700), (5, 3, 2), (0, 3, 2)]
)
def test_a_product_in_parts_is_the_whole_one_on_any_number_of_threads(shape):
    draws = np.random.default_rng(0)
    left, right = draws.random(shape[:2], np.float32), draws.random(shape[1:], np.float32)
    product = threaded_matmul(left, right, 1)
    np.testing.assert_allclose(product, left.astype(float) @ right, rtol=1e-5)
    np.testing.assert_array_equal(threaded_matmul(left, right, 3), product)
