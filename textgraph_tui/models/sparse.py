"""The one sparse operator: a matrix with a fixed pattern that multiplies dense tensors."""

import copy
import warnings
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from textgraph_tui.graphs.matrices import with_values
from textgraph_tui.graphs.products import Multiplier


class _Pattern:
    def __init__(self, matrix: csr_array, device: str | torch.device) -> None:
        self.matrix, self.device = matrix, device
        self.offsets = torch.from_numpy(matrix.indptr).to(device)
        self.columns = torch.from_numpy(matrix.indices).to(self.offsets)

    @cached_property
    def transposed(self) -> tuple["_Pattern", Tensor]:
        """With the entry of this pattern that each of its own is."""
        numbers = np.arange(self.matrix.nnz, dtype=self.matrix.indptr.dtype)
        flipped = with_values(self.matrix, numbers).T.tocsr()
        return _Pattern(flipped, self.device), torch.from_numpy(flipped.data).to(self.device)

    @cached_property
    def multiplier(self) -> Multiplier:
        return Multiplier(self.matrix, torch.get_num_threads())

    def tensor(self, values: Tensor) -> Tensor:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "in beta"
            return torch.sparse_csr_tensor(self.offsets, self.columns, values, self.matrix.shape)


class SparseOperator:
    def __init__(
        self, matrix: csr_array, device: str | torch.device, *, symmetric: bool = False
    ) -> None:
        matrix = with_values(matrix, matrix.data.astype(np.float32, copy=False))
        self.pattern = _Pattern(matrix, device)
        self.values = torch.from_numpy(matrix.data).to(device)
        self._symmetric, self._has_own_values = symmetric, True

    def weighted(self, values: Tensor) -> Self:
        """The same pattern with other values, which get gradients if they want them."""
        other = copy.copy(self)
        vars(other).pop("transposed", None)
        other.values, other._symmetric, other._has_own_values = values, False, False
        return other

    def __matmul__(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense.float(), self.values, self)  # type: ignore[no-untyped-call]
        return product

    @cached_property
    def transposed(self) -> Self:
        if self._symmetric:
            return self
        if self._has_own_values:
            return type(self)(self.pattern.matrix.T.tocsr(), self.pattern.device)
        pattern, entries = self.pattern.transposed
        with torch.set_grad_enabled(self.values.requires_grad):
            other = self.weighted(self.values.index_select(0, entries))
        other.pattern = pattern
        return other

    def multiply(self, dense: Tensor) -> Tensor:
        values, dense = self.values.detach(), dense.detach()
        if dense.is_cuda:
            return self.pattern.tensor(values) @ dense
        if self._has_own_values:
            return torch.from_numpy(self.pattern.multiplier @ dense.numpy())
        return torch.from_numpy(
            self.pattern.multiplier.with_values(values.float().numpy(), dense.numpy())
        )


class _Product(torch.autograd.Function):
    """torch's own backward pass would transpose the matrix again at every step."""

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
        entries = operator.pattern.tensor(torch.zeros_like(operator.values))
        sampled = torch.sparse.sampled_addmm(entries, gradient.contiguous(), dense.T)
        return of_dense, sampled.values(), None
