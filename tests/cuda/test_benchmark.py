"""`python -m benchmarks gpu`, on a machine that has no spaCy, NLTK or Textual."""

import json
import sys
from pathlib import Path

import pytest

from benchmarks.gpu.__main__ import main
from tests.samples import separable_rows, write_rows


@pytest.fixture
def benchmark(monkeypatch, encoder):
    for name in ("spacy", "nltk", "nltk.data", "textual", "torch_geometric"):
        monkeypatch.setitem(sys.modules, name, None)
    data = write_rows(Path("data.jsonl"), separable_rows())

    def run(*flags):
        code = main(["--data", str(data), "--encoder", encoder, "--epochs", "2", *flags])
        return code, json.loads(Path("gpu.json").read_bytes())

    return run


@pytest.mark.cuda
def test_a_model_that_runs_out_of_time_fails_and_is_resumed(benchmark, capsys):
    code, results = benchmark("--models", "tensorgcn-merged", "--minutes", "0")
    assert (code, results["models"]["tensorgcn-merged"]["passed"]) == (1, False)
    assert "out of time" in capsys.readouterr().out

    code, resumed = benchmark("--models", "tensorgcn-merged")
    check = resumed["models"]["tensorgcn-merged"]
    assert (code, check["device"]) == (0, "cuda")
    assert check["notes"] == ["adjacent words in place of a parse"]
    assert resumed["epoch_seconds"] == results["epoch_seconds"]
    assert list(resumed["epoch_seconds"]) == ["textgraph", "torch.sparse"]
    assert "| `tensorgcn-merged` | yes | cuda |" in capsys.readouterr().out
