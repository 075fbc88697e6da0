"""Store the runs, model files and pickles of each way of working, with their predictions.

    python -m tests.stored.make_workflows tests/stored/VERSION

`make` stores every model, and this stores every kind of supervision. Run it with the code that is
released: 94b24af wrote the archive of format 1.
"""

import pickle
import random
import sys
from pathlib import Path

import textgraph_tui as tg
from tests import samples
from tests.stored.command_line import json_of, output_of, textgraph
from tests.stored.make import SETTINGS, stop_and_resume, store, train, write_inputs, write_json
from tests.stored.predictions import (
    estimator_predictions,
    run_predictions,
    shipped_predictions,
)
from tests.texts import titles


def noisy_rows():
    """Each text has a word of another topic and some rare ones, so that several learners help."""
    draw, rows = random.Random(1), samples.separable_rows(60)
    for row, title in zip(rows, titles(len(rows)), strict=True):
        other = draw.choices(draw.choice(list(samples.TOPICS.values())), k=3)
        row["text"] = " ".join([*row["text"].split()[:5], *other, *title.split()[:4]])
    return rows


def write_corpora():
    rows = noisy_rows()
    samples.write_rows(Path("noisy.jsonl"), rows)
    samples.write_rows(Path("later.jsonl"), samples.separable_rows(10, seed=5))
    texts = [{"id": row["id"], "text": row["text"]} for row in rows]
    samples.write_rows(Path("unlabelled.jsonl"), texts)
    labelled = [each | {"label": row["label"]} for each, row in zip(texts[:18], rows, strict=False)]
    samples.write_rows(Path("few.jsonl"), labelled + texts[18:])
    Path("classes.txt").write_text(
        "".join(f"{name}\t{' '.join(words[:3])}\n" for name, words in samples.TOPICS.items())
    )
    Path("links.txt").write_text(
        "".join(f"{rows[at]['id']}\t{rows[at + 3]['id']}\n" for at in range(len(rows) - 3))
    )


def make_runs(folder):
    default = "graph-linear"
    runs = [
        train(folder / "stacked", default, "noisy.jsonl"),
        train(folder / "characters", default, "noisy.jsonl", {"characters": True}),
        train(folder / "few-labels", default, "few.jsonl"),
        train(folder / "names-only", default, "unlabelled.jsonl", classes="classes.txt"),
        train(folder / "links", default, "noisy.jsonl", links="links.txt"),
        train(folder / "few-labels-links", default, "few.jsonl", links="links.txt"),
        train(folder / "multi-label", default, "multi.jsonl"),
        train(folder / "encoder", default, encoder="encoder"),
        *(train(folder / model, model) for model in ("linear", "textgcn", "text-level-gnn")),
    ]
    for run in runs:
        output_of(textgraph, "export-model", run, "-o", file := run.with_suffix(".safetensors"))
        write_json(run.with_suffix(".file.json"), shipped_predictions(textgraph, file))
    output_of(textgraph, "evaluate", runs[0], "later.jsonl", "-o", folder / "evaluated")
    for run in [*runs, folder / "evaluated"]:
        splits = {each["split"] for each in json_of(textgraph, "documents", run)}
        explained = sorted(splits & {"train", "validation", "test"})
        write_json(run.with_suffix(".json"), run_predictions(textgraph, run, explained))


def make_stopped(folder):
    stop_and_resume(folder, {"graph-linear": (1, 1), "textgcn": (1, 5)}, "noisy.jsonl")


def make_estimators(folder):
    rows, multi = noisy_rows(), samples.tagged_rows(120)
    names = [row["label"] for row in rows]
    indicators = [[int(topic in row["labels"]) for topic in samples.TOPICS] for row in multi]
    for name, model, data, labels in [
        ("stacked", "graph-linear", rows, names),
        ("few-labels", "graph-linear", rows, names[:18] + [None] * (len(rows) - 18)),
        ("multi-label", "graph-linear", multi, indicators),
        ("linear", "linear", rows, names),
        ("textgcn", "textgcn", rows, names),
    ]:
        estimator = tg.TextGraphClassifier(model, settings=SETTINGS[model], threads=1, device="cpu")
        estimator.fit([row["text"] for row in data], labels)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(estimator))
        write_json(folder / f"{name}.json", estimator_predictions(estimator))


if __name__ == "__main__":
    makers = {
        "workflow-runs": make_runs,
        "workflow-stopped": make_stopped,
        "workflow-estimators": make_estimators,
    }
    store(Path(sys.argv[1]).resolve(), makers, write_inputs, write_corpora)
