import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from textgraph_tui.runs.model_file import decode_array, encode_array

KINDS = st.sampled_from(["?", "i1", "u1", "u2", "i4", "i8", "f2", "f4", "f8"])


@given(
    arrays.arrays(KINDS, st.sampled_from([(), (0, 3), (300,), (20, 15)])),
    st.booleans(),
    st.booleans(),
)
def test_an_array_comes_back_exactly(array, is_sorted, deflate):
    array = np.sort(array, axis=None) if is_sorted else array
    stored, encoding = encode_array(array, deflate=deflate)
    decoded = decode_array(stored, json.loads(json.dumps(encoding)))
    assert stored.nbytes <= array.nbytes
    np.testing.assert_array_equal(decoded, array, strict=True)
