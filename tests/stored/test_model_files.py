"""Model files of each format version, and what they predicted. Never write them again."""

import json
from pathlib import Path

import pytest

from tests.stored.predictions import NEW_TEXTS
from tests.stored.test_stored import assert_matches
from textgraph_tui.runs.layout import FORMAT_VERSION

STORED = Path(__file__).parent / "model-files"


def test_every_earlier_format_version_is_stored():
    assert {int(each.name) for each in STORED.iterdir()} >= set(range(1, FORMAT_VERSION))


@pytest.mark.parametrize("path", sorted(STORED.glob("*/*.safetensors")), ids=lambda path: path.stem)
def test_a_model_file_predicts_as_it_did(textgraph, path):
    lines = "\n".join(filter(None, NEW_TEXTS)).encode()
    now = textgraph("predict", path, "-", "--json", stdin=lines).json_lines
    assert_matches(now, list(map(json.loads, path.with_suffix(".jsonl").read_bytes().splitlines())))
