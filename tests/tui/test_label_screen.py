"""The labelling screen, driven by keys."""

import asyncio
import threading
from contextlib import asynccontextmanager
from unittest.mock import patch

import pytest
from textual import events

import textgraph_tui as tg
from tests.labelling.tables import (
    RARE,
    read_table,
    tagged_texts,
    texts,
    true_label,
    with_model_labels,
    with_rare_class,
    write_table,
)
from tests.samples import AWKWARD
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.slices import data_columns
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.events import Progress, silent
from textgraph_tui.labelling.answers import label_of
from textgraph_tui.labelling.session import LabellingSession
from textgraph_tui.tui.navigation import Label


@pytest.fixture
def tickets(tmp_path):
    return write_table(tmp_path / "tickets.csv", texts(12))


@pytest.fixture
def labelling(launch):
    @asynccontextmanager
    async def start(data, size=(80, 24), answers=None):
        async with launch(size=size) as user:
            source = tg.label(data, answers=answers) if answers else TrainRequest(str(data))
            user.app.post_message(Label(source))
            await user.sees("› Label")
            yield user

    return start


def on_disk(data):
    return {each.text: each.label for each in tg.label(data).documents() if each.label}


async def caught_up(user, *texts):
    async with asyncio.timeout(30):
        while "learning…" in await user.sees("› Label", " labelled"):
            await asyncio.sleep(0.02)
    return await user.sees(*texts)


async def training_command(user):
    """Press the key that trains. So small a job may end before the key has been handled."""
    jobs = user.app.jobs
    with patch.object(jobs, "start", wraps=jobs.start) as start:
        await user.press("ctrl+r")
        await user.sees("› Curves")
    command, folder = start.call_args.args
    jobs.of_run(folder).kill()
    return command


def asked(user):
    return user.screen.split("\n")[3].strip("│ ")


async def test_make_find_accept_skip_undo_export_and_train(labelling, tickets):
    first = tg.label(tickets)
    first.label("0", "fruit")
    first.label("1", "metal")
    async with labelling(tickets) as user:
        await caught_up(user, "2 of 36 labelled")
        while true_label(text := asked(user)) != "music":
            await user.press("enter")  # the model knows these two classes
            assert on_disk(tickets)[text] == true_label(text)
        await user.type("music")
        await user.sees("music (new class)")
        await user.press("enter")
        assert on_disk(tickets)[text] == "music"
        assert asked(user) != text

        await user.press("ctrl+n")
        await user.sees("Saved: skipped")
        await user.press("ctrl+z", "ctrl+z")
        assert asked(user) == text
        assert text not in on_disk(tickets)
        await user.press("m", "e", "up", "enter")
        assert on_disk(tickets)[text] == "me"
        await user.press("m", "e", "f2", "end", "l", "o", "d", "y", "enter")
        assert on_disk(tickets)[text] == "melody"

        await user.press("ctrl+e", "enter")
        await user.sees("Wrote 36 documents")
        rows = read_table("tickets-labelled.csv")
        assert {row["text"]: row["label"] for row in rows if row["label"]} == on_disk(tickets)
        command = await training_command(user)
        trained_on = tg.read(command[command.index("train") + 1])
        assert {each.text: each.label for each in trained_on if each.label} == on_disk(tickets)


async def test_find_an_example_hunt_for_more_and_go_back(labelling, tmp_path):
    data = write_table(tmp_path / "sky.csv", with_rare_class())
    async with labelling(data) as user:
        await caught_up(user)
        await user.press("ctrl+f", *"zzz")
        await user.sees("No text has any word")
        await user.press("ctrl+u", *"quasar", "enter")
        await user.sees("Texts like quasar")
        assert asked(user) == RARE[0]
        await user.press(*"sky", "enter", "s", "ctrl+l")
        await user.sees("Hunting sky", "1 found")
        await user.press("enter")
        await user.sees("2 found")
        assert set(on_disk(data)) < set(RARE)

        text = asked(user)
        await user.press("ctrl+n")
        await user.sees("Saved: not sky")
        await user.press("ctrl+z")
        assert asked(user) == text
        await user.press("ctrl+o")
        assert on_disk(data)[text] == "none of these"
        await user.press("escape")
        assert "Hunting" not in await user.sees("Estimated accuracy", "3 of 98 labelled")


async def test_several_classes_are_ticked_and_the_border_says_what_enter_gives(labelling, tmp_path):
    data = write_table(tmp_path / "posts.csv", tagged_texts(30))
    tg.label(data, reading=tg.ReadSettings(multi_label=True)).label("0", [])
    async with labelling(data) as user:
        await caught_up(user, "Tab ticks")
        text = asked(user)
        await user.press("a", "tab", "b", "tab", "c")
        await user.sees("⏎ a, b, c")
        await user.press("escape", "a", "tab")
        await user.sees("[ ] a", "[x] b", "⏎ b ")
        await user.press("d", "enter")
        assert on_disk(data) == {text: ("b", "d")}
        await user.press("ctrl+o")
        await user.sees("3 of 30 labelled · 2 classes")
        assert "--multi-label" in await training_command(user)


async def test_with_no_class_ticked_enter_gives_the_one_under_the_cursor(labelling, tmp_path):
    data = write_table(tmp_path / "posts.csv", tagged_texts(30))
    session = tg.label(data, reading=tg.ReadSettings(multi_label=True))
    session.label("0", ["a"])
    session.label([str(at) for at in range(1, 25)], [])
    async with labelling(data) as user:
        await caught_up(user, "▸[ ] a", "⏎ a ")
        await user.press("question_mark")
        await user.sees("Tick or untick")
        await user.press("escape", "ctrl+t")
        await user.sees("a (1)")


async def test_a_ticket_is_shown_once_and_without_its_markup(launch, tmp_path):
    rows = [
        {"id": f"T{at}", "via": "chat", "subject": "Hello", "body": f"<html><p>{text}</p></html>"}
        for at, text in enumerate(texts(4))
    ]
    reading = tg.ReadSettings(text_column=["subject", "body"])
    session = tg.label(write_table(tmp_path / "tickets.csv", rows), reading=reading, report=silent)
    async with launch(size=(120, 36)) as user:
        user.app.post_message(Label(session))
        await caught_up(user, "via: chat")
        await user.press("a", "enter")
        screen = await user.sees('Saved: a for "Hello')
        assert not any(each in screen for each in ("<p>", "subject:", "id:"))
    for row in rows:
        session.label(row["id"], true_label(row["body"].replace(">", " ").replace("<", " ")))
    request = session.training_request()
    run = tg.train(request.data, "linear", reading=request.reading, report=silent)
    assert data_columns(OpenRun.of(run)) == ["via"]


async def test_keys_that_are_typed_ahead_go_to_their_own_texts(labelling, tickets):
    async with labelling(tickets) as user:
        for key in [*"one", "enter", *"twox", "backspace", "enter", "ctrl+n", *"on", "enter"]:
            user.app.post_message(events.Key(key, key if len(key) == 1 else None))
        await user.sees("3 of 36 labelled")
    assert list(map(label_of, tg.label(tickets).log.answers()))[::-1] == ["one", "two", None, "one"]


async def test_topics_and_groups_label_several_texts_as_one_step(labelling, tickets):
    async with labelling(tickets, size=(130, 30)) as user:
        await caught_up(user, "Similar texts")
        await user.press("ctrl+t")
        await user.sees("3 topics")
        await user.press("enter", "a", "enter")
        await user.sees('Label 8 texts as "a"')
        await user.press("space", "enter")
        await user.sees("a (7)")
        assert len(set(map(true_label, on_disk(tickets)))) == 1

        await user.press("escape")
        await caught_up(user, "7 of 36 labelled")
        await user.press("b", "ctrl+g")
        await user.sees('Label 9 texts as "b"')
        await user.press("enter")
        await user.sees("16 of 36 labelled")
        await user.press("ctrl+z")
        await user.sees("7 of 36 labelled", "Undone: b for")
        await user.press("ctrl+c")
        assert user.app.return_code == 0


async def test_it_estimates_accuracy_in_the_background(labelling, tickets):
    session = tg.label(tickets)
    for _ in range(12):
        document = session.next_question().document
        session.label(document.id, true_label(document.text))
    async with labelling(tickets) as user:
        await user.sees("on 6 random texts", f"Nearest label: {true_label(asked(user))}")
        assert "by labels given" not in await user.sees("A curve follows")
        await user.press("enter", "enter", "enter")
        await user.sees("by labels given", "◆")


async def test_awkward_texts_and_labels_stay_text_to_the_end(labelling, tmp_path):
    data = write_table(tmp_path / "[b].csv", [" ".join(AWKWARD)])
    async with labelling(data) as user:
        assert "\x1b" not in await caught_up(user, "see [/url] [urgent]")
        await user.press("question_mark")
        await user.sees("Skip this text")
        await user.press("escape", *"[/x]?", "enter")
        await user.sees("Every text has a label", "Saved: [/x]?")
        await user.press("enter", "ctrl+n", "ctrl+g", "ctrl+r")
        await user.sees("needs two classes")


async def test_it_takes_answers_while_the_graph_is_built_and_leaving_stops_that(
    labelling, tickets, monkeypatch
):
    stopped = threading.Event()

    def endless(self, report):
        try:
            while not stopped.wait(0.05):
                report(Progress("Embedding", 0.5))
        finally:
            stopped.set()

    monkeypatch.setattr(LabellingSession, "catch_up", endless)
    async with labelling(tickets) as user:
        await user.sees("Embedding… 50%", "drawn at random", "You have 0")
        await user.press("a", "enter", "escape")
    assert stopped.wait(10)
    assert list(on_disk(tickets).values()) == ["a"]


async def test_an_answer_that_cannot_be_saved_does_not_advance(labelling, tickets, tmp_path):
    async with labelling(tickets, answers=tmp_path / "gone" / "answers.jsonl") as user:
        await caught_up(user)
        (tmp_path / "gone").write_text("a file where the folder should be")
        text = asked(user)
        await user.press("a", "enter")
        await user.sees("File exists", "0 of 36 labelled")
        assert asked(user) == text


async def test_a_models_doubtful_answer_is_offered_for_review(launch, tmp_path):
    table, wrong = with_model_labels(tmp_path / "tickets.csv")
    session = tg.label(table)
    session.update()
    async with launch(size=(80, 24)) as user:
        user.app.post_message(Label(session))
        await user.sees("60 by a model", "in doubt", 'The model answered "metal"')
        text = asked(user)
        await user.press("enter")
        await user.sees("Saved: fruit")
    assert text in wrong and on_disk(table)[text] == "fruit"
