"""Running an encoder in bfloat16."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from textgraph_tui.nn.gradient import has_bfloat16


@contextmanager
def mixed_precision(device: str) -> Iterator[None]:
    """Autocast to bfloat16, where the device has it."""
    kind, enabled = torch.device(device).type, has_bfloat16(device)
    with torch.autocast(kind, torch.bfloat16, enabled), ExitStack() as stack:
        if enabled and kind == "cpu":
            # The fused attention is slow in bfloat16, above all its backward pass. The flag, which
            # is not only CUDA's, keeps the plain attention from upcasting to float32.
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
            allow = torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp
            stack.callback(allow, torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed())
            allow(True)
        elif enabled:
            # On recent GPUs torch would choose cuDNN, which plans anew for every shape of batch.
            stack.enter_context(sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]))
        yield
