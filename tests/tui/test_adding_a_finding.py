"""The manual's example of a kind of finding works as it is written there."""

import re
from pathlib import Path

import textgraph_tui as tg
from textgraph_tui.analysis import findings

PAGE = Path(__file__).parents[2] / "docs" / "architecture.md"


async def test_one_file_reaches_every_front_end(textgraph, own_run, launch, tmp_path, monkeypatch):
    section = PAGE.read_text("utf-8").partition("## Adding a kind of finding")[2]
    (folder := tmp_path / "kinds").mkdir()
    source = re.findall(r"```python\n(.*?)```", section, re.DOTALL)[0]
    (folder / "empty_texts.py").write_text(source, "utf-8")
    monkeypatch.setattr(findings, "__path__", [*findings.__path__, str(folder)])
    run, summary = own_run(), "no known word"

    [found] = [each for each in tg.findings(run) if each.kind == "empty texts"]
    assert (found.summary, found.documents) == (summary, ["empty"])
    assert f"Empty texts: {summary}" in textgraph("findings", run).out
    tg.export_report(run, "report.html")
    assert summary in Path("report.html").read_text("utf-8")
    async with launch(run, size=(120, 40)) as user:
        await user.sees("Empty texts", summary)
        await user.select("Empty texts")
        await user.sees("› Empty texts")
