import numpy as np

from textgraph_tui.ops.dense import unit_length
from textgraph_tui.ops.kernel_ridge import KernelRidge, leave_one_out


def crossed(count, seed):
    """Two classes that no line parts: the sign of a product of two coordinates."""
    vectors = np.random.default_rng(seed).normal(size=(count, 8)).astype(np.float32)
    is_first = vectors[:, 0] * vectors[:, 1] > 0
    return vectors, np.column_stack([is_first, ~is_first])


def fitted(vectors, targets):
    return KernelRidge.fit(vectors, targets, np.ones(len(vectors), np.float32), 0, lambda _: None)


def test_it_learns_what_is_not_linear_from_a_bounded_number_of_landmarks(limit_sizes):
    limit_sizes(landmarks=100)
    ridge, (vectors, targets) = fitted(*crossed(900, 0)), crossed(500, 1)
    assert 50 < len(ridge.landmarks) <= 100
    assert (ridge(vectors).argmax(axis=1) == targets.argmax(axis=1)).mean() > 0.85


def test_no_landmark_is_a_training_vector_even_of_a_repeated_text_or_a_tiny_class():
    vectors = np.random.default_rng(0).normal(size=(63, 64)).astype(np.float32)
    vectors[:9] = vectors[0]
    ridge = fitted(vectors, np.eye(4, dtype=bool)[[0] * 30 + [1] * 30 + [2, 2, 3]])
    landmarks = unit_length(ridge.landmarks.astype(np.float32))
    assert len(landmarks) == 18
    assert (unit_length(vectors - ridge.mean) @ landmarks.T).max() < 0.8


def test_with_too_few_rows_for_a_landmark_it_gives_the_classes_shares():
    vectors = np.eye(2, dtype=np.float32)
    ridge = fitted(vectors, np.eye(2, dtype=bool))
    np.testing.assert_allclose(np.sinh(ridge(vectors)) / 10, 0.5, rtol=1e-5)


def test_leave_one_out_equals_fitting_without_each_row():
    vectors, targets = crossed(12, 0)
    gram, targets = vectors @ vectors.T, targets.astype(np.float32)
    [predictions] = leave_one_out(gram, targets, [0.5])
    for row in range(12):
        rest = np.delete(np.arange(12), row)
        duals = np.linalg.solve(gram[np.ix_(rest, rest)] + 0.5 * np.eye(11), targets[rest])
        np.testing.assert_allclose(predictions[row], gram[row, rest] @ duals, atol=1e-3)
