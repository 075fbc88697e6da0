"""A run that was interrupted goes on, and ends as an unbroken one does."""

import json
import shutil
from dataclasses import replace

import pytest

from textgraph_tui.analysis.history import History
from textgraph_tui.config.settings import ComputeSettings, VectorSettings
from textgraph_tui.events import EpochEnded, Progress
from textgraph_tui.pipeline.train import resume, train
from textgraph_tui.runs import layout, writer
from textgraph_tui.runs.record import RunRecord


def curves(folder):
    return [(each.stage, each.epoch, each.train_loss) for each in History.of(folder).epochs]


def stop_at(stage, epoch):
    def report(event):
        if isinstance(event, EpochEnded) and (event.stage, event.epoch) == (stage, epoch):
            raise KeyboardInterrupt

    return report


def assert_same(folder, unbroken):
    assert curves(folder) == curves(unbroken)
    for name in (layout.WEIGHTS, layout.PREDICTIONS):
        assert (folder / name).read_bytes() == (unbroken / name).read_bytes()
    assert not (folder / layout.CHECKPOINTS).exists()


def test_every_model_goes_on_from_the_middle_of_every_stage(trained, model):
    unbroken = trained(model)
    first, *later = [stage for stage, epoch, _ in curves(unbroken) if epoch == 1]
    folder, record = train(RunRecord.load(unbroken).request, report=stop_at(first, 1))
    for stage in later:
        assert record.status == "stopped"
        _, record = resume(folder, report=stop_at(stage, 1))
    seen = []
    assert resume(folder, report=seen.append)[1].status == "finished"
    assert all(event.epoch > 1 for event in seen if isinstance(event, EpochEnded))
    assert_same(folder, unbroken)


@pytest.mark.parametrize("stage", ["fine-tuning", "joint training"])
def test_a_kill_in_the_middle_of_an_epoch_loses_only_that_epoch(
    textgraph, trained, tmp_path, stage
):
    """The copy is what a kill at that moment would leave, with half a line of events added."""
    unbroken, killed = trained("bertgcn"), tmp_path / "killed"
    live, stages = tmp_path / "live", []

    def copy_once(event):
        if isinstance(event, EpochEnded):
            stages.append(event.stage)
        elif isinstance(event, Progress) and event.task == "Epoch 2" and stages[-1] == stage:
            shutil.copytree(live, killed)
            raise KeyboardInterrupt

    train(RunRecord.load(unbroken).request, live, copy_once)
    with (killed / layout.EVENTS).open("ab") as events:
        events.write(b'{"event": "prog')
    assert RunRecord.load(killed).status == "failed"
    assert textgraph("train", "--resume", killed, "--json").json["status"] == "finished"
    assert_same(killed, unbroken)


def test_epochs_after_the_checkpoint_are_drawn_once(trained, monkeypatch):
    monkeypatch.setattr(writer, "SHARE_OF_TIME", 1e-9)
    unbroken = trained("textgcn")
    folder, stopped = train(RunRecord.load(unbroken).request, report=stop_at("training", 5))
    seen = []
    _, record = resume(folder, report=seen.append)
    assert next(event.epoch for event in seen if isinstance(event, EpochEnded)) == 2
    assert record.seconds > stopped.seconds
    assert_same(folder, unbroken)


def test_it_needs_neither_the_data_nor_the_vectors(request_for, separable, tmp_path):
    (vectors := tmp_path / "vectors.txt").write_text("apple 1 0 2\niron 0 1 1\npiano 3 1 0\n")
    request = request_for(separable, "cnn", {"epochs": 2}, words=VectorSettings(str(vectors)))
    unbroken, _ = train(request)
    folder, _ = train(request, report=stop_at("training", 1))
    separable.unlink()
    vectors.unlink()
    assert_same(resume(folder)[0], unbroken)


def test_a_stop_before_the_checkpoint_is_reached_keeps_the_better_model(trained):
    request = RunRecord.load(trained("bertgcn")).request
    folder, _ = train(request, report=stop_at("joint training", 1))
    weights = (folder / layout.WEIGHTS).read_bytes()

    def stop(event):
        if event == Progress("Assembling the graph"):
            raise KeyboardInterrupt

    _, record = resume(folder, report=stop)
    assert (record.status, record.has_model) == ("stopped", True)
    assert (folder / layout.WEIGHTS).read_bytes() == weights


def test_a_stop_sooner_than_the_last_keeps_the_better_model(trained, monkeypatch):
    monkeypatch.setattr(writer, "SHARE_OF_TIME", 1e-9)
    folder, _ = train(RunRecord.load(trained("textgcn")).request, report=stop_at("training", 9))
    weights = (folder / layout.WEIGHTS).read_bytes()
    resume(folder, report=stop_at("training", 2))
    assert (folder / layout.WEIGHTS).read_bytes() == weights
    resume(folder, report=stop_at("training", 12))
    assert (folder / layout.WEIGHTS).read_bytes() != weights


def test_a_run_goes_on_without_the_gpu_that_it_was_given(request_for, separable):
    folder, record = train(request_for(separable, "textgcn"), report=stop_at("training", 1))
    request = replace(record.request, compute=ComputeSettings(device="cuda:99"))
    replace(record, request=request).save(folder)
    assert resume(folder)[1].status == "finished"


def test_a_run_that_is_training_is_left_alone(textgraph, training):
    outcome = textgraph("train", "--resume", training[1])
    assert (outcome.code, "is running" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "is finished"),
        (["--set", "c=2"], "own data and settings"),
        (["--seed", 1], "own data and settings"),
        (["pydoc"], "own data and settings"),
    ],
)
def test_what_cannot_be_resumed_says_why(textgraph, own_run, flags, cause):
    outcome = textgraph("train", "--resume", own_run(), *flags)
    assert (outcome.code, cause in outcome.err) == (2, True)


def test_a_run_killed_before_it_stored_its_corpus_gives_its_command(textgraph, own_run):
    record = own_run() / layout.RECORD
    record.write_text(json.dumps(json.loads(record.read_text()) | {"status": "running"}))
    (record.parent / layout.CORPUS).unlink()
    outcome = textgraph("train", "--resume", record.parent)
    assert (outcome.code, "--model linear" in outcome.err) == (2, True)


def test_a_damaged_checkpoint_is_named(textgraph, request_for, separable):
    folder, _ = train(request_for(separable, "textgcn"), report=stop_at("training", 1))
    [checkpoint] = (folder / layout.CHECKPOINTS).glob("stage-*")
    checkpoint.write_bytes(checkpoint.read_bytes()[:99])
    outcome = textgraph("train", "--resume", folder)
    assert (outcome.code, checkpoint.name in outcome.err) == (2, True)
    assert RunRecord.load(folder).has_model
