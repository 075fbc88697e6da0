import numpy as np
import pytest
from scipy.sparse import csr_array

from textgraph_tui.graphs import knn_graph
from textgraph_tui.ops import knn
from textgraph_tui.ops.dense import unit_length
from textgraph_tui.ops.svd import right_singular_vectors


def random_vectors(size, width=16):
    return unit_length(np.random.default_rng(0).standard_normal((size, width), np.float32))


@pytest.mark.parametrize("size", [1, 2, 50])
def test_exact_search_agrees_with_sorting(size):
    vectors = random_vectors(size)
    found = knn.nearest_neighbors(vectors, 5)
    expected = np.sort(np.argsort(-vectors @ vectors.T)[:, 1:6])
    assert found.indices.tolist() == expected.ravel().tolist()


def test_a_large_corpus_gets_nearly_the_same_neighbours(monkeypatch, limit_sizes):
    vectors = random_vectors(1001)
    exact = knn.nearest_neighbors(vectors, 10)
    limit_sizes(exact_neighbors=1000)
    monkeypatch.setattr(knn, "_ROWS_AT_ONCE", 500)  # which leaves a last block of one row
    monkeypatch.setattr(knn, "exact_neighbors", None)
    found = knn.nearest_neighbors(vectors, 10)
    shared = exact.astype(bool).multiply(found.astype(bool))
    assert shared.nnz > 0.95 * exact.nnz
    np.testing.assert_allclose(found.multiply(shared).data, exact.multiply(shared).data, atol=1e-6)


def test_approximate_search_copes_with_copies_and_empty_rows():
    vectors = random_vectors(200)
    vectors[:40], vectors[40:50] = vectors[0], 0
    found = knn.approximate_neighbors(vectors, 10)
    assert np.diff(found.indptr).max() == 10
    assert not found.diagonal().any()
    assert np.isfinite(found.data).all()


def test_the_graph_is_symmetric_and_built_once(monkeypatch):
    monkeypatch.setattr(knn_graph, "_MIN_DOCUMENTS_TO_CACHE", 0)
    vectors = random_vectors(30)
    vectors[7] = 0
    built = knn_graph.knn_graph(vectors).toarray()
    np.testing.assert_array_equal(built, built.T)
    assert not built[7].any()
    assert not np.array_equal(knn_graph.knn_graph(vectors[::-1]).toarray(), built)
    monkeypatch.setattr(knn_graph, "nearest_neighbors", None)
    np.testing.assert_array_equal(knn_graph.knn_graph(vectors).toarray(), built)


def test_right_singular_vectors_agree_with_numpy():
    matrix = random_vectors(40, 12) * np.linspace(3, 1, 12, dtype=np.float32)
    ours = right_singular_vectors(csr_array(matrix), 4, threads=1, seed=0)
    np.testing.assert_allclose(np.abs(np.linalg.svd(matrix).Vh[:4] @ ours), np.eye(4), atol=1e-3)


@pytest.mark.parametrize("size", [2, 17, 64, 131])
def test_tiles_find_what_the_whole_matrix_has_on_any_number_of_threads(size, monkeypatch):
    monkeypatch.setattr("textgraph_tui.ops.knn._TILE", 16)
    vectors = np.random.default_rng(0).standard_normal((size, 6)).astype(np.float32)
    vectors[size // 2 :: 2], vectors[3::20] = vectors[0], 0  # copies, and texts with no feature
    whole = vectors @ vectors.T
    np.fill_diagonal(whole, -np.inf)
    found, count = knn.nearest_neighbors(vectors, 5), min(5, size - 1)
    columns = found.indices.reshape(size, count)
    assert (np.diff(columns) > 0).all()
    scores = np.take_along_axis(whole, columns, axis=1)
    np.testing.assert_allclose(found.data, scores.ravel(), atol=1e-5)
    np.testing.assert_allclose(np.sort(scores), np.sort(whole)[:, -count:], atol=1e-5)
    np.testing.assert_array_equal(
        knn.nearest_neighbors(vectors, 5, threads=3).indices, found.indices
    )
