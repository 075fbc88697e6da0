"""What a run or an estimator predicts, as JSON. It is stored once, and recomputed by the tests."""

import csv
from pathlib import Path
from unittest.mock import patch

import textgraph_tui as tg
from tests.stored.command_line import json_of, output_of

NEW_TEXTS = [
    "apple pear plum",
    "the old iron and some new zinc",
    "Piano, violin; DRUM!",
    "mango copper flute lemon steel harp big big",
    "melon",
    "quince tungsten",  # in the word vectors, and in no corpus
    "xyzzy qwfp",
    "",
]


def in_float32():
    """A processor that has bfloat16 would train in it, and end with other weights."""
    return patch("torch.cpu.get_capabilities", return_value={})


def run_predictions(textgraph, run, explained=("train", "validation", "test")):
    classifier = tg.load(run, tg.ComputeSettings(threads=1, device="cpu"))
    output_of(textgraph, "export-run", run, "predictions", "-o", table := Path("predictions.csv"))
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    table.unlink()
    # Some models keep other weights for validation documents, and some fold in test documents.
    first_of_split = {row["split"]: row["id"] for row in reversed(rows)}
    return {
        "classes": list(classifier.classes),
        "documents": {row["id"]: _document(row, classifier.classes) for row in rows},
        "documents_as_new_texts": classifier.probabilities([row["text"] for row in rows]).tolist(),
        "new_texts": classifier.probabilities(NEW_TEXTS).tolist(),
        "new_labels": [list(each.labels) for each in tg.predict(classifier, NEW_TEXTS)],
        "explanations": {
            split: _explanation(json_of(textgraph, "inspect", run, first_of_split[split]))
            for split in explained
        },
    }


def shipped_predictions(textgraph, file):
    model = tg.load(file, tg.ComputeSettings(threads=1, device="cpu"))
    explained = json_of(textgraph, "explain", file, NEW_TEXTS[3])
    return {
        "classes": list(model.classes),
        "new_texts": model.probabilities(NEW_TEXTS).tolist(),
        "new_labels": [list(each.labels) for each in tg.predict(model, NEW_TEXTS)],
        "words": {each["word"]: each for each in explained["words"]},
    }


def estimator_predictions(estimator):
    return {
        "classes": estimator.classes_.tolist(),
        "parameters": estimator.get_params(),
        "probabilities": estimator.predict_proba(NEW_TEXTS).tolist(),
        "labels": estimator.predict(NEW_TEXTS).tolist(),
    }


def _document(row, classes):
    return {key: row[key] for key in ("split", "label", "predicted")} | {
        "probabilities": [float(row[f"p({name})"]) for name in classes]
    }


def _explanation(inspected):
    """Without the order of words and neighbours, which rounding decides where they tie."""
    return inspected | {
        "words": {each["word"]: each for each in inspected["words"]},
        "neighbors": sorted(each["similarity"] for each in inspected["neighbors"]),
    }
