import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy.sparse import csr_array, random_array

from textgraph_tui.ops.quantization import QuantizedTable


@given(
    arrays.arrays(
        np.float32,
        arrays.array_shapes(min_dims=2, max_dims=2),
        elements=st.floats(-1024, 1024, width=32),
    ),
    st.floats(1e-6, 100),
    st.sampled_from([np.array, csr_array]),
)
def test_the_error_is_under_one_step(weights, step, form):
    table = QuantizedTable.of(form(weights), np.full(len(weights), step, np.float32))
    expanded = QuantizedTable.restore(table.state_dict())[np.arange(len(weights))]
    steps = np.maximum(step, 2 * np.abs(weights).max(axis=1, keepdims=True) / 126)
    assert (np.abs(expanded - weights) <= steps).all()


def test_a_product_is_that_of_the_expanded_rows_and_small_weights_are_pruned():
    weights = np.random.default_rng(0).normal(size=(50, 300)).astype(np.float32)
    table = QuantizedTable.of(weights, np.full(50, 2, np.float32))
    assert 0 < len(table.values) < weights.size / 4
    matrix = random_array((20, 50), density=0.05, format="csr", dtype=np.float32, rng=0)
    np.testing.assert_allclose(table.multiplied_by(matrix), matrix @ table[np.arange(50)], 1e-5)
