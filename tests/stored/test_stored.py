"""Graphs, runs, marks and pickles of each format version, which every later textgraph must open.

Never write these files again. A new version gets a new folder: stored/make.py writes its archives,
and its other files are made from the same corpus.csv.
"""

import json
import pickle
import shutil
import tarfile
from dataclasses import asdict
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
import typer

import textgraph_tui as tg
from tests.stored.predictions import NEW_TEXTS, estimator_predictions, in_float32, run_predictions
from textgraph_tui.runs.layout import FORMAT_VERSION
from textgraph_tui.runs.record import RunRecord

STORED = Path(__file__).parent
VERSIONS = sorted(int(folder.name) for folder in STORED.glob("[0-9]*"))
# An explanation's wording may improve. Its numbers and keys may not change.
PROSE = {"method", "remainder_name"}
# These are not stored. They are found afresh by today's similarity, which tests/analysis checks.
SIMILAR = {"neighbors", "neighborhood"}


@pytest.fixture(autouse=True, scope="module")
def commands_built_once():
    """Typer builds them anew for each call, which takes longer than most of these commands."""
    with patch("typer.main.get_command", cache(typer.main.get_command)):
        yield


@cache
def archive(version, kind):
    with tarfile.open(STORED / str(version) / f"{kind}.tar.xz") as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def cases(kind):
    """Each NAME.json at the top of an archive has the predictions of the fixture NAME."""
    return [
        (version, name.removesuffix(".json"))
        for version in VERSIONS
        for name in archive(version, kind)
        if name.endswith(".json") and "/" not in name and name.count(".") == 1
    ]


def unpack(version, kind, folder):
    for name, content in archive(version, kind).items():
        if name.startswith(f"{folder}/"):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
    return Path(folder)


def expected(version, kind, name):
    return json.loads(archive(version, kind)[f"{name}.json"])


def assert_matches(now, then, tolerance=1e-4, where="predictions"):
    """New keys are allowed."""
    if isinstance(then, dict):
        for key in then:
            assert key in now, where
            if key in SIMILAR and where.startswith("predictions.explanations"):
                assert bool(now[key]) == bool(then[key]), where
            elif key not in PROSE:
                assert_matches(now[key], then[key], tolerance, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for at, pair in enumerate(zip(now, then, strict=True)):
            assert_matches(*pair, tolerance, f"{where}[{at}]")
    elif isinstance(then, float):
        # Word contributions are logits, and can be large.
        assert abs(now - then) <= tolerance * max(1, abs(then)), (where, now, then)
    else:
        assert (type(now), now) == (type(then), then), where


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def assert_opens_whole(textgraph, run):
    """The commands give back the scores, settings, epochs and documents in the run's files."""
    record = json.loads((run / "run.json").read_bytes())
    del record["format_version"]
    reading = record["request"]["reading"]
    for name in {each.name for each in tg.ReadSettings.options() if each.repeatable} & set(reading):
        if not isinstance(value := reading[name], list):  # one value was stored bare, none as null
            reading[name] = [] if value is None else [value]
    opened = tg.load(run).run
    assert_matches(json.loads(opened.record.to_json()), record, 0)
    (listed,) = textgraph("runs", run.parent, "--json").json
    assert (listed["model"], listed["status"]) == (record["request"]["model"], record["status"])
    for split in ("validation", "test"):
        assert (listed[split] or {}).get("accuracy") == (record[split] or {}).get("accuracy")

    epochs = [each for each in json_lines(run / "events.jsonl") if each["event"] == "epoch"]
    keys = ("stage", "epoch", "train_loss", "validation_loss", "seconds")
    curves = [{key: each[key] for key in keys} for each in epochs]
    assert_matches(textgraph("curves", run, "--json").json, curves, 0)

    documents = json_lines(run / "documents.jsonl")
    kept = [(each.id, each.text) for each in opened.documents]
    assert kept == [(each["id"], each["text"]) for each in documents]


def test_every_earlier_format_version_is_stored():
    assert set(VERSIONS) >= set(range(1, FORMAT_VERSION))


def test_every_released_model_is_stored():
    released = json.loads((STORED / "interface.json").read_bytes())["models"]
    assert set(released) <= {name for _, name in cases("runs")}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_graph_opens_and_equals_a_new_one(version):
    stored = tg.load_graph(STORED / str(version) / "graph.npz")
    fresh = tg.build_graph(STORED / "corpus.csv")
    assert (stored.ids, stored.words, stored.settings) == (fresh.ids, fresh.words, fresh.settings)
    assert abs(stored.adjacency - fresh.adjacency).max() < 1e-6


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("model", ["linear", "graph-linear", "textgcn"])
def test_a_run_gives_the_answers_that_it_gave(textgraph, version, model):
    run = shutil.copytree(STORED / str(version) / model, "run")
    lines = json_lines(STORED / str(version) / f"{model}.jsonl")
    answers = textgraph("predict", run, STORED / "corpus.csv", "--json").json_lines
    for now, then in zip(answers, lines, strict=True):
        assert (now["id"], now["label"]) == (then["id"], then["label"])
        assert now["probability"] == pytest.approx(then["probability"], abs=1e-4)
    assert textgraph("inspect", run, "fruit3", "--json").json["label"] == "fruit"
    assert textgraph("curves", run).code == 0


@pytest.mark.parametrize("version", VERSIONS)
def test_marks_open_and_can_be_undone(textgraph, version):
    run = shutil.copytree(STORED / str(version) / "linear", "run")
    first = {"id": "fruit0", "label": "metal", "excluded": False}
    assert textgraph("mark", run, "--json").json == [
        first,
        {"id": "music1", "label": None, "excluded": True},
    ]
    assert textgraph("mark", run, "--undo", "--json").json == [first]


@pytest.mark.parametrize(("version", "name"), cases("runs"))
def test_every_model_opens_whole_and_predicts_as_it_did(textgraph, version, name):
    run = unpack(version, "runs", name)
    assert_opens_whole(textgraph, run)
    assert_matches(run_predictions(textgraph, run), expected(version, "runs", name))


@pytest.mark.parametrize(
    ("name", "behaviour"),
    [
        ("gfn", {"edge_weights": True, "residual": False, "public_edge": False}),
        ("text-level-gnn", {"embedding_rate_factor": 1}),
        ("tensorgcn", {"input_dropout": 0}),
        ("bertgcn", {"select_share": False, "pooling": "mean", "prefix": ""}),
    ],
)
def test_a_record_from_before_a_setting_has_the_behaviour_of_its_time(name, behaviour):
    settings = RunRecord.load(unpack(1, "runs", name)).request.settings
    assert asdict(settings).items() >= behaviour.items()


@pytest.mark.parametrize(("share", "selects"), [(0.7, True), (0.4, False)])
def test_a_record_that_left_select_share_open_says_what_it_did(share, selects):
    stored = json.loads((unpack(1, "runs", "bertgcn") / "run.json").read_bytes())
    stored["request"]["settings"] |= {"graph_share": share, "select_share": None}
    record = RunRecord.from_json(json.dumps(stored).encode(), "run.json")
    assert record.request.settings.select_share is selects


@pytest.mark.parametrize("version", VERSIONS)
def test_multi_label_marks_open_and_can_be_undone(textgraph, version):
    run = unpack(version, "runs", "multi-label-linear")
    marks = [
        {"id": "d0", "label": ["fruit", "music"], "excluded": False},
        {"id": "d1", "label": None, "excluded": True},
        {"id": "d2", "label": ["metal"], "excluded": False},
    ]
    assert_matches(textgraph("mark", run, "--json").json, marks)
    assert_matches(textgraph("mark", run, "--undo", "--json").json, marks[:2])


@pytest.mark.parametrize("version", VERSIONS)
@pytest.mark.parametrize("name", ["linear", "multi-label-linear"])
def test_a_stored_cross_validation_gives_the_same_suspects(textgraph, version, name):
    found = textgraph("suspects", unpack(version, "runs", name), "--all", "--json").json
    assert_matches(found, expected(version, "runs", f"{name}.suspects"))


@pytest.mark.parametrize(("version", "name"), cases("stopped"))
def test_a_stopped_run_predicts_as_it_did(textgraph, version, name):
    run = unpack(version, "stopped", name)
    assert_opens_whole(textgraph, run)
    assert_matches(run_predictions(textgraph, run), expected(version, "stopped", name)["stopped"])


@pytest.mark.parametrize(("version", "name"), cases("stopped"))
def test_a_stopped_run_resumes_from_its_checkpoint(textgraph, request, version, name):
    if name == "tensorgcn":
        request.getfixturevalue("parser")
    run, then = unpack(version, "stopped", name), expected(version, "stopped", name)
    unpack(version, "stopped", "encoder")
    done = textgraph("curves", run, "--json").json
    with in_float32():
        assert textgraph("train", "--resume", run, "--json").json["status"] == "finished"

    # An epoch that was run again would have other `seconds`.
    epochs = textgraph("curves", run, "--json").json
    assert epochs[: len(done)] == done
    # L-BFGS magnifies the rounding that differs between processors.
    tolerance = 5e-3 if name == "sgc" else 5e-4
    keys = ("stage", "epoch", "train_loss", "validation_loss")
    curves = [{key: each[key] for key in keys} for each in then["resumed_epochs"]]
    assert_matches(epochs, curves, tolerance, "epochs")

    now, then = run_predictions(textgraph, run, explained=()), then["resumed"]
    for key in ("documents_as_new_texts", "new_texts"):
        assert_matches(now[key], then[key], tolerance, key)
    for identifier, document in then["documents"].items():
        probabilities = now["documents"][identifier]["probabilities"]
        assert_matches(probabilities, document["probabilities"], tolerance, identifier)


@pytest.mark.parametrize(("version", "name"), cases("estimators"))
def test_a_pickled_estimator_predicts_as_it_did_and_saves_a_run(textgraph, version, name):
    estimator = pickle.loads(archive(version, "estimators")[f"{name}.pickle"])
    then = expected(version, "estimators", name)
    assert isinstance(estimator, tg.TextGraphClassifier)
    assert_matches(estimator_predictions(estimator), then)
    assert_matches(estimator_predictions(pickle.loads(pickle.dumps(estimator))), then)

    estimator.save("run")
    texts = [text for text in NEW_TEXTS if text]
    lines = textgraph("predict", "run", "-", "--json", stdin="\n".join(texts).encode()).json_lines
    for line, text in zip(lines, texts, strict=True):
        label = then["labels"][NEW_TEXTS.index(text)]
        names = np.flatnonzero(label) if isinstance(label, list) else [label]
        assert line["labels"] == list(map(str, names))
    assert textgraph("inspect", "run", "0", "--json").json["words"]
