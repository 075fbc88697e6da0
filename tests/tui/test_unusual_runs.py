"""Runs that lack what most have: labels, a held-out split or training documents."""

from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.analysis.test_levels import nested_rows
from tests.samples import separable_rows, write_rows
from textgraph_tui.analysis.label_sources import label_sources
from textgraph_tui.events import silent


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


async def follow_a_label(user, model):
    """To a document that some label reached through an unlabelled one."""
    ids = model.run.corpus.ids
    traced = ((ids[at], label_sources(model, at)) for at in range(len(ids)))
    identifier, sources = next(each for each in traced if any(one.path for one in each[1]))
    await user.press("o")
    await user.open_document(identifier)
    await user.sees("z: where its label came from")
    await user.press("z")
    await user.sees("Where its label came from")
    listed = [ids[at] for at in user.app.screen.view.sources.items]
    assert listed == [step.id for each in sources for step in (each, *each.path[::-1])]


async def test_every_tab_and_the_report_open(launch, textgraph, unusual_run, request):
    outcome = textgraph("export-run", unusual_run, "report", "-o", "report.html")
    assert outcome.code == 0, outcome.err
    async with launch(unusual_run) as user:
        await user.sees("Where to look")
        for keys in ("3", "4", "tab", "enter", "5", "6", "7", "8", "2"):
            await user.press(keys)
        await user.press("a", "enter")
        await user.sees("words by contribution")
        if request.node.callspec.id == "few labels":
            await follow_a_label(user, tg.load(unusual_run))
        await user.press("o", "D", "b", "enter")
        await user.sees("Finding ")
        await user.press("escape", "g")
        if request.node.callspec.id != "an evaluation":
            await user.sees("Confidence, %", "by coverage of all")


async def test_classes_and_confusions_fold_by_parent(launch):
    rows = [{"text": r["text"], "label": f"{r['area']}/{r['topic']}"} for r in nested_rows(300, 0)]
    tg.train(rows, "linear", reading=tg.ReadSettings(hierarchy="/"), output="run", report=silent)
    async with launch("run") as user:
        await user.sees("level 1")
        await user.press("3")
        await user.sees("level 2 of 2", "a/p")
        await user.press("minus")
        assert "a/p" not in await user.sees("level 1 of 2")
        await user.press("enter")
        await user.sees("level 2 of 2")
        await user.press("4", "minus")
        await user.sees("level 1 of 2", "Confused pairs")
        await user.press("enter")
        await user.sees("↔", "/p")
