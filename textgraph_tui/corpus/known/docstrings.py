"""The built-in corpus `pydoc`: the standard library's docstrings, labelled by topic area."""

import ast
import sysconfig
import warnings
from collections.abc import Iterator
from pathlib import Path

from textgraph_tui.corpus.documents import Document

_MIN_WORDS = 12
# The areas follow the chapters of the library's reference manual.
_MODULES = {
    "concurrency": "asyncio concurrent multiprocessing queue sched subprocess threading",
    "debugging": "bdb cProfile doctest pdb profile pstats timeit trace tracemalloc unittest",
    "email": "email imaplib mailbox mimetypes poplib smtplib",
    "files": "bz2 filecmp fileinput glob gzip lzma pathlib shutil tarfile tempfile zipfile",
    "logging": "logging",
    "markup": "html xml",
    "numbers": "_pydecimal fractions numbers random statistics",
    "web": "ftplib http socketserver ssl urllib wsgiref xmlrpc",
}


def read_docstrings() -> Iterator[Document]:
    """Yield the standard library's docstrings as documents.

    The source is parsed and never imported, so no module's code runs.
    """
    library = Path(sysconfig.get_path("stdlib"))
    seen: set[str] = set()
    for area, modules in _MODULES.items():
        for path in _source_files(library, modules.split()):
            module = ".".join(path.relative_to(library).with_suffix("").parts)
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(path.read_bytes())
            for name, text in _docstrings(tree, module.removesuffix(".__init__")):
                if len(text.split()) >= _MIN_WORDS and not seen & {name, text}:
                    seen |= {name, text}
                    yield Document(name, text, area)


def _source_files(library: Path, modules: list[str]) -> Iterator[Path]:
    for module in modules:
        yield from library.glob(f"{module}.py")
        for path in sorted(library.glob(f"{module}/**/*.py")):
            if "test" not in path.relative_to(library).parts:
                yield path


def _docstrings(
    node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef, name: str
) -> Iterator[tuple[str, str]]:
    if text := ast.get_docstring(node):
        yield name, text
    for child in node.body:
        if isinstance(child, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _docstrings(child, f"{name}.{child.name}")
