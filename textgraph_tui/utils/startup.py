"""A quick start for `predict`, whose first answer would otherwise wait mostly for imports."""

import gc
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

# SciPy's `from numpy import *` loads these, and they take longer than the rest of scipy.sparse.
_RARELY_USED = "f2py", "testing", "polynomial"


@contextmanager
def starting_up() -> Iterator[None]:
    """For a command's imports and its loading of a model, which leave next to no garbage."""
    if "scipy" in sys.modules:  # a host process, such as a test's, has started up already
        yield
        return
    for name in _RARELY_USED:
        _import_lazily(f"numpy.{name}")
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _import_lazily(name: str) -> None:
    """As in importlib's recipe: the module runs when one of its attributes is first used."""
    if name not in sys.modules and (spec := importlib.util.find_spec(name)) and spec.loader:
        spec.loader = importlib.util.LazyLoader(spec.loader)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        setattr(np, name.removeprefix("numpy."), module)
