"""Neither a model file nor a pickle gives away a rare name or a long number."""

import pickle
import random
from pathlib import Path

import numpy as np
import pytest

import textgraph_tui as tg
from tests import samples
from textgraph_tui.corpus.text.ngrams import NgramVocabulary, code_points
from textgraph_tui.features.characters import CHARACTER_LENGTHS
from textgraph_tui.pipeline import encode as choosing
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.model_file import ModelContents

CPU = tg.ComputeSettings(threads=1, device="cpu")
ONCE, COPIED = "kowjxqzy", "vhqwjxyk"
# Each is in three texts that are not copies.
CARD, GROUPED, PHONE = "4539148803436467", "5105 1051 7342 9918", "06 71 23 58"
SECRETS = [ONCE, COPIED, CARD, *GROUPED.split()]
NEW_TEXTS = [f"{ONCE} {COPIED} pear", f"iron {CARD} {GROUPED} {PHONE}", "violins and pianos"]


def planted_rows():
    rows, draw = samples.separable_rows(), random.Random(0)
    rows[0]["text"] += f" {ONCE} {ONCE}"
    rows[1]["text"] += f" {COPIED}"
    for at in (3, 4, 5):
        rows[at]["text"] += f" {CARD} or {GROUPED} or {PHONE}"
        rows[at]["text"] += " " + " ".join(draw.choices(samples.TOPICS[rows[at]["label"]], k=40))
    rows[6]["text"] += " error 404 e5021"
    rows[7]["text"] += " e5021 or 404"
    for row in rows[12:]:  # each part of the phone number is common by itself
        row["text"] += f" {draw.choice(PHONE.split())}"
    return [*rows, rows[1] | {"id": "copy", "text": rows[1]["text"].upper() + "!"}]


def assert_keeps_secrets(contents):
    words, weights = contents.vocabulary.words, contents.weights
    assert {"pear", "71", "404", "e5021"} <= set(words) and not set(SECRETS) & set(words)
    stored = contents.to_bytes()
    assert not [each for each in (ONCE, COPIED, CARD) if each.encode() in stored]
    hidden = [at for at, word in enumerate(words) if not word]
    for name, array in weights.items():
        if name.endswith("vectors") and array.size:
            assert not array[[at for at in hidden if at < len(array)]].any(), name
    if "extractor.pair_keys" in weights:
        pairs = zip(*np.divmod(weights["extractor.pair_keys"], len(words)), strict=True)
        pairs = [(words[first], words[second]) for first, second in pairs]
        assert pairs and all(all(pair) and not "".join(pair).isdigit() for pair in pairs)
    for name in weights.keys() & {
        "extractor.character_keys",
        "extractor.unknown.keys",
        "unknown.keys",
    }:
        ngrams = NgramVocabulary(weights[name], (5, CHARACTER_LENGTHS[1]))
        found = ngrams.encode(code_points([ONCE, COPIED, CARD, GROUPED, PHONE, " violin "])).lengths
        assert found.tolist()[:-1] == [0] * 5, name
        assert found[-1] or not len(ngrams.keys), name


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("graph-linear", {"characters": True}),
        ("linear", {}),
        ("textgcn", {"epochs": 5, "hidden": 8}),
        ("texting", {"epochs": 1, "hidden": 8}),
        ("bertgcn", {"joint_epochs": 1, "hidden": 8}),
    ],
)
def test_a_file_keeps_secrets_and_predicts_as_its_run(request_for, model, settings):
    data = samples.write_rows(Path("data.jsonl"), planted_rows())
    run = tg.load(train(request_for(data, model, settings))[0], CPU)
    assert set(SECRETS) <= set(run.vocabulary.words)  # so that the run can be searched for them
    file = tg.load(tg.export_model(run, "model.safetensors").path, CPU)
    contents = ModelContents.read(file.path)[0]
    assert_keeps_secrets(contents)
    assert not contents.weights.get("bank", np.zeros(1)).any()
    tolerance = 0.02 if file.card.quantized else 1e-6
    np.testing.assert_allclose(
        file.probabilities(NEW_TEXTS), run.probabilities(NEW_TEXTS), atol=tolerance
    )


@pytest.mark.parametrize(
    ("model", "labelled"), [("graph-linear", 121), ("graph-linear", 12), ("linear", 121)]
)
def test_a_pickle_keeps_secrets(model, labelled):
    rows = planted_rows()
    labels = [row["label"] if at < labelled else None for at, row in enumerate(rows)]
    estimator = tg.TextGraphClassifier(model, threads=1).fit([row["text"] for row in rows], labels)
    content = pickle.dumps(estimator)
    assert not [each for each in (ONCE, COPIED, CARD) if each.encode() in content]
    contents = ModelContents.from_bytes(pickle.loads(content).model_file_, "pickle")
    assert_keeps_secrets(contents)
    assert len(rows) not in map(len, contents.weights.values())
    estimator.save("run")
    np.testing.assert_allclose(
        estimator.predict_proba(NEW_TEXTS), tg.load("run").probabilities(NEW_TEXTS), atol=1e-6
    )


def test_a_model_that_was_trained_on_every_word_exports_without_the_rare_ones(monkeypatch):
    """As a paper's corpus is, and as the runs of format 1 were."""
    monkeypatch.setattr(choosing, "_is_published", lambda request: True)
    run = tg.train(planted_rows(), settings={"characters": True}, compute=CPU, report=print)
    assert run.vocabulary.withheld is None
    exported = tg.export_model(run, "model.safetensors")
    assert_keeps_secrets(ModelContents.read(exported.path)[0])
    test = [row for row in planted_rows() if row["split"] == "test"]
    accuracy = tg.evaluate(exported.path, test, report=print).accuracy
    assert exported.card.cost.accuracy_after == accuracy > 0.9


@pytest.mark.parametrize("model", ["graph-linear", "linear"])
def test_an_unknown_word_is_read_by_its_spelling_and_explained_exactly(model):
    run = tg.train(samples.separable_rows(), model, compute=CPU, report=print)
    texts = ["violinist", "coppery", "lemons"]
    assert [each.label for each in tg.predict(run, texts)] == ["music", "metal", "fruit"]
    explained = tg.explain(run, "the violinist", label="music", against="fruit")
    assert explained.words["violinist"] > 0
    probabilities = run.probabilities(["the violinist"])[0]
    assert explained.total == pytest.approx(np.log(probabilities[2] / probabilities[0]), abs=1e-3)


@pytest.mark.parametrize("model", ["graph-linear", "linear", "pte"])
def test_the_printed_score_does_not_rest_on_words_that_the_file_lacks(model):
    """Only a code that one training text has could tell a test text's label."""
    draw, rows = random.Random(0), []
    words = [word for topic in samples.TOPICS.values() for word in topic]
    for number in range(120):
        for split in ("train", "test"):
            text = " ".join([*draw.sample(words, 8), f"x{number}"])
            rows.append({"text": text, "label": "ab"[number % 2], "split": split})
    protocol = tg.ProtocolSettings(inductive=True)
    run = tg.train(rows, model, protocol=protocol, compute=CPU, report=print)
    file = tg.export_model(run, "model.safetensors").path
    accuracy = tg.evaluate(file, rows, split="test", report=print).accuracy
    assert run.run.record.test.accuracy == pytest.approx(accuracy, abs=0.02)
    assert accuracy < 0.7


@pytest.mark.parametrize("model", ["graph-linear", "linear", "textgcn"])
def test_a_short_text_that_recurs_is_known_again_but_not_its_number(model):
    shops = {f"shop{chr(97 + at)}": ["food", "fuel", "rent"][at % 3] for at in range(24)}
    rows = [{"text": name, "label": label, "split": "train"} for name, label in shops.items()] * 5
    rows += [{"text": f"shopa {CARD}", "label": "food", "split": "train"}] * 12
    rows += [{"text": f"the {COPIED} shop", "label": "food", "split": "train"}] * 2
    letter = f"dear sir, my name is {ONCE} and I did not order this"
    rows += [{"text": letter, "label": "rent", "split": "train"}] * 30
    run = tg.train(rows, model, compute=CPU, report=print)
    file = tg.load(tg.export_model(run, "model.safetensors").path, CPU)
    assert set(shops) <= set(file.vocabulary.words)
    assert not {CARD, COPIED, ONCE} & set(file.vocabulary.words)
    if model != "textgcn":  # which never learns its validation labels
        assert [each.label for each in tg.predict(file, list(shops))] == list(shops.values())
