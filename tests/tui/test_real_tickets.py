"""The app on a table with a subject, an HTML body, emoji, and long and short texts."""

import asyncio
import random

import pytest
from rich.cells import cell_len

import textgraph_tui as tg
from tests.labelling.tables import write_table
from tests.samples import TOPICS
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.events import Progress
from textgraph_tui.tui import activity
from textgraph_tui.tui.emoji import with_simple_emoji
from textgraph_tui.tui.jobs import Jobs

EMOJI = ["❤️", "👍🏽", "👨‍👩‍👧", "1️⃣", "🤷‍♀️", "🏳️‍🌈", "🏴󠁧󠁢󠁳󠁣󠁴󠁿", "😡"]
LINES = 12


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    draw, rows = random.Random(0), []
    for at in range(150):
        label = list(TOPICS)[at % 3]
        words = draw.sample(TOPICS[label], 3)
        body = f"<p>Is it the {words[1]} or is it my {words[2]}, zq{at}x?</p>"
        subject = f"{EMOJI[at % len(EMOJI)]} {words[0]}"
        rows.append({"ticket_id": f"T{at}", "subject": subject, "body": body, "label": label})
    rows[0]["body"] += "".join(f"<p>Line {at} of many</p>" for at in range(LINES))
    rows += [row | {"ticket_id": f"copy{at}"} for at, row in enumerate(rows[-3:])]
    rows = [row | {"desk": "ab"[at % 2]} for at, row in enumerate(rows)]
    return write_table(tmp_path_factory.mktemp("tickets") / "tickets.csv", rows)


@pytest.fixture(scope="module")
def run(table):
    reading = tg.ReadSettings(text_column=("subject", "body"))
    tg.train(table, "linear", reading=reading, output=table.parent / "run", report=print)
    return table.parent / "run"


@pytest.mark.parametrize("emoji", EMOJI)
def test_an_emoji_is_drawn_as_one_code_point_in_as_many_cells(emoji):
    drawn = with_simple_emoji(f"a{emoji}b")
    assert drawn.replace(" ", "") == f"a{emoji[0]}b"
    assert sum(map(cell_len, drawn)) == cell_len(f"a{emoji}b")


def test_a_joiner_between_letters_stays():
    assert with_simple_emoji("ශ්‍රී 🇩🇪") == "ශ්‍රී 🇩🇪"


def test_the_drawing_has_content_words_that_other_documents_have(run):
    opened = OpenRun(run)
    position = opened.run.positions["T3"]
    explanation = opened.attribution(position).explain()
    drawn = opened.neighborhood(position, explanation)
    assert {"the", "zq3x"} <= explanation.words.keys()
    assert {each.word for each in drawn.branches} == explanation.words.keys() & {*TOPICS["fruit"]}
    assert all(each.documents for each in drawn.branches)
    assert drawn.unshared == ["zq3x"]


async def test_a_text_gets_the_rows_that_it_needs(launch, run):
    async with launch(run, (120, 40)) as user:
        await user.open_document("T0")
        screen = await user.sees(f"Line {LINES - 1} of many", "desk: a")
        assert "<p>" not in screen and "ticket_id" not in screen
        await user.press("escape", "slash", "ctrl+u", *"T120", "enter", "enter")
        await user.sees("Document T120", "words by contribution", "* in no other training text")
        await user.settled_screen()
        assert user.app.screen.view.text.size.height <= 4


async def test_warnings_are_one_row_and_no_line_depends_on_the_terminal(launch, run):
    warnings = [each.summary for each in tg.findings(run) if each.kind == "warning"]
    async with launch(run, (120, 40)) as user:
        await user.settled_screen()
        await user.press("end")
        screen = await user.sees(f"{len(warnings)} in all", *(each[:40] for each in warnings))
        assert screen.count("! Warning") == 1
        await user.press("2")
        lines = (await user.sees("👨")).split("\n")
        # A terminal that joins nothing gives each code point its own width.
        assert {sum(map(cell_len, line)) for line in lines} == {120}


async def test_set_up_joins_several_text_columns(launch, table):
    async with launch(table, (120, 40)) as user:
        await user.sees("Text: body", "and no more")
        user.app.screen.query_one("#and-choice").focus()
        await user.press("enter", "down", "down", "enter")
        await user.sees("Text: subject", "and body", "--text-column subject --text-column body")
        await user.press("enter", "down", "down", "enter")
        await user.sees("and no more")
        assert user.app.screen.request().reading.text_column == ("subject",)


async def test_the_heading_shows_long_work_until_it_ends(launch, monkeypatch):
    monkeypatch.setattr(activity, "_SECONDS_UNSHOWN", 0)
    async with launch() as user:
        with user.app.jobs.activity.showing("Starting") as report:
            await user.sees("Starting…")
            report(Progress("Counting", 0.5))
            await user.sees("Counting ━━━━━·····  50%")
        await user.press()
        assert "Counting" not in user.screen


async def test_a_child_process_reports_its_progress(own_run, monkeypatch):
    monkeypatch.setattr(activity, "_SECONDS_UNSHOWN", 0)
    jobs, shown = Jobs(), set()
    finishing = asyncio.ensure_future(jobs.start(["map", str(own_run())]).finish())
    while not finishing.done():
        shown.add(str(jobs.activity))
        await asyncio.sleep(0.01)
    await finishing
    assert any(each.startswith("Laying out the map") for each in shown)
    assert str(jobs.activity) == ""
