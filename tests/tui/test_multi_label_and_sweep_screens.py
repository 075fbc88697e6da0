from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.marks import Marks


async def test_a_multi_label_mistake_is_explained_and_mended(launch, own_run):
    run = own_run("linear", "tagged")
    async with launch(run) as user:
        await user.sees("Test micro-F1", "subset accuracy", "metal → music")
        await user.press("4")
        await user.sees("3 errors in 63 test documents", "1 confused pair")
        await user.press("2", "slash", *"missed", "enter")
        await user.sees("1 of 243")
        await user.press("enter")
        await user.sees("fruit, metal predicted as fruit", "Why fruit?", "metal ✓")
        await user.press("d")
        await user.sees("Why not metal?")
        await user.press("l")
        await user.sees("Add or remove a label", "[x] metal", "[ ] music")
        await user.press(*"metal", "enter")
        await user.sees("1 correction")
        assert Marks(run).current["missed"].label == ("fruit",)
        await user.press("l", *"metal", "enter")
        assert Marks(run).current == {}


async def test_a_folder_of_runs_opens_ranked_and_two_can_be_compared(
    launch, request_for, separable, tmp_path
):
    for words in (100, 2):
        request = request_for(separable, "linear", graph=GraphSettings(max_words=words))
        train(request, tmp_path / "sweep" / str(words))
    async with launch(tmp_path / "sweep") as user:
        screen = await user.sees("max_words=100", "max_words=2")
        assert screen.index("max_words=100") < screen.index("max_words=2")
        await user.press("s")
        assert user.screen.index("max_words=100") > user.screen.index("max_words=2")
        await user.press("space", "c")
        await user.sees("The first run is better", "Macro-F1")
