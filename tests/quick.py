"""The subset that `pytest -m quick` runs in about a minute."""

import pytest

# These train every model, load transformers, read a real corpus or start a process.
SLOW_FIXTURES = {"model", "encoder", "parser", "corpora", "training"}
SLOW_PATHS = (
    "tests/cli/test_faults.py",
    "tests/cli/test_kills.py",
    "tests/cuda/",
    "tests/deployment/",
    "tests/experiments/",
    "tests/exports/",
    "tests/fuzzing/",
    "tests/graphs/test_builder.py::test_the_file_has_the_same_bytes",
    "tests/models/",
    "tests/training/test_resume.py",
    "tests/tui/",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if not item.nodeid.startswith(SLOW_PATHS) and SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.quick)
