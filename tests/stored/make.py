"""Store runs, stopped runs and pickled estimators, each with its predictions.

    python -m tests.stored.make tests/stored/VERSION

Run it once for each format version, with the code that is released. It needs en_core_web_sm. It
uses only the command line and the Python API, and never replaces an archive.
"""

import json
import os
import pickle
import random
import shutil
import sys
import tarfile
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path

import textgraph_tui as tg
from tests import samples
from tests.miniatures import write_encoder, write_wordnet
from tests.stored.command_line import json_of, output_of, textgraph
from tests.stored.predictions import estimator_predictions, in_float32, run_predictions

# Encoders and estimators record absolute paths, so the work is done where they name nobody.
WORKSPACE = Path("/tmp/textgraph-fixtures")

_GCN = {"hidden": 8, "epochs": 12}
_MINIBATCH = {"epochs": 4, "learning_rate": 0.03}
_THREE_GRAPHS = {"hidden": 8, "epochs": 12, "lstm_epochs": 1}
_BERT = {"epochs": 2, "least_updates": 10, "learning_rate": 0.01}
_JOINT = _BERT | {"hidden": 8, "graph_steps": 20, "graph_rate": 0.01, "joint_epochs": 3}
SETTINGS = {
    "graph-linear": {"width": 8},
    "textgcn": _GCN,
    "linear": {},
    "sgc": {},
    "hetegcn": _GCN | {"learning_rate": 0.02},
    "tensorgcn": _THREE_GRAPHS,
    "tensorgcn-merged": _THREE_GRAPHS,
    "text-level-gnn": _MINIBATCH,
    "texting": _MINIBATCH | {"hidden": 8},
    "texting-m": _MINIBATCH | {"hidden": 8},
    "gfn": _MINIBATCH,
    "pte": {"width": 8},
    "cnn": _MINIBATCH | {"filters": 4},
    "lstm": _MINIBATCH | {"hidden": 8},
    "bert": _BERT,
    "bertgcn": _JOINT,
    "bertgat": _JOINT | {"hidden": 4, "heads": 2},
    "mfegcn": _JOINT,
}
MULTI_LABEL = ("graph-linear", "linear", "textgcn")
# The stage, counted from 1, and the epoch after which each is stopped.
STOPS = {
    "textgcn": (1, 5),
    "sgc": (1, 1),
    "hetegcn": (1, 5),
    "pte": (1, 2),
    "text-level-gnn": (1, 2),
    "lstm": (1, 2),
    "texting-m": (2, 2),
    "gfn": (2, 1),
    "tensorgcn": (2, 5),
    "bertgcn": (2, 1),
}


def write_inputs():
    samples.write_rows(Path("single.jsonl"), samples.flawed_rows())
    samples.write_rows(Path("multi.jsonl"), samples.tagged_rows(120))
    write_encoder(Path("encoder"))
    os.environ["NLTK_DATA"] = str(write_wordnet(WORKSPACE / "nltk_data"))
    draw, lines = random.Random(0), []
    groups = [*samples.TOPICS.values(), samples.FILLERS]
    for axis, words in enumerate([[*groups[0], "quince"], [*groups[1], "tungsten"], *groups[2:]]):
        for word in words:
            vector = (f"{(at == axis) + draw.gauss(0, 0.3):.3f}" for at in range(len(groups)))
            lines.append(f"{word} {' '.join(vector)}\n")
    Path("vectors.txt").write_text("".join(lines))


def train(run, model, data="single.jsonl", settings=None, **options):
    spec = next(each for each in json_of(textgraph, "models") if each["name"] == model)
    options |= {"vectors": "vectors.txt"} if spec["uses_vectors"] else {}
    options |= {"encoder": "encoder"} if spec["uses_encoder"] else {}
    compute = tg.ComputeSettings(threads=1, device="cpu")
    with suppress(KeyboardInterrupt if "report" in options else ()):
        settings = SETTINGS[model] | (settings or {})
        tg.train(data, model, settings, output=run, compute=compute, **options)
    # A stopped run must find its encoder wherever the archive is unpacked.
    record = run / "run.json"
    record.write_text(record.read_text().replace(f"{Path.cwd()}/", ""))
    return run


def stop_after(stage, epoch):
    stages = []

    def report(event):
        if hasattr(event, "epoch"):
            stages.extend([event.stage] * (event.stage not in stages))
            if (len(stages), event.epoch) == (stage, epoch):
                time.sleep(1)  # so that a checkpoint is due
                raise KeyboardInterrupt

    return report


def write_json(path, value):
    path.write_text(json.dumps(value))


def make_runs(folder):
    assert set(SETTINGS) == {each["name"] for each in json_of(textgraph, "models")}
    runs = [train(folder / model, model) for model in SETTINGS]
    runs += [train(folder / f"multi-label-{model}", model, "multi.jsonl") for model in MULTI_LABEL]
    inductive = tg.ProtocolSettings(inductive=True)
    runs += [
        train(folder / "hetegcn-x-n", "hetegcn", settings={"path": "X-N", "neighbors": 5}),
        train(folder / "hetegcn-tx-x", "hetegcn", settings={"path": "TX-X"}),
        train(folder / "graph-linear-encoder", "graph-linear", encoder="encoder"),
        train(folder / "textgcn-inductive", "textgcn", protocol=inductive),
    ]
    for run in runs:
        write_json(folder / f"{run.name}.json", run_predictions(textgraph, run))
    marked = folder / "multi-label-linear"
    output_of(textgraph, "mark", marked, "d0", "--label", "fruit", "--label", "music")
    output_of(textgraph, "mark", marked, "d1", "--exclude")
    output_of(textgraph, "mark", marked, "d2", "--label", "metal")
    for name in ("linear", "multi-label-linear"):  # which then keep their cross-validation
        write_json(
            folder / f"{name}.suspects.json", json_of(textgraph, "suspects", folder / name, "--all")
        )


def make_stopped(folder):
    shutil.copytree("encoder", folder / "encoder")
    stop_and_resume(folder, STOPS)


def stop_and_resume(folder, stops, *data):
    for model, stop in stops.items():
        run = train(folder / model, model, *data, report=stop_after(*stop))
        assert tg.load(run).run.record.status == "stopped", model
        resumed = shutil.copytree(run, Path("resumed", model))
        output_of(textgraph, "train", "--resume", resumed)
        expected = {
            "stopped": run_predictions(textgraph, run),
            "resumed": run_predictions(textgraph, resumed),
            "resumed_epochs": json_of(textgraph, "curves", resumed),
        }
        write_json(folder / f"{model}.json", expected)


def make_estimators(folder):
    single, multi = samples.flawed_rows()[:-1], samples.tagged_rows(120)
    names = [row["label"] for row in single]
    numbers = [{"fruit": 10, "metal": 2, "music": -1}[name] for name in names]
    indicators = [[int(topic in row["labels"]) for topic in samples.TOPICS] for row in multi]
    for name, model, rows, labels in [
        ("default", "graph-linear", single, names),
        ("multi-label", "graph-linear", multi, indicators),
        ("textgcn", "textgcn", single, names),
        ("integer-labels", "linear", single, numbers),
    ]:
        estimator = tg.TextGraphClassifier(model, settings=SETTINGS[model], threads=1, device="cpu")
        estimator.fit([row["text"] for row in rows], labels)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(estimator))
        write_json(folder / f"{name}.json", estimator_predictions(estimator))


def pack(folder, archive):
    private = [Path.home(), Path(sys.prefix), Path(tg.__file__).parents[1], archive.parents[3]]
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    for path in files:
        assert not any(os.fsencode(f"{each}/") in path.read_bytes() for each in private), path
    with tarfile.open(archive, "x:xz") as tar:
        for path in files:
            member = tarfile.TarInfo(path.relative_to(folder).as_posix())  # no owner or time
            member.size = path.stat().st_size
            with path.open("rb") as file:
                tar.addfile(member, file)


def store(destination, makers, *writers):
    """Write the inputs, and pack what each maker makes of them as the archive of its name."""
    WORKSPACE.mkdir()
    tempfile.tempdir = str(WORKSPACE)
    os.environ |= {"TEXTGRAPH_HOME": str(WORKSPACE / "home"), "HF_HUB_OFFLINE": "1"}
    try:
        with chdir(WORKSPACE), in_float32():
            for write in writers:
                write()
            for kind, make in makers.items():
                if not (archive := destination / f"{kind}.tar.xz").exists():
                    Path(kind).mkdir()
                    make(Path(kind))
                    pack(Path(kind), archive)
    finally:
        shutil.rmtree(WORKSPACE)


if __name__ == "__main__":
    makers = {"runs": make_runs, "stopped": make_stopped, "estimators": make_estimators}
    store(Path(sys.argv[1]).resolve(), makers, write_inputs)
