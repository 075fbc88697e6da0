"""The libraries of serving/requirements.txt are enough to predict and to serve."""

import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from textgraph_tui.deployment.model_export import export_model
from textgraph_tui.runs.classifier import load_model

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
LINES = (ROOT / "serving" / "requirements.txt").read_text().splitlines()
SERVING = {each for each in LINES if not each.startswith("#")}
DECLARED = set(PROJECT["dependencies"]).union(*PROJECT["optional-dependencies"].values())

SCRIPT = """
import sys
sys.modules.update(dict.fromkeys(sys.argv.pop(1).split()))
import textgraph_tui.server.app, textgraph_tui.server.connections, textgraph_tui.server.serving
import textgraph_tui.nn.encoder.exported
from textgraph_tui.__main__ import main
main()
"""


def names(requirements):
    return {canonicalize_name(Requirement(each).name) for each in requirements}


@pytest.fixture(scope="module")
def small_install():
    """Runs a command that cannot import any other of the project's libraries."""
    absent = names(DECLARED) - names(SERVING) - {"textgraph", "tokenizers"}
    modules = [
        module
        for module, distributions in packages_distributions().items()
        if absent.issuperset(map(canonicalize_name, distributions))
    ]
    assert "torch" in modules
    command = [sys.executable, "-c", SCRIPT, " ".join(modules)]
    return lambda *arguments: subprocess.run([*command, *arguments], capture_output=True, text=True)


def test_its_requirements_are_the_projects():
    assert SERVING <= DECLARED
    (tokenizers,) = (each for each in DECLARED if each.startswith("tokenizers"))
    assert f'"{tokenizers}"' in (ROOT / "serving" / "install").read_text()


def test_it_predicts(small_install, trained, tmp_path):
    file = export_model(load_model(trained("graph-linear")), tmp_path / "model.safetensors").path
    Path("new.csv").write_text("text\napple pear\n<p>iron</p>\n")
    done = small_install("predict", file, "new.csv")
    assert (done.returncode, len(done.stdout.splitlines())) == (0, 2), done.stderr


def test_it_names_what_it_lacks(small_install, separable):
    done = small_install("train", separable, "--model", "textgcn")
    assert (done.returncode, "needs torch" in done.stderr) == (1, True)
    assert "Traceback" not in done.stderr
