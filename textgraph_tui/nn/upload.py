"""Sending a minibatch's arrays to the device in one copy."""

from itertools import accumulate
from typing import Any, Self

import torch
from numpy.typing import NDArray
from torch import Tensor

_ALIGNMENT = 256  # bytes, as CUDA's own allocations have


class Upload:
    """Turns arrays into tensors on a device.

    Inside a `with` block the arrays are packed into one pinned buffer, which is copied as the block
    ends without waiting for the GPU. Until then their tensors are empty. Outside one, each array is
    copied at once. On the CPU a tensor shares its array's memory.
    """

    def __init__(self, device: str | torch.device) -> None:
        self.device = torch.device(device)
        self._pending: list[tuple[Tensor, Tensor]] | None = None

    def __call__(self, array: NDArray[Any]) -> Tensor:
        source = torch.from_numpy(array)
        if self._pending is None:
            return source.to(self.device)
        target = torch.empty(0, dtype=source.dtype, device=self.device)
        self._pending.append((source, target))
        return target

    def __enter__(self) -> Self:
        self._pending = None if self.device.type == "cpu" else []
        return self

    def __exit__(self, *error: object) -> None:
        pending, self._pending = self._pending, None
        if not pending:
            return
        sizes = (-(-source.nbytes // _ALIGNMENT) * _ALIGNMENT for source, _ in pending)
        *starts, total = accumulate(sizes, initial=0)
        # torch does not reuse a pinned block until the copy from it has ended.
        pinned = torch.empty(total, dtype=torch.uint8, pin_memory=True)
        for (source, _), start in zip(pending, starts, strict=True):
            _view(pinned, start, source).copy_(source)
        packed = pinned.to(self.device, non_blocking=True)
        for (source, target), start in zip(pending, starts, strict=True):
            target.set_(_view(packed, start, source))  # type: ignore[call-overload]


def _view(buffer: Tensor, start: int, like: Tensor) -> Tensor:
    return buffer[start : start + like.nbytes].view(like.dtype).view(like.shape)
