"""A quick start for the commands that, on a small corpus, would wait mostly for imports."""

import gc
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# SciPy's `from numpy import *` loads these, and they take longer than the rest of scipy.sparse.
_RARELY_USED = "f2py", "testing", "polynomial"


@contextmanager
def starting_up() -> Iterator[None]:
    """Speed up imports and the loading of a model, by pausing the garbage collector."""
    if "numpy" in sys.modules:  # a host process, such as a test's, has started up already
        yield
        return
    gc.disable()
    try:
        for name in _RARELY_USED:
            _import_lazily("numpy", name)
        yield
    finally:
        gc.freeze()
        gc.enable()


def _import_lazily(package: str, child: str) -> None:
    """Register a module that runs only when one of its attributes is first used."""
    name = f"{package}.{child}"
    if name not in sys.modules and (spec := importlib.util.find_spec(name)) and spec.loader:
        spec.loader = importlib.util.LazyLoader(spec.loader)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(sys.modules[package], child, module)
