"""`train` chooses OpenMP's wait policy, which torch reads once, as it is imported."""

import os
import subprocess
import sys

import pytest

# A missing corpus ends the command before the slow import of torch.
SCRIPT = """
import atexit, os
from textgraph_tui.__main__ import main
atexit.register(lambda: print(os.environ.get("OMP_WAIT_POLICY")))
main()
"""


@pytest.mark.parametrize(
    ("model", "given", "expected"),
    [("textgcn", None, "PASSIVE"), ("textgcn", "ACTIVE", "ACTIVE"), ("texting", None, "None")],
)
def test_the_policy_is_the_users_or_else_the_models(model, given, expected):
    environment = {key: value for key, value in os.environ.items() if key != "OMP_WAIT_POLICY"}
    environment |= {"OMP_WAIT_POLICY": given} if given else {}
    command = [sys.executable, "-c", SCRIPT, "train", "missing.csv", "--model", model]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.stdout.strip() == expected
