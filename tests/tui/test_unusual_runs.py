"""Runs that lack what most have: labels, a held-out split or training documents."""

from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows


@pytest.fixture(params=["class names only", "few labels", "an evaluation"])
def unusual_run(request, textgraph, trained, tmp_path):
    rows = separable_rows(20)
    if request.param == "an evaluation":
        outcome = textgraph(
            "evaluate", trained(), write_rows(tmp_path / "a.jsonl", rows), "-o", "run"
        )
    else:
        labelled = 6 * (request.param == "few labels")
        rows = [
            {"text": row["text"], "label": row["label"] if at < labelled else None}
            for at, row in enumerate(rows)
        ]
        Path("classes.txt").write_text("fruit\tapple\nmetal\tiron\nmusic\tpiano\n")
        data = write_rows(tmp_path / "a.jsonl", rows)
        outcome = textgraph("train", data, "--classes", "classes.txt", "--threads", 1, "-o", "run")
    assert outcome.code == 0, outcome.err
    return tmp_path / "run"


async def test_every_tab_and_the_report_open(launch, textgraph, unusual_run, request):
    outcome = textgraph("export-run", unusual_run, "report", "-o", "report.html")
    assert outcome.code == 0, outcome.err
    last = tg.load(unusual_run).run.corpus.ids[-1]
    sources = textgraph("inspect", unusual_run, last, "--json").json["label_sources"]
    async with launch(unusual_run) as user:
        await user.sees("Where to look")
        for keys in ("3", "4", "tab", "enter", "5", "6", "7", "8", "2"):
            await user.press(keys)
        await user.press("a", "enter")
        await user.sees("words by contribution")
        if request.node.callspec.id == "few labels":
            await user.press("escape", "end", "enter")
            await user.sees("z: where its label came from")
            await user.press("z")
            await user.sees("Where its label came from")
            ids = user.app.screen.workspace.run.corpus.ids
            walks = [[each, *each["path"][::-1]] for each in sources]
            assert max(map(len, walks)) > 1
            listed = [ids[at] for at in user.app.screen.view.sources.items]
            assert listed == [step["id"] for walk in walks for step in walk]
        await user.press("o", "g")
        if request.node.callspec.id != "an evaluation":
            await user.sees("Confidence, %", "by coverage of all")
