"""A simulated CUDA device, for machines that have none.

Tensors stay in host memory and hold real numbers, but each storage has a `Location`, so that views
follow their base. A kernel that mixes host and device tensors raises, as it would on a GPU, and
`transfers` counts what crosses between the two. A storage that torch makes inside its C++ has no
location, and suits both sides.

`install` cannot be undone, and child processes do not inherit it. It shows nothing about cuSPARSE,
cuDNN, speed or memory.
"""

import contextlib
import enum
import weakref
from collections import Counter

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

NAME = "Simulated CUDA device"
Location = enum.Enum("Location", "HOST PINNED DEVICE")
# Of "uploads", the "pageable uploads" among them, and "read-backs", which wait for the device.
transfers = Counter()

_aten, _Native = torch.ops.aten, torch._C.TensorBase
_CUDA, _CPU = torch.device("cuda", 0), torch.device("cpu")
_INDEXING = {_aten.index, _aten.index_put, _aten.index_put_, _aten._index_put_impl_}
_READS_VALUES = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
_FACTORIES = "empty zeros ones full arange eye rand randn randint randperm tensor"
_locations = weakref.WeakKeyDictionary()
_generator = torch.Generator()


def location(tensor):
    return _locations.get(_storage(tensor))


def _locate(tensor, where):
    _locations[_storage(tensor)] = where
    return tensor


def _storage(tensor):
    with torch._C._DisableTorchDispatch(), torch._C.DisableTorchFunction():
        if tensor.layout is not torch.strided:
            tensor = tensor._values() if tensor.is_sparse else tensor.detach().values()
        return tensor.untyped_storage()


def _on_device(tensor):
    return location(tensor) is Location.DEVICE


def _on_host(tensor):
    """CUDA kernels take a host scalar as an argument."""
    return location(tensor) in (Location.HOST, Location.PINNED) and tensor.dim() > 0


def _count_copy(source, to_device):
    if to_device and not _on_device(source):
        transfers["uploads"] += 1
        transfers["pageable uploads"] += location(source) is not Location.PINNED
    elif _on_device(source) and not to_device:
        transfers["read-backs"] += 1


def _tensors(nested):
    return [each for each in tree_leaves(nested) if isinstance(each, Tensor)]


class _Kernels(TorchDispatchMode):
    """Sees every kernel, those of the backward pass too."""

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        kwargs, kernel = kwargs or {}, op.overloadpacket
        inputs = _tensors((args, kwargs))
        if kernel is _aten.copy_:
            _count_copy(args[1], to_device=_on_device(args[0]))
            return op(*args, **kwargs)
        if any(map(_on_device, inputs)):
            where, result = Location.DEVICE, _launch(op, inputs, args, kwargs)
        else:
            is_host = kernel is _aten.lift_fresh or any(map(_on_host, inputs))
            where, result = Location.HOST if is_host else None, op(*args, **kwargs)
        for each in _tensors(result):
            if where and not location(each):
                _locate(each, where)
        return result


def _launch(op, inputs, args, kwargs):
    waits = bool(_READS_VALUES.intersection(op.tags)) and not kwargs.get("output_size")
    if op.overloadpacket in _INDEXING and not _on_host(args[0]):
        # Indices are uploaded if need be, and a mask's size is known only on the device.
        indices = _tensors(args[1])
        for each in filter(_on_host, indices):
            _count_copy(each, to_device=True)
        waits = any(each.dtype is torch.bool and _on_device(each) for each in indices)
        inputs = [each for each in inputs if not any(each is index for index in indices)]
    if any(map(_on_host, inputs)):
        raise RuntimeError(f"Expected all tensors to be on the same device, in {op}")
    if kwargs.get("generator") is not None:
        raise RuntimeError(f"Expected a 'cuda' device type for generator, in {op}")
    transfers["read-backs"] += waits
    if op is _aten.mm.default and args[0].is_sparse_csr and args[0].dtype is torch.bfloat16:
        return op(args[0].float(), args[1].float()).bfloat16()  # cuSPARSE has it, and MKL not
    is_random = torch.Tag.nondeterministic_seeded in op.tags
    with _device_generator() if is_random else contextlib.nullcontext():
        return op(*args, **kwargs)


@contextlib.contextmanager
def _device_generator():
    with _disable_current_modes():
        of_host = torch.get_rng_state()
        torch.set_rng_state(_generator.get_state())
        try:
            yield
        finally:
            _generator.set_state(torch.get_rng_state())
            torch.set_rng_state(of_host)


class _Factories(TorchFunctionMode):
    """Gives a new tensor the location that its `device` and `pin_memory` ask for."""

    factories = {getattr(torch, name) for name in _FACTORIES.split()}

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, where = dict(kwargs or {}), None
        if function in self.factories:
            where = Location.PINNED if kwargs.pop("pin_memory", False) else Location.HOST
        if kwargs.get("device") is not None and torch.device(kwargs["device"]).type == "cuda":
            kwargs["device"], where = _CPU, Location.DEVICE
        made = function(*args, **kwargs)
        if where is Location.DEVICE and function in (torch.tensor, torch.as_tensor):
            _count_copy(made, to_device=True)
        return _locate(made, where) if where and isinstance(made, Tensor) else made


class _Copy(torch.autograd.Function):
    @staticmethod
    def forward(ctx, tensor, to_device):
        _count_copy(tensor, to_device)
        ctx.to_device = to_device
        with torch._C._DisableTorchDispatch():
            return _locate(tensor.clone(), Location.DEVICE if to_device else Location.HOST)

    @staticmethod
    def backward(ctx, gradient):
        return _Copy.apply(gradient, not ctx.to_device), None


class _TensorMethods:
    """Set on `Tensor` itself, since torch suspends function modes during `backward`."""

    is_cuda = property(_on_device)
    device = property(lambda self: _CUDA if _on_device(self) else _Native.device.__get__(self))

    def to(self, *args, copy=False, **kwargs):
        kwargs = {name: value for name, value in kwargs.items() if value is not None}
        with torch._C.DisableTorchFunction():
            device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        if args and isinstance(args[0], Tensor):
            device = args[0].device
        if device and device.type == "meta":
            return _Native.to(self, *args, **kwargs)
        if device and (device.type == "cuda") != _on_device(self):
            self, copy = _Copy.apply(self, device.type == "cuda"), False
        return _Native.to(self, dtype or self.dtype, copy=copy)

    def cpu(self):
        return self.to(_CPU)

    def cuda(self, device=None):
        return self.to(_CUDA)

    def numpy(self, *, force=False):
        if _on_device(self) and not force:
            raise TypeError("can't convert cuda:0 device type tensor to numpy. Use Tensor.cpu().")
        return _Native.numpy(self.cpu(), force=force)

    def tolist(self):
        return _Native.tolist(self.cpu())

    def __deepcopy__(self, memo, native=Tensor.__deepcopy__):
        if not _on_device(self):
            return native(self, memo)
        return memo.setdefault(id(self), self.detach().clone().requires_grad_(self.requires_grad))


class _CudaFunctions:
    """Set on `torch.cuda`."""

    device = type("device", (contextlib.nullcontext,), {})

    def is_available():
        return True

    def device_count():
        return 1

    def current_device():
        return 0

    def get_device_name(device=None):
        return NAME

    def get_device_capability(device=None):
        return 9, 0

    def is_bf16_supported(including_emulation=True):
        return True

    def is_current_stream_capturing():
        return False

    def synchronize(device=None):
        pass

    def manual_seed_all(seed):
        _generator.manual_seed(seed)

    def get_rng_state(device=None):
        return _generator.get_state()

    def set_rng_state(state, device=None):
        _generator.set_state(state)


def _group_by_device(
    tensor_lists, with_indices, native=torch._C._group_tensors_by_device_and_dtype
):
    """The optimisers and gradient clipping move scalars to each group's device."""
    groups = native(tensor_lists, with_indices)
    return {(group[0][0][0].device, dtype): group for (_, dtype), group in groups.items()}


def install():
    for target, source in (Tensor, _TensorMethods), (torch.cuda, _CudaFunctions):
        for name, member in vars(source).items():
            if not name.startswith("__") or name == "__deepcopy__":
                setattr(target, name, member)
    from_numpy, start_autocast = torch.from_numpy, torch.autocast.__init__
    torch.from_numpy = lambda array: _locate(from_numpy(array), Location.HOST)
    # The kernels are the CPU's, so only its autocast reaches them.
    torch.autocast.__init__ = lambda self, device_type, *args, **kwargs: start_autocast(
        self, "cpu", *args, **kwargs
    )
    torch._C._group_tensors_by_device_and_dtype = _group_by_device
    torch.backends.cudnn.enabled = False
    _Factories().__enter__()
    _Kernels().__enter__()
