"""The one sparse operator: a fixed matrix that multiplies dense tensors, with gradients."""

import warnings
from functools import cached_property
from typing import Any

import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import embedding_bag

# The dense side is read in a random order, so it goes in blocks narrow enough to stay in cache.
_CACHED_COLUMNS = 32


class SparseOperator:
    def __init__(self, matrix: csr_array, device: str, *, symmetric: bool = False) -> None:
        self._matrix = matrix
        self._device = device
        self._symmetric = symmetric
        self._offsets, self._columns, self._weights = (
            torch.from_numpy(array).to(device)
            for array in (matrix.indptr, matrix.indices, matrix.data)
        )

    def __matmul__(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense, self)  # type: ignore[no-untyped-call]
        return product

    @cached_property
    def transposed(self) -> "SparseOperator":
        return self if self._symmetric else SparseOperator(self._matrix.T.tocsr(), self._device)

    def multiply(self, dense: Tensor) -> Tensor:
        return self._by_library(dense) if dense.is_cuda else self._by_lookup(dense)

    def _by_lookup(self, dense: Tensor) -> Tensor:
        # A weighted sum of looked-up rows is the same product, and on the CPU its kernel is
        # between two and three times as fast as the sparse one.
        products = [
            embedding_bag(
                self._columns,
                block.contiguous(),
                self._offsets,
                mode="sum",
                per_sample_weights=self._weights,
                include_last_offset=True,
            )
            for block in dense.detach().split(_CACHED_COLUMNS, dim=1)
        ]
        return torch.cat(products, dim=1)

    def _by_library(self, dense: Tensor) -> Tensor:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "in beta"
            matrix = torch.sparse_csr_tensor(
                self._offsets, self._columns, self._weights, self._matrix.shape
            )
        return matrix @ dense


class _Product(torch.autograd.Function):
    """torch's own backward pass would transpose the matrix again at every step."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, operator: SparseOperator) -> Tensor:
        ctx.operator = operator
        return operator.multiply(dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.operator.transposed.multiply(gradient), None
