"""The building blocks of the torch models, against plain torch."""

import numpy as np
import pytest
import torch
from scipy.sparse import random_array

from textgraph_tui import _native
from textgraph_tui.graphs.conversions import native_rows
from textgraph_tui.graphs.products import Multiplier
from textgraph_tui.models.dropout import dropout, rectified_layer
from textgraph_tui.models.pooling import max_of_listed_messages, max_over_edges
from textgraph_tui.models.row_adam import RowAdam
from textgraph_tui.models.sparse import SparseOperator


def assert_same_with_gradients(ours, theirs, inputs):
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.sin().sum(), inputs) for each in (ours, theirs))
    )


@pytest.mark.parametrize("width", [1, 32, 70])
def test_the_sparse_product_and_its_gradient_equal_the_dense_ones(device, width):
    matrix = random_array((9, 14), density=0.2, format="csr", dtype=np.float32, rng=0)
    dense = torch.randn(14, width, device=device, requires_grad=True)
    ours = SparseOperator(matrix, device) @ dense
    theirs = torch.from_numpy(matrix.toarray()).to(device) @ dense
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.square().sum(), dense) for each in (ours, theirs))
    )


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(301, 333), 0.3)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("rate", [0, 0.3, 0.5])
def test_the_rectified_layer_is_dropout_after_relu(rate, device):
    torch.manual_seed(0)
    inputs, weights = (
        torch.randn(shape, device=device, requires_grad=True) for shape in [(31, 7), (7, 3)]
    )
    torch.manual_seed(1)
    ours = rectified_layer(inputs, rate, weights)
    torch.manual_seed(1)
    assert_same_with_gradients(ours, dropout(inputs.relu(), rate) @ weights, [inputs, weights])


def test_learnt_edge_weights_get_their_gradients(device):
    matrix = random_array((9, 9), density=0.3, format="csr", dtype=np.float32, rng=0)
    values = torch.rand(matrix.nnz, device=device, requires_grad=True)
    dense = torch.randn(9, 5, device=device, requires_grad=True)
    operator = SparseOperator(matrix, device).weighted(values)
    places = tuple(torch.tensor(each, device=device).long() for each in matrix.nonzero())
    whole = torch.zeros(9, 9, device=device).index_put(places, values)
    ours = operator @ dense + 2 * (operator.transposed @ dense)
    assert_same_with_gradients(ours, (whole + 2 * whole.T) @ dense, [values, dense])


@pytest.mark.parametrize("aggregate", [max_over_edges, max_of_listed_messages])
@pytest.mark.parametrize("width", [1, 37])
def test_max_aggregation_equals_a_loop(device, aggregate, width):
    edges = random_array((12, 8), density=0.2, format="csr", dtype=np.float32, rng=0)
    assert 0 in np.diff(edges.indptr)
    weights = torch.randn(edges.nnz, device=device, requires_grad=True)
    states = torch.randn(8, width, device=device, requires_grad=True)
    rows = [
        (weights[first:end, None] * states[edges.indices[first:end]]).amax(dim=0)
        if end > first
        else states.new_zeros(width)
        for first, end in zip(edges.indptr[:-1], edges.indptr[1:], strict=True)
    ]
    ours = aggregate(edges, weights, states)
    assert_same_with_gradients(ours, torch.stack(rows), [weights, states])


def test_row_adam_steps_as_sparse_adam_does(device):
    start = torch.randn(6, 3, device=device)
    tables = [torch.nn.Parameter(start.clone()) for _ in range(2)]
    optimizers = RowAdam(tables[:1], 0.1), torch.optim.SparseAdam(tables[1:], 0.1)
    for rows in ([0, 2], [2, 3], [0, 3, 4]):
        for table, optimizer in zip(tables, optimizers, strict=True):
            found = torch.nn.functional.embedding(torch.tensor(rows).to(device), table, sparse=True)
            found.exp().sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(*tables)
    assert not torch.equal(tables[0], start)


@pytest.mark.parametrize("instructions", ["AVX2", "AVX512"])
@pytest.mark.parametrize("width", [0, 1, 16, 17, 40, 64, 200])
@pytest.mark.parametrize("density", [0.0003, 0.2])
def test_each_vector_path_equals_the_portable_one(instructions, width, density):
    wide = getattr(_native.Instructions, instructions)
    if wide.value > _native.widest_instructions().value:
        pytest.skip(f"this processor has no {instructions}")
    draws = np.random.default_rng(0)
    matrix = random_array((70, 4000), density=density, format="csr", dtype=np.float32, rng=draws)
    given = native_rows(matrix), matrix.data, draws.standard_normal((4000, width), np.float32)
    portable = _native.multiply(*given, 1, _native.Instructions.PORTABLE)
    np.testing.assert_allclose(portable, matrix @ given[2], atol=1e-4)
    assert np.array_equal(_native.multiply(*given, 3, wide), portable)
    tiled = _native.TiledMatrix(*given[:2], 3)
    for each in (wide, _native.Instructions.PORTABLE):
        assert np.array_equal(tiled.multiply(given[2], 3, each), portable)


def test_a_product_keeps_its_bits_once_the_matrix_is_cut_into_tiles():
    draws = np.random.default_rng(0)
    matrix = random_array((50, 4000), density=0.05, format="csr", dtype=np.float32, rng=draws)
    multiplier, dense = Multiplier(matrix, 2), draws.standard_normal((4000, 200), np.float32)
    first, *later = (multiplier @ dense for _ in range(3))
    assert multiplier._tiled
    assert all(np.array_equal(first, each) for each in later)
