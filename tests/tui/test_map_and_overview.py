import numpy as np

import textgraph_tui as tg
from textgraph_tui.runs.marks import Mark, Marks


async def test_a_confused_pair_is_one_key_from_its_errors_and_two_from_a_merge(launch, own_run):
    run = own_run()
    async with launch(run) as user:
        await user.sees("95% CI", "majority baseline", "▸Confused pair", "fruit → music")
        await user.press("enter")
        await user.sees("1 of 1 document", "piano violin drum iron", "piano +")
        await user.press("m", "enter")
        await user.sees("✎ music", "R Retrain")
        assert Marks(run).renames == {"fruit": "music"}
        await user.press("u")
        assert Marks(run).steps == []


async def test_a_large_run_has_the_same_findings_and_search(launch, trained, monkeypatch):
    monkeypatch.setattr("textgraph_tui.tui.workspace._LARGE_FROM", 0)
    async with launch(trained()) as user:
        await user.sees("Copies")
        await user.settled_screen()
        *listed, warnings = user.app.screen.query_one("#findings").items
        found = tg.findings(trained())
        assert listed == found[: len(listed)]
        assert warnings.advice.split("\n") == [f"! {each.summary}" for each in found[len(listed) :]]
        await user.press("2", "a", "slash", *"zebra")
        await user.sees("1 of 129")


async def test_a_selection_takes_a_label_and_those_that_have_it_get_no_mark(launch, own_run):
    run = own_run()
    async with launch(run) as user:
        await user.sees("Where to look")
        await user.press("2", "a", "slash", *"twin-a", "enter", "x", "slash", "ctrl+u")
        await user.press(*"lemon melon good", "enter", "asterisk", "l", *"fruit", "enter")
        await user.sees("2 corrections")
        assert Marks(run).current == {"twin-b": Mark("twin-b", "fruit")}
        await user.press("u")
        assert Marks(run).current == {"twin-a": Mark("twin-a", excluded=True)}


async def test_the_maps_box_is_searched_zoomed_listed_and_relabelled(launch, own_run):
    run = own_run()
    tg.corpus_map(run, threads=1)
    async with launch(run, (140, 40)) as user:
        await user.sees("Where to look")
        await user.press("5")
        await user.sees("By label")
        await user.press("slash", *"zebra", "enter")
        await user.sees("1 document", 'only "zebra"')
        await user.press("plus", "plus")
        await user.sees("zoom 4×", "apple pear plum mango")
        await user.press("slash", "ctrl+u", "enter", "minus", "minus", *["greater_than_sign"] * 3)
        selected = user.app.screen.query_one("MapView").selection
        assert 1 < len(selected) < 100
        await user.press("l", *"new", "enter")
        ids = np.array(tg.load(run).run.corpus.ids)[selected]
        assert {key: mark.label for key, mark in Marks(run).current.items()} == dict.fromkeys(
            ids, "new"
        )
        await user.press("b")
        await user.sees("Colour by")
        await user.press("down", "down", "enter")
        await user.sees("By error", "✗ wrong")
        await user.press("enter")
        await user.sees(f"{len(ids)} of {len(ids)} documents")
