from pathlib import Path

import textgraph_tui as tg
from tests.analysis.test_recall import hunted_rows, skewed_rows
from tests.samples import write_rows
from textgraph_tui.events import silent


async def test_a_run_is_exported_and_evaluated_and_shows_its_drift(launch, trained):
    rows = [{"text": f"[/sourdough] rye loaf{at}", "label": "fruit"} for at in range(30)]
    write_rows(Path("new.jsonl"), rows)
    async with launch(trained()) as user:
        await user.sees("Deploy")
        await user.press("D")
        await user.sees("Accuracy against coverage", "100%", "◆")
        await user.press("e", "enter")
        await user.sees("Wrote linear.safetensors")
        await user.press("E", *"absent", "enter")
        await user.sees("There is no file absent")
        await user.press("ctrl+u", *"new.jsonl", "enter")
        await user.sees("Drift in", "Deploy", "Try")
        await user.press("D")
        await user.sees("Unknown words", "sourdough", "Most novel texts")
        await user.press("tab", "tab", "enter")
        await user.sees("Document ", "[/sourdough] rye")


async def test_a_recall_is_chosen_and_the_exported_file_keeps_to_it(launch):
    tg.train(skewed_rows(), "linear", output="skewed", report=silent)
    async with launch("skewed") as user:
        await user.sees("Test macro-F1", "Poor recall")
        await user.press("D")
        await user.sees("Finding b", "Precision against recall", "as it is", "◆")
        await user.select("≥ 90%")
        await user.sees("Given b")
        await user.press("escape", "e")
        await user.sees("--recall b=0.9")
        await user.press("enter")
        await user.sees("Wrote skewed.safetensors")
        await user.press("b", *"all", "enter")
        await user.sees("Accuracy against coverage")
    assert tg.load("skewed.safetensors").operating_point.recalls == {"b": 0.9}


async def test_hunted_examples_give_a_threshold_and_no_promise(launch):
    tg.train(hunted_rows(), output="hunted", report=silent)
    async with launch("hunted") as user:
        await user.sees("Deploy")
        await user.press("D", "end")
        screen = await user.sees("Finding b", "of 20 examples", "25 more examples")
        assert "Promise" not in screen
        await user.press("e", "enter")
        await user.sees("Wrote hunted.safetensors")
    assert list(tg.load("hunted.safetensors").operating_point.thresholds) == ["b"]


async def test_a_saved_evaluation_says_when_it_cannot_tell(launch, trained):
    rows = [{"text": text, "label": "fruit"} for text in ("plum pear", "oboe harp")]
    tg.evaluate(trained(), rows, output="saved", report=silent)
    async with launch("saved") as user:
        await user.sees("Deploy")
        await user.press("D")
        await user.sees("Cannot tell", "With 2 new documents", "Label shares", "Score", "oboe harp")


async def test_a_words_only_model_is_distilled_from_a_network(launch, trained):
    async with launch(trained("textgcn")) as user:
        await user.sees("Deploy")
        await user.press("D")
        await user.sees("Words only")
        await user.press("O", "enter")
        await user.sees("Wrote textgcn-words.safetensors", "distilled")
