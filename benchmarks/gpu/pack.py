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
from pathlib import Path

from packaging.requirements import Requirement

from benchmarks.common import corpus_path
from textgraph_tui.config.settings import DEFAULT_ENCODER

MAX_BYTES = 60_000_000
_ROOT = Path(__file__).parents[2]
_SOURCE = "CMakeLists.txt LICENSE README.md pyproject.toml cpp datasets textgraph_tui"
_BENCHMARK = "benchmarks tests/__init__.py tests/cuda"
# Our dependencies that the packages named above bring, and those that the benchmark never imports.
_PRESENT = "huggingface-hub jinja2 numpy regex rich safetensors scikit-learn scipy threadpoolctl"
_PRESENT += " tokenizers torch transformers typer"
_UNUSED = "nltk openTSNE textual textual-plot usearch"
_INDIRECT = "pathspec six"
_SCRIPT = """\
#!/bin/sh
set -e
cd "$(dirname "$0")"
export PYTHONPATH="$PWD/site" TEXTGRAPH_HOME="$PWD/home" HF_HUB_OFFLINE=1
install() { python3 -m pip install --quiet --no-index --no-deps --target site "$@"; }
[ -d site ] || install wheels/*.whl
[ -d site/textgraph_tui ] || install --no-build-isolation ./source
exec python3 -m benchmarks gpu --data r8.jsonl.gz --encoder ./all-MiniLM-L6-v2 "$@"
"""


def copy_tracked(paths: str, destination: Path) -> None:
    listed = subprocess.check_output(["git", "ls-files", *paths.split()], cwd=_ROOT, text=True)
    for name in listed.splitlines():
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(_ROOT / name, destination / name)


def save_half_precision(encoder: str, destination: Path) -> None:
    """Its pooling is the mean, which is also what a folder with no pooling file gets."""
    from transformers import AutoModel, AutoTokenizer

    AutoModel.from_pretrained(encoder).half().save_pretrained(destination)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(destination)


def requirements() -> list[str]:
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text("utf-8"))
    listed = project["build-system"]["requires"] + project["project"]["dependencies"]
    left_out = f"{_PRESENT} {_UNUSED}".split()
    return [each for each in listed if Requirement(each).name not in left_out] + _INDIRECT.split()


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
