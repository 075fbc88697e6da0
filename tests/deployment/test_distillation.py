"""export-model --without-encoder."""

import json
import subprocess
import sys

import numpy as np
import pytest

import textgraph_tui as tg
from tests.samples import FILLERS, rare_word_rows, tagged_rows, write_rows
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.deployment import distillation
from textgraph_tui.errors import InputError
from textgraph_tui.events import Progress, silent
from textgraph_tui.pipeline.train import train

# An unlabelled text has one word of its topic, so only an encoder can tell which belong together.
ROWS = [
    row if row["label"] else row | {"text": f"{row['text'].split()[0]} {FILLERS[at % 10]}"}
    for at, row in enumerate(rare_word_rows(45, 1500))
]


@pytest.fixture(scope="module")
def teacher(knowing_encoder, tmp_path_factory):
    rows = [*ROWS, {"text": f"{ROWS[0]['text']} zyxwvut", "split": "train"}]
    output = tmp_path_factory.mktemp("teacher") / "run"
    return tg.train(rows, encoder=knowing_encoder, output=output, report=silent)


def test_the_student_has_what_the_encoder_knew_and_needs_no_torch(teacher, textgraph):
    outcome = textgraph(
        "export-model", teacher.path, "-o", "a.safetensors", "--without-encoder", "--json"
    )
    card, cost = outcome.json, outcome.json["cost"]
    assert (card["encoder"], card["distilled_from"]["model"]) == (None, "graph-linear")
    assert cost["accuracy_before"] == teacher.run.record.test.accuracy
    assert cost["accuracy_after"] > tg.train(ROWS, report=silent).run.record.test.accuracy + 0.15

    student, tested = tg.load("a.safetensors"), ROWS[-150:]
    predictions = list(student.predict([row["text"] for row in tested]))
    accuracy = np.mean([a.label == b["label"] for a, b in zip(predictions, tested, strict=True)])
    assert accuracy == pytest.approx(cost["accuracy_after"], abs=0.01)
    assert accuracy == pytest.approx(card["scores"]["test"]["accuracy"], abs=0.01)
    assert np.mean([each.probability for each in predictions]) == pytest.approx(accuracy, abs=0.15)
    assert "zyxwvut" not in student.vocabulary.words

    script = "import sys, textgraph_tui as tg; list(tg.predict('a.safetensors', ['a'])); "
    subprocess.run([sys.executable, "-c", script + "assert 'torch' not in sys.modules"], check=True)


def test_agreement_with_the_teacher_is_no_score_and_promises_no_precision(knowing_encoder):
    teacher = tg.train(rare_word_rows(45, 300), encoder=knowing_encoder, report=silent)
    assert teacher.run.record.validation  # by its own folds, whose labels taught the pool
    with pytest.raises(InputError):
        point = AbstentionSettings(precision=0.6)
        tg.export_model(teacher, "a.safetensors", without_encoder=True, abstention=point)
    card = tg.export_model(teacher, "a.safetensors", without_encoder=True).card
    assert list(card.record.scores) == ["test"]


def test_no_held_out_label_teaches_the_student_that_it_scores(knowing_encoder, monkeypatch):
    rows = [row | {"split": None} for row in rare_word_rows(200, 300, 0)]
    teacher = tg.train(rows, encoder=knowing_encoder, report=silent)
    assert teacher.run.record.learnt_test
    taught, original = [], distillation._predicted

    def predicted(teacher, positions, held_out):
        assert (teacher.run.corpus.splits[positions] == Split.UNLABELLED).all()
        taught.append(teacher.model_of(held_out[0]) if len(held_out) else None)
        return original(teacher, positions, held_out)

    monkeypatch.setattr(distillation, "_predicted", predicted)
    card = tg.export_model(teacher, "a.safetensors", without_encoder=True).card
    assert len(taught) > 2 and taught[-1] is None and teacher.model not in taught
    assert card.record.test.documents == teacher.run.record.test.documents


def test_a_teacher_that_was_stopped_before_its_folds_gives_a_score_without_them(knowing_encoder):
    def stop_at_the_folds(event):
        if isinstance(event, Progress) and event.task == "Cross-validating the score":
            raise KeyboardInterrupt

    rows = [row | {"split": None} for row in rare_word_rows(200, 300, 0)]
    with pytest.raises(KeyboardInterrupt):
        tg.train(rows, encoder=knowing_encoder, output="stopped", report=stop_at_the_folds)
    test = tg.export_model("stopped", "a.safetensors", without_encoder=True).card.record.test
    assert test.protocol != "cross-validation"
    assert test.documents == tg.load("stopped").run.record.test.documents


@pytest.mark.parametrize("model", ["textgcn", "bert"])
def test_any_model_is_distilled(model, request_for, separable, tmp_path):
    rows = [json.loads(line) for line in separable.read_text().splitlines()]
    rows = [row | {"label": None} if at % 5 == 0 else row for at, row in enumerate(rows)]
    run, _ = train(request_for(write_rows(tmp_path / "pool.jsonl", rows), model))
    card = tg.export_model(run, "a.safetensors", without_encoder=True).card
    assert (card.record.request.model, card.distilled_from.model) == ("graph-linear", model)
    assert card.cost.accuracy_after > 0.9
    assert next(iter(tg.predict("a.safetensors", ["iron zinc"]))).label == "metal"


def test_a_multi_label_run_is_distilled(encoder):
    rows = [row | {"labels": None} if at % 4 == 0 else row for at, row in enumerate(tagged_rows())]
    teacher = tg.train(rows, settings={"keep_encoder": True}, encoder=encoder, report=silent)
    tg.export_model(teacher, "a.safetensors", without_encoder=True)
    [found] = tg.predict("a.safetensors", ["apple pear plum mango iron zinc copper steel"])
    assert found.labels == ("fruit", "metal")
