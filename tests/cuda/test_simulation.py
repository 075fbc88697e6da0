"""The simulated device fails as a real one does, and every CUDA test passes on it."""

import os
import subprocess
import sys

import numpy as np
import pytest
import torch

from tests.cuda import simulation
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.models import textgcn
from textgraph_tui.nn.upload import Upload
from textgraph_tui.pipeline.train import train

CUDA = ComputeSettings(threads=1, device="cuda")


@pytest.mark.skipif(torch.cuda.is_available(), reason="they run on the real GPU")
def test_the_cuda_tests_pass_on_the_simulated_device(pytestconfig, tmp_path):
    child = subprocess.run(
        [sys.executable, "-m", "pytest", "--simulate-cuda", "--quiet", f"--basetemp={tmp_path}/t"],
        cwd=pytestconfig.rootpath,
        env={name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")},
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stdout + child.stderr


@pytest.mark.cuda
@pytest.mark.parametrize(
    ("model", "owner", "name", "fault", "message"),
    [
        pytest.param(
            "textgcn",
            textgcn.GCN,
            "to",
            lambda self, device: self,
            "same device|cuda:0",
            id="weights without .to",
        ),
        pytest.param(
            "cnn",
            Upload,
            "__call__",
            lambda self, array: torch.from_numpy(array),
            "same device",
            id="a minibatch without .to",
        ),
        pytest.param(
            "textgcn", torch.Tensor, "cpu", lambda self: self, "to numpy", id="logits without .cpu"
        ),
    ],
)
def test_a_planted_fault_is_caught(
    request_for, separable, monkeypatch, model, owner, name, fault, message
):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises((RuntimeError, TypeError), match=message):
        train(request_for(separable, model, {"epochs": 1}, compute=CUDA))


@pytest.mark.cuda
def test_the_backward_pass_and_views_are_checked():
    on_host = torch.ones(3)

    class ForgetsTheDevice(torch.autograd.Function):
        forward = staticmethod(lambda ctx, x: x + 1)
        backward = staticmethod(lambda ctx, gradient: gradient * on_host)

    x = torch.ones(2, 3, device="cuda", requires_grad=True)
    assert x[0].is_cuda
    with pytest.raises(RuntimeError, match="same device"):
        ForgetsTheDevice.apply(x).sum().backward()


@pytest.mark.simulated_cuda
@pytest.mark.parametrize(
    ("action", "expected"),
    [
        (lambda x: (x * 2).index_select(0, x), {}),
        (lambda x: torch.ones(3).cuda(), {"uploads": 1, "pageable uploads": 1}),
        (lambda x: torch.empty(3, pin_memory=True).cuda(), {"uploads": 1}),
        (lambda x: torch.tensor([1], device="cuda"), {"uploads": 1, "pageable uploads": 1}),
        (lambda x: x.copy_(torch.arange(3)), {"uploads": 1, "pageable uploads": 1}),
        (lambda x: x[np.array([0, 1])], {"uploads": 1, "pageable uploads": 1}),
        (lambda x: x.cpu(), {"read-backs": 1}),
        (lambda x: x.tolist(), {"read-backs": 1}),
        (lambda x: bool(x.any()), {"read-backs": 1}),
        (lambda x: x[x > 0], {"read-backs": 1}),
        (lambda x: x.unique(), {"read-backs": 1}),
        (lambda x: torch.repeat_interleave(x), {"read-backs": 1}),
    ],
)
def test_transfers_are_counted(action, expected):
    x = torch.arange(3, device="cuda")
    before = simulation.transfers.copy()
    action(x)
    assert simulation.transfers - before == expected
