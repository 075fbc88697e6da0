"""A GPU that torch finds, but cannot use."""

import pytest
import torch

from textgraph_tui.models.textgcn import TextGCN

BUSY = torch.AcceleratorError("CUDA error: CUDA-capable device(s) is/are busy or unavailable")
FAILURES = [
    (BUSY, "is busy"),
    (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB"), "out of memory"),
    (torch.AcceleratorError("CUDA error: out of memory"), "out of memory"),
    (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling"), "out of memory"),
    (
        torch.AcceleratorError("CUDA error: no kernel image is available for execution"),
        "not supported by this build",
    ),
    (torch.AcceleratorError("CUDA error: uncorrectable ECC error\nMore"), "ECC error)"),
]
TRAIN = ["--model", "textgcn", "--set", "epochs=2"]


@pytest.fixture
def break_gpu(monkeypatch):
    def fail_with(error):
        def ones(*shape, device=None, usual=torch.ones):
            if str(device).startswith("cuda"):
                raise error
            return usual(*shape)

        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr("textgraph_tui.nn.devices.count_gpus", lambda: 1)

    return fail_with


@pytest.mark.parametrize(("error", "cause"), FAILURES)
def test_a_named_gpu_gives_the_cause_and_a_remedy(
    textgraph, separable, break_gpu, home, error, cause
):
    break_gpu(error)
    outcome = textgraph("train", separable, *TRAIN, "--device", "cuda")
    assert (outcome.code, cause in outcome.err, "--device cpu" in outcome.err) == (1, True, True)
    assert not (home / "runs").exists()


@pytest.mark.parametrize(("error", "cause"), FAILURES)
def test_auto_falls_back_to_the_cpu_and_says_so(textgraph, separable, break_gpu, error, cause):
    break_gpu(error)
    trained = textgraph("train", separable, *TRAIN, "--json")
    assert trained.json["device"] == "cpu"
    for outcome in trained, textgraph("predict", trained.json["run"], "-", stdin=b"iron"):
        assert (outcome.code, cause in outcome.err, "runs on cpu" in outcome.err) == (0, True, True)


@pytest.mark.cuda
def test_auto_takes_a_gpu_that_works(textgraph, separable):
    outcome = textgraph("train", separable, *TRAIN, "--json")
    assert (outcome.json["device"], outcome.err) == ("cuda", "")


def test_a_failure_in_training_is_explained_unless_it_is_a_bug(textgraph, separable, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr(TextGCN, "logits", fail)
    error = BUSY
    outcome = textgraph("train", separable, *TRAIN)
    assert (outcome.code, "The GPU is busy" in outcome.err) == (1, True)
    error = torch.AcceleratorError("CUDA error: device-side assert triggered")
    with pytest.raises(torch.AcceleratorError):
        textgraph("train", separable, *TRAIN)
