"""synonyms.json: each word's replacement, for a model that uses synonym replacement."""

import json
from pathlib import Path

from textgraph_tui.runs import layout


def load_synonyms(folder: Path) -> dict[str, str]:
    with layout.reading(folder / layout.SYNONYMS) as path:
        return dict(json.loads(path.read_bytes()))
