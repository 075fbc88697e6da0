"""synonyms.json: what each word became, when a model rewrote its training texts."""

import json
from pathlib import Path

from textgraph_tui.runs import layout
from textgraph_tui.utils.files import write_json


def save_synonyms(folder: Path, synonyms: dict[str, str]) -> None:
    write_json(folder / layout.SYNONYMS, synonyms, indent=0)


def load_synonyms(folder: Path) -> dict[str, str]:
    with layout.reading(folder / layout.SYNONYMS) as path:
        return dict(json.loads(path.read_bytes()))
