"""Where the tests that are marked `cuda` run.

With a GPU they run on it like any other test. With none, `test_simulation.py` runs them in a
process of their own: `pytest --simulate-cuda`. Those marked `simulated_cuda` only ever run there.
"""

import pytest
import torch

from tests.cuda import simulation


def pytest_addoption(parser):
    parser.addoption(
        "--simulate-cuda",
        action="store_true",
        help="run only the CUDA tests, on a simulated device",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "cuda: needs a CUDA device, real or simulated")
    config.addinivalue_line("markers", "simulated_cuda: needs the simulated CUDA device")
    if config.getoption("simulate_cuda"):
        simulation.install()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    def runs_here(item):
        marks = {mark.name for mark in item.iter_markers()} & {"cuda", "simulated_cuda"}
        if config.getoption("simulate_cuda"):
            return bool(marks)
        return not marks or (marks == {"cuda"} and torch.cuda.is_available())

    config.hook.pytest_deselected(items=[item for item in items if not runs_here(item)])
    items[:] = filter(runs_here, items)
