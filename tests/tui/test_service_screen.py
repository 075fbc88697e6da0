from pathlib import Path

from tests.samples import write_rows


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
