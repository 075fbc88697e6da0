import asyncio
import os
import pty
import select
import shlex
import signal
import subprocess
import sys

import psutil
import pytest

from textgraph_tui.analysis.history import History
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.hyperparameters import TextGCNSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.runs.folders import list_runs, runs_folder
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.tui.navigation import Train, Watch
from textgraph_tui.tui.widgets.curves import Plot


async def start_training(user, data, **settings):
    settings = TextGCNSettings(**{"epochs": 10**6, "patience": 10**6} | settings)
    user.app.post_message(Train(TrainRequest(str(data), "textgcn", settings)))


async def choose_model(user, name):
    await user.sees("3 Model")
    await user.press("home", *["down"] * list(MODELS).index(name))
    await user.sees(f"--model {name}")


async def test_from_a_file_to_an_explained_document(launch, separable):
    async with launch() as user:
        await user.sees("Known corpora", "pydoc", "separable.jsonl")
        await user.press("tab")
        await user.sees('text from "text"', "fruit 40", "median")
        await user.press("enter")
        await choose_model(user, "textgcn")
        await user.sees("Yao, Mao and Luo", "1 Data", "fruit0")
        await user.press("enter")
        await user.sees("Finished", "test 100.00%", "◆")
        await user.press("enter")
        await user.sees("0 errors in 30 test documents")
        await user.press("2", "a", "enter")
        await user.sees("Document fruit0", "Why fruit?", "words by contribution")


async def test_a_known_corpus_is_not_downloaded_by_looking_at_it(launch, home):
    async with launch() as user:
        await user.press("down", "down")
        await user.sees("7,674 documents in 8 classes", "will first download")
        assert not home.exists()
        await user.press("enter", "enter")
        await user.sees("Failed", "Could not download")


async def test_the_form_mends_a_column_and_shows_the_command(launch, textgraph, tmp_path):
    (tmp_path / "my data.csv").write_text("words,label\n" + "a b,x\nc d,y\n" * 9)
    async with launch(size=(140, 50)) as user:
        await user.press("slash")
        await user.type("nothing")
        await user.press("enter")
        await user.sees("does not exist")
        await user.press("ctrl+u", *"my")
        await user.sees("my data.csv  ")
        await user.press("right", "enter")
        await choose_model(user, "linear")
        await user.sees('no column "text"', "a b", "none: choose one")
        await user.press("shift+tab", "shift+tab", "enter", "down", "enter")
        await user.sees('text from "words"')
        await user.press("tab", "tab", "tab", "enter", "tab", *"-1")
        await user.sees("c cannot be -1")
        await user.press("ctrl+u", "2")
        await user.sees("--set c=2.0 --text-column words")
        await user.press("ctrl+y")
        command = shlex.split(user.app.clipboard)
    assert command[:3] == ["textgraph", "train", "my data.csv"]
    assert textgraph(*command[1:], "--json").json["status"] == "finished"


async def test_stopping_keeps_the_best_weights(launch, separable):
    async with launch() as user:
        await start_training(user, separable)
        await user.sees("at most", "left", "memory", "best")
        await user.press("X")
        await user.sees("Stopped. Accuracy")
        await user.press("enter")
        await user.sees("1 Overview")


async def test_a_killed_run_fails_and_the_app_goes_on(launch, separable):
    async with launch() as user:
        await start_training(user, separable)
        await user.sees("at most")
        user.app.jobs.training[0].process.kill()
        await user.sees("Failed", "killed")
        await user.press("r")
        await user.sees("› Runs", "failed", "killed")


async def test_a_loss_that_is_not_finite_shows_its_cause(launch, separable):
    async with launch() as user:
        await start_training(user, separable, learning_rate=1e30)
        await user.sees("Failed", "not finite")
        await user.press("enter", "escape")
        await user.sees("Choose a corpus")


async def test_a_shells_run_is_followed_and_outlives_the_app(launch, training):
    process, folder = training
    async with launch(folder) as user:
        await user.sees("at most")
        await user.press("q")
    assert process.poll() is None
    async with launch(folder) as user:
        await user.sees("at most")
        await user.press("X")
        await user.sees("Stopped. Accuracy")


@pytest.mark.parametrize("leave", [False, True])
async def test_quitting_asks_about_a_run_in_training(launch, separable, leave):
    async with launch() as user:
        await start_training(user, separable)
        await user.sees("at most")
        [job] = user.app.jobs.training
        await user.press("q")
        await user.sees("1 run is still training")
        await user.press(*["down"] * leave, "enter")
    try:
        assert job.is_running == leave
        assert RunRecord.load(job.run).status is (Status.RUNNING if leave else Status.STOPPED)
    finally:
        job.kill()


def test_a_lost_terminal_leaves_no_process():
    ours, theirs = pty.openpty()

    def wait_for(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], 60)[0], seen[-2000:]
            seen += os.read(ours, 1 << 16)

    command = [sys.executable, "-m", "textgraph_tui", "tui", "pydoc"]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as app:
        os.close(theirs)
        try:
            wait_for(b"--model")
            os.write(ours, b"\r")
            wait_for(b"memory")
            children = psutil.Process(app.pid).children()
            os.close(ours)
            app.send_signal(signal.SIGHUP)
            app.wait(60)
        finally:
            app.kill()
    assert children
    assert not any(child.is_running() for child in children)
    assert list_runs(runs_folder())[0][1].status is not Status.FAILED


async def test_runs_are_replayed_overlaid_and_compared(launch, own_run):
    own_run("linear"), own_run("textgcn")
    async with launch() as user:
        await user.press("r")
        await user.sees("linear", "textgcn", "finished")
        await user.press("g")
        await user.sees("Finished")
        await user.press("P")
        await user.sees("Replay:")
        await user.press("escape", "c")
        await user.sees("Select two runs")
        await user.press("space", "space", "g")
        await user.sees("2 runs", "Validation curves", "linear  ✓", "textgcn  ✓")
        await user.press("escape", "c")
        await user.sees(
            "On 32 test documents", "McNemar", "Only the first is right", "93.75% (79.9%"
        )


async def test_a_run_saved_elsewhere_is_listed_and_has_no_empty_plot(launch, textgraph, separable):
    textgraph("train", separable, "-m", "linear", "-o", "mine")
    async with launch() as user:
        await user.press("r")
        await user.sees("mine", "finished")
        await user.press("g")
        assert "Loss" not in await user.sees(
            "Fitting", "test baseline", "by coverage of test", "▀▀ Accuracy"
        )


async def test_the_default_model_has_a_curve_of_its_learners(launch, textgraph, separable):
    run = textgraph("train", separable, "--threads", 1, "--json").json["run"]
    [first, *_] = textgraph("curves", run, "--learners", "--json").json
    async with launch(run) as user:
        await user.sees("Where to look")
        await user.press("g")
        await user.sees("Accuracy of the blend", "●", first["learner"], f"{first['accuracy']:.1%}")


async def test_an_untouched_form_sets_nothing(launch, separable):
    async with launch(separable) as user:
        await user.sees("3 Model")
        await user.press("tab", "enter")
        await user.sees("characters")
        assert user.app.screen.request().arguments() == TrainRequest(str(separable)).arguments()


async def test_a_killed_run_is_continued_with_a_key(launch, training):
    process, folder = training
    process.kill()
    process.wait()
    async with launch(folder) as user:
        await user.sees("Failed", "Continue")
        before = len(History.of(folder).epochs)
        await user.press("C")
        await user.sees("X Stop")
        while RunRecord.load(folder).status is not Status.RUNNING or (
            len(History.of(folder).epochs) <= before
        ):
            assert "Failed" not in await user.sees("X Stop")
            await asyncio.sleep(0.05)
        await user.press("X")
        await user.sees("Stopped", "Explore")


async def test_work_that_ends_while_its_screen_closes_draws_nothing(launch, trained):
    async def draw_until_cancelled(plot):
        while True:
            plot.clear()
            await asyncio.sleep(0)

    async with launch() as user:
        user.app.post_message(Watch([trained()]))
        await user.sees("Finished")
        page = user.app.screen
        worker = page.run_worker(draw_until_cancelled(page.query(Plot).first()))
        await user.app.pop_screen()
    assert worker.is_cancelled


async def test_both_stages_and_both_parts_of_a_joint_model_are_shown(launch, trained):
    async with launch(trained("mfegcn")) as user:
        await user.sees("mfegcn")
        await user.press("g")
        await user.sees("fine-tuning", "joint training", "On test, alone: encoder")


async def test_a_long_stage_name_hides_no_other_fact(launch, own_run):
    events = own_run("textgcn") / "events.jsonl"
    events.write_text(events.read_text().replace('"training"', f'"{"long " * 12}"'))
    async with launch(events.parent) as user:
        await user.sees("textgcn")
        await user.press("g")
        await user.sees("Stage long", "elapsed")


def test_a_path_in_place_of_a_command_opens_the_app(textgraph, separable, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr("textgraph_tui.cli.on_terminal", lambda: True)
    monkeypatch.setattr("textgraph_tui.tui.app.run_app", lambda target: opened.append(target) or 0)
    (tmp_path / "runs").mkdir()
    assert [textgraph(each).code for each in (separable, "runs", "nothing")] == [0, 0, 2]
    assert opened == [str(separable)]
