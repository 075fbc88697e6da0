import json
import shutil
import signal

import pytest

import textgraph_tui as tg
from textgraph_tui.runs import layout
from textgraph_tui.runs.edits import Exclude, Relabel
from textgraph_tui.runs.journal import JournalReader
from textgraph_tui.runs.marks import Mark, Marks
from textgraph_tui.runs.record import RunRecord, Status


@pytest.mark.parametrize("way", ["stop", signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_keeps_its_best_weights(textgraph, training, way):
    process, folder = training
    assert RunRecord.load(folder).status is Status.RUNNING
    textgraph("stop", folder) if way == "stop" else process.send_signal(way)
    assert process.wait(60) == 130
    assert b"Traceback" not in process.stderr.read()
    assert RunRecord.load(folder).status is Status.STOPPED
    assert len(textgraph("predict", folder, "-", "--json", stdin=b"apple").json_lines) == 1


def test_a_killed_run_has_failed(textgraph, training):
    process, folder = training
    process.kill()
    process.wait()
    assert RunRecord.load(folder).status is Status.FAILED
    outcome = textgraph("errors", folder)
    assert (outcome.code, "killed" in outcome.err, "--resume" in outcome.err) == (2, True, True)


def test_a_loss_that_is_not_finite_fails_the_run(textgraph, separable):
    outcome = textgraph("train", separable, "--model", "textgcn", "--set", "learning_rate=1e30")
    [run] = textgraph("runs", "--json").json
    assert (outcome.code, run["status"]) == (1, "failed")
    assert "not finite" in run["cause"]
    assert run["cause"] in outcome.err


def test_a_run_needs_neither_its_data_nor_its_place(textgraph, separable, tmp_path):
    textgraph("train", separable, "--model", "linear", "-o", "run")
    separable.unlink()
    (tmp_path / "run").rename(tmp_path / "moved")
    assert textgraph("inspect", "moved", "fruit3", "--json").json["predicted"] == "fruit"


@pytest.mark.parametrize(
    "name",
    [
        layout.RECORD,
        layout.NAMES,
        layout.CORPUS,
        layout.WEIGHTS,
        layout.PREDICTIONS,
        layout.DOCUMENTS,
    ],
)
def test_a_damaged_file_is_named(textgraph, own_run, name):
    path = own_run() / name
    path.write_bytes(path.read_bytes()[:50])
    outcome = textgraph("inspect", path.parent, "fruit3")
    assert (outcome.code, name in outcome.err) == (2, True)


def test_a_newer_format_is_refused_and_hides_no_other_run(textgraph, own_run):
    own_run(name="old")
    path = own_run(name="new") / layout.RECORD
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    outcome = textgraph("runs", "--json")
    assert (len(outcome.json), "version 99" in outcome.err) == (1, True)


def test_a_half_written_event_waits_for_its_end(tmp_path):
    line = b'{"event": "notice", "text": "hello", "elapsed": 1, "memory": 2}\n'
    reader = JournalReader(tmp_path)
    (tmp_path / layout.EVENTS).write_bytes(line[:20])
    assert reader.read_new() == []
    (tmp_path / layout.EVENTS).write_bytes(line)
    assert [entry.event.text for entry in reader.read_new()] == ["hello"]


def test_two_windows_lose_none_of_each_others_marks(tmp_path):
    first, second = Marks(tmp_path), Marks(tmp_path)
    first.add(Relabel(["a"], "x"))
    second.add(Exclude(["b"]))
    first.add(Relabel(["a"], "y"))
    second.add(Exclude(["c"]))
    assert first.undo().edits == [Relabel(["a"], "y")]  # the last that it knows of
    assert second.undo().edits == [Exclude(["c"])]
    assert Marks(tmp_path).current == {"a": Mark("a", "x"), "b": Mark("b", excluded=True)}


def test_another_runs_weights_are_refused_by_name(textgraph, own_run):
    run, other = own_run("linear"), own_run("graph-linear")
    shutil.copy(other / "weights.safetensors", run)
    refused = textgraph("predict", run, "-", stdin=b"plum")
    assert refused.code == 2
    assert "weights.safetensors" in refused.err
    assert "another run" in refused.err


def test_a_bug_in_loading_a_model_is_not_blamed_on_the_file(own_run, monkeypatch):
    run = own_run("linear")
    monkeypatch.setattr("textgraph_tui.models.linear.Linear.load_state_dict", lambda *_: {}["bug"])
    with pytest.raises(KeyError, match="bug"):
        tg.load(run)


def test_a_run_saved_with_o_is_listed_until_it_is_deleted(textgraph, separable, tmp_path):
    textgraph("train", separable, "-m", "linear", "-o", "mine")
    assert [each["run"] for each in textgraph("runs", "--json").json] == [str(tmp_path / "mine")]
    (tmp_path / "mine").rename(tmp_path / "gone")
    assert textgraph("runs", "--json").json == []


def test_a_cache_does_not_bring_back_a_deleted_runs_folder(own_run):
    run = tg.load(own_run()).run
    shutil.rmtree(run.folder)
    run.save_cache(layout.MAP, {"points": run.corpus.labels})
    assert not run.folder.exists()


def test_a_model_file_is_not_taken_for_a_missing_run(textgraph, tmp_path):
    (tmp_path / "model.safetensors").touch()
    refused = textgraph("errors", "model.safetensors")
    assert refused.code == 2
    assert "is a model file, which has no documents" in refused.err
