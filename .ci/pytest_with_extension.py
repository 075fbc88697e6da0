"""Runs pytest against a given build of the extension: EXTENSION [PYTEST ARGUMENTS]."""

import sys
from importlib.machinery import ExtensionFileLoader
from importlib.util import module_from_spec, spec_from_loader

import numpy  # noqa: F401 (it loads the system's libstdc++ first, as it does for users)
import pytest

NAME = "textgraph_tui._native"

# An editable install finds its own build first, whatever the path says.
loader = ExtensionFileLoader(NAME, sys.argv[1])
spec = spec_from_loader(NAME, loader)
assert spec is not None
sys.modules[NAME] = module_from_spec(spec)
loader.exec_module(sys.modules[NAME])
sys.exit(pytest.main(sys.argv[2:]))
