"""Choosing a model's device, explaining a GPU's failures, and keeping torch's random state."""

import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.errors import InputError, TextgraphError
from textgraph_tui.events import Listener, Notice
from textgraph_tui.nn.encoder.embeddings import has_torch_encoder
from textgraph_tui.utils.arrays import Arrays
from textgraph_tui.utils.display import counted, one_line, quoted

# A GPU with less free than this can train none of the models.
_LEAST_FREE_BYTES = 1 << 28
# What a CUDA library's message may contain, then the cause and the remedy.
_FAILURES = (
    (
        "busy or unavailable",
        "is busy, or reserved for another process",
        "wait for that process (nvidia-smi lists it)",
    ),
    (
        "out of memory|ALLOC_FAILED",
        "is out of memory",
        "end the other processes on it (nvidia-smi lists them)",
    ),
    (
        "no kernel image|ARCH_MISMATCH|unsupported toolchain",
        "is not supported by this build of torch",
        "install a build that supports it",
    ),
)


def count_gpus() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def is_usable(gpu: str) -> bool:
    return _index(gpu) < count_gpus() and not _probe(gpu)


def _uses_torch(request: TrainRequest, weights: Arrays | None) -> bool:
    """Whether training needs torch, or else the model with these stored weights does."""
    if weights is None:
        return request.uses_torch
    return request.spec.uses_torch or has_torch_encoder(weights)


def choose_device(request: TrainRequest, report: Listener, weights: Arrays | None = None) -> str:
    """The device that was named, or for `auto` the first GPU that works and else the CPU."""
    name, uses_torch = request.compute.device, _uses_torch(request, weights)
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]*))?", name):
        raise InputError(f"--device cannot be {quoted(name)}. Give auto, cpu, cuda or cuda:N.")
    if name == "cpu" or (name == "auto" and not uses_torch):
        return "cpu"
    if name == "auto":
        return _first_usable(report)
    _check_present(name)
    if uses_torch and (failure := _probe(name)):
        cause, remedy = failure
        raise TextgraphError(f"The GPU {name} {cause}. Use --device cpu, or {remedy}.")
    return name if uses_torch else "cpu"


@contextmanager
def explaining_gpu_errors(request: TrainRequest) -> Iterator[None]:
    """Gives the failures that are the GPU's, and not our code's, a message and a remedy."""
    try:
        yield
    except RuntimeError as error:
        torch = sys.modules.get("torch")
        if torch and isinstance(error, torch.OutOfMemoryError):
            raise TextgraphError(
                "The GPU ran out of memory. Use --device cpu, or train "
                f"with {request.model_settings.for_less_memory}."
            ) from error
        if re.search("CUDA|cuDNN", str(error)) and (failure := _known_failure(error)):
            raise TextgraphError("The GPU {}. Use --device cpu, or {}.".format(*failure)) from error
        raise


def _first_usable(report: Listener) -> str:
    chosen, failures = "cpu", {}
    for index in range(count_gpus()):
        name = f"cuda:{index}" if index else "cuda"
        if not (failure := _probe(name)):
            chosen = name
            break
        failures[name] = failure
    for name, (cause, remedy) in failures.items():
        report(Notice(f"The GPU {name} {cause}, so this runs on {chosen}. To use it, {remedy}."))
    return chosen


def _index(gpu: str) -> int:
    return int(gpu.partition(":")[2] or 0)


def _check_present(name: str) -> None:
    import torch

    if _index(name) >= (gpus := count_gpus()):
        cause = (
            f"torch finds {counted(gpus, 'GPU')}, numbered from 0" if gpus else "torch finds no GPU"
        )
        remedy = "check the driver" if torch.version.cuda else "install a CUDA build of torch"
        raise InputError(f"--device {name} cannot be used: {cause}. Use --device cpu, or {remedy}.")


def _probe(name: str) -> tuple[str, str] | None:
    """Run a kernel on the GPU, as `is_available` does not.

    Returns any failure's cause and remedy.
    """
    import torch

    try:
        ones = torch.ones(8, 8, device=name)
        (ones @ ones).sum().item()
        torch.empty(_LEAST_FREE_BYTES, dtype=torch.uint8, device=name)
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        said = one_line(str(error).strip().partition("\n")[0], 200)
        return _known_failure(error) or (f"fails ({said})", "check its driver with nvidia-smi")
    return None


def _known_failure(error: Exception) -> tuple[str, str] | None:
    found = (failure[1:] for failure in _FAILURES if re.search(failure[0], str(error)))
    return next(found, None)


def fork_rng(
    request: TrainRequest, device: str, weights: Arrays | None = None
) -> AbstractContextManager[object]:
    """Restores the generators of the CPU and of `device`. It imports torch only if it is used."""
    if not _uses_torch(request, weights):
        return nullcontext()
    import torch

    forked: AbstractContextManager[object] = torch.random.fork_rng(
        [] if device == "cpu" else [device], device_type="cuda"
    )
    return forked
