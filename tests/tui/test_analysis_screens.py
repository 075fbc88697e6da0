import random
import shutil

import pytest
from rich.cells import cell_len

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows
from textgraph_tui.runs.marks import Mark, Marks
from textgraph_tui.utils.display import percent

BOTH_SIZES = pytest.mark.parametrize("size", [(80, 24), (170, 50)])


async def test_the_list_opens_on_the_mistakes_and_is_searched_filtered_and_sorted(launch, trained):
    async with launch(trained(), (100, 24)) as user:
        await user.sees("Where to look")
        await user.press("2")
        await user.sees("2 of 129 documents", "wrong-test ", "wrong-test-2", "✗ fruit")
        await user.press("w")
        await user.sees("30 of 129", "✓")
        await user.press("a", "slash", *"ZEBRA")
        await user.sees("1 of 129", "wrong-test")
        await user.press("escape", "a", "f", *["down"] * 8, "x", "enter")
        await user.sees('cannot be "x"')
        await user.press("backspace", "2", "enter")
        screen = await user.sees("2 of 129", "max length 2")
        assert screen.index("▸empty") < screen.index(" unlabelled")
        await user.press("S")
        await user.sees("▸unlabelled")
        await user.press("s")
        await user.sees("by id ↓")


@BOTH_SIZES
async def test_a_class_and_a_cell_open_their_documents(launch, trained, size):
    async with launch(trained(), size) as user:
        await user.sees("Where to look")
        await user.press("3")
        await user.sees("2 errors in 32 test documents", "Precision", "90.9%")
        await user.press("enter")
        await user.sees("› Class fruit", "Rivals", "Top words", "Typical texts")
        await user.press("w")
        await user.sees("1 of 129", "label fruit", "wrong-test-2")
        await user.press("escape", "escape", "v")
        await user.sees("validation documents")
        await user.press("4")
        await user.sees("Confused pairs", "fruit → music: 1 document")
        await user.press("down", "tab")
        await user.sees("metal → fruit: 1 document")
        await user.press("enter")
        await user.sees("label metal, predicted fruit", "wrong-test ")


@pytest.mark.parametrize("model", ["linear", "textgcn"])
async def test_the_document_agrees_with_inspect(launch, trained, textgraph, model):
    plain = textgraph("inspect", trained(model), "wrong-test-2", "--json").json
    against = textgraph(
        "inspect", trained(model), "wrong-test-2", "--against", "fruit", "--json"
    ).json
    async with launch(trained(model), (170, 50)) as user:
        await user.open_document("wrong-test-2")
        await user.sees(
            "fruit predicted as music",
            "Exact:",
            *(percent(value) for value in plain["probabilities"].values()),
            *(f"{each['contribution']:+.2f}" for each in plain["words"]),
            *(f"{each['id']} " for each in plain["neighbors"][:5]),
        )
        await user.press("d")
        await user.sees(
            "Why music rather than fruit?",
            *(f"{each['contribution']:+.2f}" for each in against["words"]),
        )


async def test_a_words_sign_shows_without_colour(launch, trained):
    async with launch(trained()) as user:
        await user.sees("Where to look")
        await user.press("t", *"violin flute nickel")
        await user.sees("Why music?", "\n│ nickel ")
        styles = {
            segment.text: segment.style for segment in user.app.screen.view.text.render_line(0)
        }
        assert styles["violin"].underline and not styles["violin"].strike
        assert styles["nickel"].strike and not styles["nickel"].underline


async def test_walking_to_a_word_and_a_neighbour_and_back(launch, trained):
    async with launch(trained("textgcn")) as user:
        await user.open_document("leak-b")
        await user.press("z", "tab", "tab", "s")
        await user.sees("Words by edge weight")
        await user.press("enter")
        await user.sees("› Word ", "music 100%", "PMI")
        await user.press("z", "enter")
        await user.sees("Training documents of music")
        await user.press("enter")
        await user.sees("› Document music")
        await user.press("escape", "escape", "tab", "enter")
        await user.sees("(1 of 10)")
        await user.press("n")
        await user.sees("(2 of 10)")
        await user.press("o")
        await user.sees("Where to look")


async def test_the_prediction_follows_the_typing(launch, trained):
    async with launch(trained()) as user:
        await user.open_document("leak-b")
        await user.press("t")
        await user.sees("Predicted music")
        await user.type("nickel silver bronze zinc ")
        await user.sees("Predicted metal", "was music", "Why metal?")
        await user.press("escape", "escape", "t")
        await user.sees("no known word")


async def test_fixing_labels_exporting_and_retraining(launch, own_run, tmp_path):
    run = own_run()
    async with launch(run) as user:
        await user.open_document("wrong-test-2")
        await user.press("l", *"mus", "enter")
        await user.sees("✎ → music")
        assert Marks(run).current == {"wrong-test-2": Mark("wrong-test-2", "music")}
        await user.press("escape", "6")
        await user.sees("suspect labels", "iron zinc copper steel brass")
        await user.press("asterisk", "y", "1")
        await user.select("1 text in both training and test")
        await user.press("x", "u", "end", "x", "escape", "8")
        await user.sees("3 relabelled (✎), 1 excluded (⊘)", "3 corrections")
        await user.press("e", "enter")
        await user.sees("Wrote 128 documents")
        await user.press("e", "enter")
        await user.sees("already exists")
        await user.press("escape", "R")
        # Both runs are scored against the labels from before the corrections.
        await user.sees("› Compare", "On 32 test documents", "+0.00 points", seconds=60)
    assert (
        "wrong-train,iron zinc copper steel brass,metal"
        in (tmp_path / "flawed-corrected.csv").read_text()
    )


async def test_the_mouse_alone_gets_around(launch, trained):
    async with launch(trained()) as user:
        await user.click("3 Classes")
        await user.click("Recall")
        await user.sees("sorted by Recall")
        await user.click("metal", times=2)
        await user.sees("Rivals")
        await user.click("fruit", times=2)
        await user.click("apple pear plum mango zebra", times=2)
        await user.sees("Why fruit?", "words by contribution")
        await user.click("mango")
        await user.sees("› Word mango")
        await user.click("Back")
        await user.sees("› Document wrong-test")


async def test_help_the_palette_and_the_theme(launch, trained):
    async with launch(trained()) as user:
        await user.sees("Where to look", "? Help")
        await user.press("question_mark")
        await user.sees("Where the model is wrong", "Show the score and the findings")
        await user.press("escape", "ctrl+p", *"confusion matrix")
        await user.sees("Show the confused pairs")
        await user.pilot.pause(0.3)
        await user.press("enter")
        await user.sees("Confused pairs")
        await user.press("T")
        assert not user.app.current_theme.dark


async def test_users_text_stays_text_on_every_screen(launch, own_run, tmp_path):
    run = own_run(corpus="awkward", name="[urgent]")
    tg.corpus_map(run, threads=1)
    own_run("textgcn", "awkward", name="[b]\x1b[0m")
    shutil.copy(run / "documents.jsonl", tmp_path / "[urgent] \x1b[31m.jsonl")
    steps = [
        (["tab"], "see [/url]"),
        (["enter"], "textgraph train '[urgent] ␛[31m.jsonl'"),
        (["escape", "r"], "[b]␛[0m"),
        (["space", "space", "g"], "Validation curves"),
        (["escape", "c"], "McNemar"),
        (["escape", "enter"], "␛[31mred␛]0;title␇"),
        (["2"], "Nearest training documents"),
        (["f", "down", "down", "down", "enter"], "see [/url]"),
        (["escape", "escape", "enter"], "words by contribution"),
        (["d"], "שלום مرحبا 宽字符 😀"),
        (["l"], "Label for"),
        ([*"[/x]", "enter"], "→ [/x]"),
        (["u"], "Undid"),
        (["x", "t"], "Predicted"),
        (["escape", "right", "enter"], "Class association"),
        (["z", "enter"], "Training documents of"),
        (["o", "3"], "see [/url]"),
        (["enter"], "Typical texts"),
        (["m"], "or rename it"),
        ([*"[/y]", "enter"], "→ [/y]"),
        (["escape", "4"], "Confused pairs"),
        (["enter"], "predicted as"),
        (["escape", "5"], "zoom 1×"),
        (["6"], "suspect label"),
        (["7"], "By length"),
        (["8"], "Marked documents"),
        (["e"], "[urgent] ␛[31m-corrected.csv"),
    ]
    async with launch(size=(170, 50)) as user:
        for keys, expected in steps:
            await user.press(*keys)
            screen = await user.sees(expected, "[urgent]", seconds=20)
            assert not {"\x1b", "\x07", "\u202e"} & set(screen)
            assert {cell_len(line) for line in screen.split("\n")} == {170}


async def test_hundreds_of_classes_and_a_very_long_text(launch, textgraph, tmp_path):
    rows = [
        {"id": f"d{at}", "text": f"w{at % 300} x n{at}", "label": f"c{at % 300}", "split": split}
        for at, split in enumerate(["train"] * 900 + ["test"] * 300)
    ]
    rows.append(
        {"id": "long", "text": "x y\n" * 20_000 + "w7 THE END", "label": "c7", "split": "train"}
    )
    textgraph("train", write_rows(tmp_path / "a.jsonl", rows), "-m", "linear", "-o", "run")
    async with launch("run") as user:
        await user.open_document("long")
        await user.press("z")
        await user.app.workers.wait_for_complete(
            [each for each in user.app.workers if each.node is user.app.screen.view.text] or None
        )
        await user.press("end")
        await user.sees("THE END")
        await user.press("escape", "4", "tab", *["pagedown"] * 30)
        await user.sees("[1]", "1 document, 100.0%")


async def test_a_run_deleted_under_the_app_is_a_message(launch, own_run):
    run = own_run()
    async with launch(run) as user:
        await user.sees("Where to look")
        await user.press("2")
        await user.sees("wrong-test")
        shutil.rmtree(run)
        await user.press("x")
        await user.sees("moved", "deleted.")  # the path decides where the message wraps
        await user.press("enter", "escape", "5")
        await user.sees("There is no run")


@pytest.mark.parametrize(("seed", "size"), [(0, (80, 24)), (1, (40, 12))])
async def test_random_keys_break_nothing(launch, textgraph, tmp_path, seed, size):
    textgraph(
        "train", write_rows(tmp_path / "a.jsonl", separable_rows(2)), "-m", "linear", "-o", "run"
    )
    keys = [
        *"1234678aflxunptsSvwgcodimyz*?/][",
        "tab",
        "down",
        "end",
        "left",
        *["enter", "escape"] * 3,
    ]
    draw = random.Random(seed)
    async with launch("run", size) as user:
        await user.sees("Where to look")
        for _ in range(60):
            if len(user.app.screen_stack) < 3:
                await user.press("slash", *"run", "enter")
            await user.press(draw.choice(keys))
        assert user.app.is_running
