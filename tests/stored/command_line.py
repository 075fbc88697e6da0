"""The `textgraph` fixture, for the scripts in this folder, which run without pytest."""

import io
import json
import runpy
import sys
from contextlib import redirect_stdout
from types import SimpleNamespace
from unittest.mock import patch


def textgraph(*arguments):
    output, code = io.StringIO(), 0
    with patch.object(sys, "argv", ["textgraph", *map(str, arguments)]), redirect_stdout(output):
        try:
            runpy.run_module("textgraph_tui", run_name="__main__")
        except SystemExit as ending:
            code = ending.code or 0
    return SimpleNamespace(code=code, out=output.getvalue(), err="see standard error")


def output_of(textgraph, *arguments):
    outcome = textgraph(*arguments)
    assert outcome.code == 0, (arguments, outcome.err)
    return outcome.out


def json_of(textgraph, *arguments):
    """A command's --json output. The lines of `predict` come as a list."""
    output = output_of(textgraph, *arguments, "--json")
    if arguments[0] == "predict":
        return [json.loads(line) for line in output.splitlines()]
    return json.loads(output)
