"""Pack all that `python -m benchmarks gpu` needs on a machine with no network.

That machine must have torch, transformers, scikit-learn, CMake and a C++20 compiler.
"""

import argparse
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Container, Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.common import corpus_path
from benchmarks.gpu.checks import ROOT
from textgraph_tui.config.settings import DEFAULT_ENCODER

MAX_BYTES = 60_000_000
_SOURCE = "CMakeLists.txt LICENSE README.md pyproject.toml cpp datasets textgraph_tui"
_BENCHMARK = "benchmarks pyproject.toml tests :!tests/stored :!tests/tui"
# That machine has these, with all that they need.
_PRESENT = ("scikit-learn", "torch", "transformers")
_UNUSED = "lxml onnx-ir onnxruntime onnxscript opentsne py3langid textual textual-plot usearch"
_FOR_TESTS = ("hypothesis", "pytest", "pytest-asyncio")
_SCRIPT = """\
#!/bin/sh
set -e
here="$(cd "$(dirname "$0")" && pwd)"
export PYTHONPATH="$here/site:$here" TEXTGRAPH_HOME="$here/home" HF_HUB_OFFLINE=1
install() { python3 -m pip install --quiet --no-index --no-deps --target "$here/site" "$@"; }
[ -d "$here/site" ] || install "$here"/wheels/*.whl
[ -d "$here/site/textgraph_tui" ] || install --no-build-isolation "$here/source"
export PYTHONSAFEPATH=1  # or a clone in the working folder would hide what was just built
exec python3 -m benchmarks gpu --data "$here/r8.jsonl.gz" --encoder "$here/all-MiniLM-L6-v2" "$@"
"""


def copy_tracked(paths: str, destination: Path) -> None:
    listed = subprocess.check_output(["git", "ls-files", *paths.split()], cwd=ROOT, text=True)
    for name in listed.splitlines():
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, destination / name)


def save_half_precision(encoder: str, destination: Path) -> None:
    """Its pooling is the mean, which is also what a folder with no pooling file gets."""
    from transformers import AutoModel, AutoTokenizer

    AutoModel.from_pretrained(encoder).half().save_pretrained(destination)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(destination)


def with_dependencies(requirements: Iterable[str], left_out: Container[str] = ()) -> set[str]:
    """The packages' names, and those of all that they need, as they are installed here."""
    names, waiting = set[str](), list(requirements)
    while waiting:
        requirement = Requirement(waiting.pop())
        name, marker = canonicalize_name(requirement.name), requirement.marker
        if name not in names and name not in left_out and (not marker or marker.evaluate()):
            names.add(name)
            waiting += metadata.requires(name) or []
    return names


def requirements() -> list[str]:
    """What that machine lacks, at the versions that are installed here."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    listed = project["build-system"]["requires"] + project["project"]["dependencies"]
    left_out = {*with_dependencies(_PRESENT), *_UNUSED.split()}
    names = with_dependencies([*listed, *_FOR_TESTS], left_out)
    return [f"{name}=={metadata.version(name)}" for name in sorted(names)]


def download_wheels(python: str, machine: str, destination: Path) -> None:
    target = ["--python-version", python, "--only-binary", ":all:"]
    target += [f"--platform={tag}_{machine}" for tag in ("manylinux_2_28", "manylinux2014")]
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    subprocess.run([*download, *target, "--dest", destination, *requirements()], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", default="3.12", help="that machine's version")
    parser.add_argument("--machine", default="x86_64", help="its architecture")
    parser.add_argument("-o", "--output", type=Path, default=Path("textgraph-gpu.tar.gz"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        copy_tracked(_SOURCE, folder / "source")
        copy_tracked(_BENCHMARK, folder)
        shutil.copy(corpus_path("r8"), folder)
        save_half_precision(DEFAULT_ENCODER, folder / "all-MiniLM-L6-v2")
        download_wheels(options.python, options.machine, folder / "wheels")
        (folder / "run").write_text(_SCRIPT)
        (folder / "run").chmod(0o755)
        with tarfile.open(options.output, "w:gz") as archive:
            archive.add(folder, "textgraph-gpu")
    size = options.output.stat().st_size
    print(f"{options.output}: {size / 1e6:.1f} MB")
    if size > MAX_BYTES:
        sys.exit(f"That is over the limit of {MAX_BYTES / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
