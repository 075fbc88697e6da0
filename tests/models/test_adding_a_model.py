"""The manual's example model works as it is written there."""

import re
import sys
from pathlib import Path
from types import ModuleType

from tests.samples import tagged_rows, write_rows
from textgraph_tui.config import catalog

PAGE = Path(__file__).parents[2] / "docs" / "adding-a-model.md"


def test_one_file_and_one_row_are_enough(textgraph, separable, tmp_path, monkeypatch):
    source, row = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    spec = eval(row, dict(vars(catalog)))
    module = ModuleType(spec.import_path.partition(":")[0])
    exec(source, vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(catalog.MODELS, spec.name, spec)

    for data in separable, write_rows(tmp_path / "tagged.jsonl", tagged_rows()):
        flags = ["-m", spec.name, "--set", "epochs=8", "--set", "learning_rate=0.01"]
        trained = textgraph("train", data, *flags, "--threads", 1, "--json").json
        assert trained["test"]["accuracy"] > 0.9
        [line] = textgraph("predict", trained["run"], "-", "--json", stdin=b"iron zinc").json_lines
        assert line["labels"] == ["metal"]
