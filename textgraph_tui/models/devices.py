"""Where a model runs."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from textgraph_tui.display import counted, quoted
from textgraph_tui.errors import InputError, TextgraphError
from textgraph_tui.request import TrainRequest


def count_gpus() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def choose_device(request: TrainRequest) -> str:
    name, uses_torch = request.compute.device, request.uses_torch
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9][0-9]*))?", name):
        raise InputError(f"--device cannot be {quoted(name)}. Give auto, cpu, cuda or cuda:N.")
    if name == "cpu" or (name == "auto" and not uses_torch):
        return "cpu"

    import torch

    gpus = count_gpus()
    if name == "auto":
        return "cuda" if gpus else "cpu"
    if int(name.partition(":")[2] or 0) >= gpus:
        cause = (
            f"torch finds {counted(gpus, 'GPU')}, numbered from 0" if gpus else "torch finds no GPU"
        )
        remedy = "check the driver" if torch.version.cuda else "install a CUDA build of torch"
        raise InputError(f"--device {name} cannot be used: {cause}. Use --device cpu, or {remedy}.")
    return name if uses_torch else "cpu"


@contextmanager
def explaining_gpu_memory(request: TrainRequest) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        torch = sys.modules.get("torch")
        if torch is None or not isinstance(error, torch.OutOfMemoryError):
            raise
        raise TextgraphError(
            "The GPU ran out of memory. Use --device cpu, or train "
            f"with {request.model_settings.for_less_memory}."
        ) from error
