import numpy as np
import pytest
from scipy.sparse import csr_array

from textgraph_tui.ops.prototypes import Prototypes


def test_each_class_has_its_own_clusters_and_a_lone_row_is_none():
    features = [0, 1, 2] + [0, 1] * 15 + [3] * 5
    classes = np.array([0] * 33 + [1] * 5)
    vectors = csr_array(np.eye(4, dtype=np.float32)[features])
    prototypes = Prototypes.restore(Prototypes.fit(vectors, classes).state_dict())
    queries = csr_array(np.eye(4, dtype=np.float32))
    in_first, in_second = (prototypes.similarity(queries, np.full(4, each)) for each in (0, 1))
    assert in_first == pytest.approx([1, 1, 0, 0], abs=0.1)
    assert in_second == pytest.approx([0, 0, 0, 1])
