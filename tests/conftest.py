import io
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from functools import cache
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings

from tests import samples
from tests.miniatures import write_encoder, write_knowing_encoder, write_wordnet
from tests.samples import FILLERS, rare_word_topics, separable_rows, write_rows
from textgraph_tui.analysis.history import History
from textgraph_tui.cli import main
from textgraph_tui.config import size_limits
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ComputeSettings, EncoderSettings
from textgraph_tui.corpus.resources.spacy_models import folder_of
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.folders import is_run
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.utils.permissions import forget_inputs

pytest_plugins = ["tests.cuda.plugin", "tests.quick"]
os.environ["HF_HUB_OFFLINE"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's runs or the network."""
    monkeypatch.setenv("TEXTGRAPH_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TEXTGRAPH_MIRROR", (tmp_path / "no-mirror").as_uri())
    monkeypatch.chdir(tmp_path)
    forget_inputs()
    return tmp_path / "home"


@pytest.fixture
def limit_sizes(monkeypatch):
    """Replaces some of the default model's size limits for one test."""

    def limit(**sizes):
        monkeypatch.setattr(size_limits, "CURRENT", replace(size_limits.CURRENT, **sizes))

    return limit


@pytest.fixture(scope="session")
def corpora():
    if not (folder := os.environ.get("TEXTGRAPH_CORPORA")):
        pytest.skip("needs the real corpora: set TEXTGRAPH_CORPORA")
    return Path(folder)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return request.param


@pytest.fixture
def parser():
    if folder_of("en_core_web_sm") is None:
        pytest.skip("needs spaCy and its model en_core_web_sm")
    return "en_core_web_sm"


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return str(write_encoder(tmp_path_factory.mktemp("encoder")))


@pytest.fixture(scope="session")
def knowing_encoder(tmp_path_factory):
    """It knows the topics of `rare_word_rows`."""
    topics = [*rare_word_topics().values(), FILLERS]
    return write_knowing_encoder(tmp_path_factory.mktemp("knowing"), topics)


@pytest.fixture(scope="session", autouse=True)
def nltk_data(tmp_path_factory):
    """A WordNet of a few words, ahead of any real one."""
    folder = write_wordnet(tmp_path_factory.mktemp("nltk_data"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NLTK_DATA", str(folder))
        if "nltk.data" in sys.modules:
            patch.setattr("nltk.data.path", [str(folder)])
        yield folder


@pytest.fixture(scope="session")
def request_for(request):
    """A model's defaults on one CPU thread, with the tiny encoder if it needs one."""

    def make(data, model, settings=None, **groups):
        spec, settings = MODELS[model], settings or {}
        if spec.uses_encoder:
            groups = {"encoder": EncoderSettings(request.getfixturevalue("encoder"))} | groups
        if hasattr(spec.settings, "least_updates"):
            settings = {"epochs": 2, "least_updates": 21} | settings
            if hasattr(spec.settings, "graph_steps"):
                settings = {"graph_steps": 20} | settings
        elif spec.uses_encoder:  # which is frozen, and random
            settings = {"batch_size": 16, "steps": 1, "epochs": 30, "patience": 30} | settings
        groups = {"compute": ComputeSettings(threads=1, device="cpu")} | groups
        return TrainRequest(str(data), model, spec.settings(**settings), **groups)

    return make


@pytest.fixture(params=MODELS)
def model(request):
    if hasattr(MODELS[request.param].settings, "parser"):
        request.getfixturevalue("parser")
    return request.param


@pytest.fixture
def separable(tmp_path):
    return write_rows(tmp_path / "separable.jsonl", separable_rows())


@pytest.fixture(scope="session")
def trained(tmp_path_factory, request_for):
    """Runs that are trained once and shared. Use `own_run` to change one."""

    @cache
    def run(model, corpus, device):
        folder = tmp_path_factory.mktemp("run")
        rows = getattr(samples, f"{corpus}_rows")()
        name = "[urgent] \x1b[31m.jsonl" if corpus == "awkward" else "flawed.jsonl"
        data = write_rows(folder / name, rows)
        request = request_for(data, model, compute=ComputeSettings(threads=1, device=device))
        return train(request, folder / model)[0]

    return lambda model="linear", corpus="flawed", device="cpu": run(model, corpus, device)


@pytest.fixture
def own_run(trained, home):
    """A copy of a shared run, in the user's list of runs.

    Each is dated after the last, whichever of them another test happened to train first.
    """
    minutes = count()

    def copy(model="linear", corpus="flawed", name=None):
        folder = shutil.copytree(trained(model, corpus), home / "runs" / (name or model))
        created = f"2025-03-01T09:{next(minutes):02}:00+00:00"
        replace(RunRecord.load(folder), created=created).save(folder)
        return folder

    return copy


@pytest.fixture
def training(separable, tmp_path):
    """A process that is training, and would go on for hours."""
    endless = ["--model", "textgcn", "--set", "epochs=1000000", "--set", "patience=1000000"]
    folder = tmp_path / "run"
    command = [sys.executable, "-m", "textgraph_tui", "train", separable, *endless, "-o", folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while not (is_run(folder) and History.of(folder).epochs):
            assert process.poll() is None
            time.sleep(0.05)
        yield process, folder
        process.kill()


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def json_lines(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def textgraph(capsys, monkeypatch):
    """The command line, in this process."""

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "argv", ["textgraph", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main()
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run
