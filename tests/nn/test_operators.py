"""The building blocks of the torch models, against plain torch."""

import numpy as np
import pytest
import torch
from scipy.sparse import random_array

from textgraph_tui import _native
from textgraph_tui.nn.dropout import dropout, relu_dropout_linear
from textgraph_tui.nn.embedding import LazyAdam, LazyEmbedding, Lookup
from textgraph_tui.nn.pooling import max_aggregate, scatter_max
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.upload import Upload
from textgraph_tui.ops.conversions import native_rows
from textgraph_tui.ops.spmm import SpMM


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


@pytest.mark.parametrize("width", [1, 3, 200])
@pytest.mark.parametrize("skipped", [1, 2, 3])
def test_the_sparse_product_takes_unaligned_views_and_unsorted_columns(device, width, skipped):
    matrix = random_array((300, 400), density=0.2, format="csr", dtype=np.float32, rng=0)
    matrix.indices = 399 - matrix.indices
    buffer = torch.randn(skipped + 400 * width, device=device, requires_grad=True)
    dense = buffer[skipped:].view(400, width)
    ours = SparseOperator(matrix, device) @ dense
    theirs = torch.from_numpy(matrix.toarray()).to(device) @ dense
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
    gradients = (torch.autograd.grad(each.sum(), buffer) for each in (ours, theirs))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=0)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = dropout(torch.ones(301, 333), 0.3)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.3, abs=0.01)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("rate", [0, 0.3, 0.5])
def test_the_relu_dropout_linear_is_dropout_after_relu(rate, device):
    torch.manual_seed(0)
    inputs, weights = (
        torch.randn(shape, device=device, requires_grad=True) for shape in [(31, 7), (7, 3)]
    )
    torch.manual_seed(1)
    ours = relu_dropout_linear(inputs, rate, weights)
    torch.manual_seed(1)
    assert_same_with_gradients(ours, dropout(inputs.relu(), rate) @ weights, [inputs, weights])


def test_learnt_edge_weights_get_their_gradients(device):
    matrix = random_array((9, 9), density=0.3, format="csr", dtype=np.float32, rng=0)
    values = torch.rand(matrix.nnz, device=device, requires_grad=True)
    dense = torch.randn(9, 5, device=device, requires_grad=True)
    operator = SparseOperator(matrix, device).weighted(values)
    indices = tuple(torch.tensor(each, device=device).long() for each in matrix.nonzero())
    whole = torch.zeros(9, 9, device=device).index_put(indices, values)
    ours = operator @ dense + 2 * (operator.transposed @ dense)
    assert_same_with_gradients(ours, (whole + 2 * whole.T) @ dense, [values, dense])


@pytest.mark.parametrize("aggregate", [max_aggregate, scatter_max])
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
    ours = aggregate(SparseOperator(edges, device).weighted(weights), states)
    assert_same_with_gradients(ours, torch.stack(rows), [weights, states])


def test_lazy_adam_steps_as_sparse_adam_does(device):
    start = torch.randn(6, 3)
    ours = LazyEmbedding(start.clone(), rate_factor=4).to(device)
    theirs = torch.nn.Embedding.from_pretrained(start.clone(), freeze=False, sparse=True)
    optimizers = LazyAdam([ours], 0.025), torch.optim.SparseAdam(theirs.parameters(), 0.1)
    for rows in map(np.array, ([2, 0, 2], [2, 3], [0, 3, 4])):
        results = ours(Lookup.of(rows, Upload(device))), theirs(torch.from_numpy(rows))
        for found, optimizer in zip(results, optimizers, strict=True):
            found.exp().sum().backward()
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(ours.weight.cpu(), theirs.weight)
    assert not torch.equal(theirs.weight, start)


def test_autocast_does_not_reach_the_sparse_product(device):
    matrix = random_array((9, 14), density=0.5, format="csr", dtype=np.float32, rng=0)
    operator, dense = SparseOperator(matrix, device), torch.randn(14, 5, device=device)
    with torch.autocast(device, torch.bfloat16):
        product = operator @ dense
    torch.testing.assert_close(product, operator @ dense)


def test_packed_arrays_arrive_whole(device):
    arrays = [
        np.arange(6, dtype=np.int32).reshape(2, 3).T,
        np.array([True, False, True]),
        np.empty((0, 4), np.float32),
        np.linspace(0, 1, 100),
        np.array([2**40]),
    ]
    with Upload(device) as upload:
        tensors = list(map(upload, arrays))
    for array, tensor in zip(arrays, tensors, strict=True):
        assert tensor.device.type == device
        np.testing.assert_array_equal(tensor.cpu().numpy(), array, strict=True)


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
    portable = _native.spmm(*given, 1, _native.Instructions.PORTABLE)
    np.testing.assert_allclose(portable, matrix @ given[2], atol=1e-4)
    assert np.array_equal(_native.spmm(*given, 3, wide), portable)
    tiled = _native.TiledMatrix(*given[:2], 3)
    for each in (wide, _native.Instructions.PORTABLE):
        assert np.array_equal(tiled.spmm(given[2], 3, each), portable)


def test_a_product_keeps_its_bits_once_the_matrix_is_cut_into_tiles():
    draws = np.random.default_rng(0)
    matrix = random_array((50, 4000), density=0.05, format="csr", dtype=np.float32, rng=draws)
    spmm, dense = SpMM(matrix, 2), draws.standard_normal((4000, 200), np.float32)
    first, *later = (spmm @ dense for _ in range(3))
    assert spmm._tiled
    assert all(np.array_equal(first, each) for each in later)
