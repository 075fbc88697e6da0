"""The one sparse operator: a matrix with a fixed pattern that multiplies dense tensors."""

import copy
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from textgraph_tui.nn.upload import Upload
from textgraph_tui.ops.matrices import with_values
from textgraph_tui.ops.spmm import SpMM


class _Pattern:
    def __init__(self, matrix: csr_array, upload: Upload) -> None:
        self.matrix, self.upload = matrix, upload
        self.offsets = upload(matrix.indptr)
        self.columns = upload(matrix.indices.astype(matrix.indptr.dtype, copy=False))

    @cached_property
    def transposed(self) -> tuple["_Pattern", Tensor]:
        """The transposed pattern, and the permutation that puts the values in its order."""
        numbers = np.arange(self.matrix.nnz, dtype=self.matrix.indptr.dtype)
        flipped = with_values(self.matrix, numbers).T.tocsr()
        return _Pattern(flipped, self.upload), self.upload(flipped.data)

    @cached_property
    def spmm(self) -> SpMM:
        return SpMM(self.matrix, torch.get_num_threads())

    def tensor(self, values: Tensor) -> Tensor:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "in beta"
            return torch.sparse_csr_tensor(self.offsets, self.columns, values, self.matrix.shape)


class SparseOperator:
    """`operator @ dense` is differentiable, and is in float32 even under autocast.

    The product is our own kernel's on the CPU, and torch's (cuSPARSE) on CUDA.
    """

    def __init__(
        self, matrix: csr_array, device: str | torch.device | Upload, *, symmetric: bool = False
    ) -> None:
        upload = device if isinstance(device, Upload) else Upload(device)
        matrix = with_values(matrix, matrix.data.astype(np.float32, copy=False))
        self.pattern = _Pattern(matrix, upload)
        self.values = upload(matrix.data)
        self._symmetric, self._has_own_values = symmetric, True

    def with_transpose(self) -> Self:
        """Add what the backward pass needs to the minibatch's upload."""
        if self.values.is_cuda and torch.is_grad_enabled():
            _ = self.pattern.transposed
        return self

    def weighted(self, values: Tensor) -> Self:
        """The same pattern with other values, which get gradients if they require them."""
        other = copy.copy(self)
        vars(other).pop("transposed", None)
        other.values, other._symmetric, other._has_own_values = values, False, False
        return other

    def __matmul__(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense.float(), self.values.float(), self)  # type: ignore[no-untyped-call]
        return product

    def terms(self, dense: Tensor) -> Tensor:
        """The terms that `self @ dense` sums: one row for each stored entry."""
        return self.values[:, None] * dense.index_select(0, self.pattern.columns)

    @cached_property
    def transposed(self) -> Self:
        if self._symmetric:
            return self
        if self._has_own_values and not self.values.is_cuda:
            return type(self)(self.pattern.matrix.T.tocsr(), "cpu")
        pattern, permutation = self.pattern.transposed
        with torch.set_grad_enabled(self.values.requires_grad):
            other = self.weighted(self.values.index_select(0, permutation))
        other.pattern = pattern
        return other

    def multiply(self, dense: Tensor) -> Tensor:
        values, dense = self.values.detach().float(), dense.detach()
        if dense.is_cuda:
            with torch.autocast("cuda", enabled=False):
                return self.pattern.tensor(values) @ dense
        if self._has_own_values:
            return torch.from_numpy(self.pattern.spmm @ dense.numpy())
        return torch.from_numpy(self.pattern.spmm.with_values(values.numpy(), dense.numpy()))


class LinearOperator(NamedTuple):
    """A matrix that is known only by its product, as SciPy's class of this name is."""

    product: Callable[[Tensor], Tensor]

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.product(dense)


class _Product(torch.autograd.Function):
    """The sparse product. torch's own backward pass would transpose the matrix at every step."""

    @staticmethod
    def forward(ctx: Any, dense: Tensor, values: Tensor, operator: SparseOperator) -> Tensor:
        ctx.operator = operator
        ctx.save_for_backward(dense if values.requires_grad else None)
        return operator.multiply(dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        operator, (dense,) = ctx.operator, ctx.saved_tensors
        of_dense = operator.transposed.multiply(gradient) if ctx.needs_input_grad[0] else None
        if not ctx.needs_input_grad[1]:
            return of_dense, None, None
        entries = operator.pattern.tensor(torch.zeros_like(operator.values, dtype=torch.float32))
        sampled = torch.sparse.sampled_addmm(entries, gradient.contiguous(), dense.T)
        return of_dense, sampled.values(), None
