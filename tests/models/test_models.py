"""What every model in the catalog must do."""

import random

import numpy as np
import pytest

import textgraph_tui as tg
from tests.samples import TOPICS, flawed_rows, separable_rows, write_rows
from textgraph_tui.analysis.explain import EXACT, attribute_document, attribute_text
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.settings import ComputeSettings, ProtocolSettings, VectorSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.events import StageStarted
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.journal import JournalReader
from textgraph_tui.runs.run import Run

CPU = ComputeSettings(threads=1, device="cpu")
NEW_TEXTS = [" ".join(words[:5]) for words in TOPICS.values()]


def test_it_learns_a_separable_corpus_and_labels_new_text(trained, model):
    run = Run(trained(model, "separable"))
    assert run.record.test.accuracy >= 29 / 30
    classifier = Classifier(run, CPU)
    guesses = classifier.probabilities(NEW_TEXTS).argmax(axis=1)
    assert [classifier.classes[guess] for guess in guesses] == list(TOPICS)


def test_it_gives_the_stored_probabilities_after_reload(trained, model):
    run = Run(trained(model))
    classifier = Classifier(run, CPU)
    for position, stored in enumerate(run.probabilities):
        batch = Batch.of(run.corpus, np.array([position]))
        again = classifier.model_of(position).probabilities(batch)[0]
        np.testing.assert_allclose(again, stored, atol=2e-5)


def test_batching_changes_nothing_and_empty_texts_are_no_trouble(trained, model):
    classifier = Classifier(Run(trained(model)), CPU)
    texts = ["", NEW_TEXTS[0], "qwerty xyzzy", "pear", " ".join(NEW_TEXTS * 9), ""]
    together = classifier.probabilities(texts)
    alone = np.concatenate([classifier.probabilities([text]) for text in texts])
    np.testing.assert_allclose(together, alone, atol=2e-5)
    np.testing.assert_allclose(together.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("name", ["textgcn", "sgc", "text-level-gnn"])
def test_a_text_with_no_known_word_gets_the_labels_shares(request_for, name, tmp_path):
    rows = [row | {"label": "ab"[row["label"] != "fruit"]} for row in separable_rows()]
    folder = train(request_for(write_rows(tmp_path / "data.jsonl", rows), name))[0]
    for each in (folder, tg.export_model(folder, "model.safetensors").path):
        shares = tg.load(each, CPU).probabilities(["", "qwerty"])
        np.testing.assert_allclose(shares, [[1 / 3, 2 / 3]] * 2, atol=0.01)
        assert tg.explain(each, "qwerty").total == pytest.approx(np.log(2 / 3), abs=0.02)


def test_test_labels_do_not_reach_the_weights(trained, request_for, model, tmp_path):
    rows = flawed_rows()
    tested = [row for row in rows if row["split"] == "test"]
    labels = random.Random(0).sample([row["label"] for row in tested], len(tested))
    for row, label in zip(tested, labels, strict=True):
        row["label"] = label
    data = write_rows(tmp_path / "shuffled.jsonl", rows)
    folder, record = train(request_for(data, model))
    assert record.test.accuracy < 0.7
    assert (folder / layout.WEIGHTS).read_bytes() == (trained(model) / layout.WEIGHTS).read_bytes()


def test_inductive_training_never_reads_test_texts(request_for, model, tmp_path):
    weights = []
    for suffix in ("", " piano unheard words"):
        rows = [
            row | {"text": row["text"] + suffix * (row["split"] == "test")} for row in flawed_rows()
        ]
        data = write_rows(tmp_path / "data.jsonl", rows)
        protocol = ProtocolSettings(inductive=True)
        folder, record = train(request_for(data, model, protocol=protocol))
        assert record.test.protocol == "inductive"
        weights.append((folder / layout.WEIGHTS).read_bytes())
    assert weights[0] == weights[1]


def test_an_explanation_is_true_to_the_logits(trained, model):
    """An exact one sums to the logit gap. Otherwise a word's value is what deleting it costs."""
    run = Run(trained(model))
    classifier = Classifier(run, CPU)
    for position in [*range(4), run.positions["empty"], run.positions["unlabelled"]]:
        reasons, scorer = attribute_document(classifier, position), classifier.model_of(position)
        logits = scorer.logits(Batch.of(run.corpus, np.array([position])))[0]
        if position == run.positions["empty"] and scorer.blank_logits is not None:
            logits = scorer.blank_logits
        found, tokens = reasons.explain(reasons.ranked[-1][0]), run.documents[position].text.split()
        assert sum(found.words.values()) + found.remainder == pytest.approx(
            np.ptp(logits), abs=1e-3
        )
        assert set(found.words) == set(tokens)
        if reasons.method != EXACT:
            texts = [
                " ".join(each for each in tokens if each != word) for word in ["", *found.words]
            ]
            changed = scorer.logits(classifier.encode(texts))
            whole, *rest = changed[:, logits.argmax()] - changed[:, logits.argmin()]
            np.testing.assert_allclose(
                list(found.words.values()), whole - np.array(rest), atol=1e-3
            )


def test_a_class_word_is_the_strongest_reason(trained, model):
    reasons = attribute_text(
        Classifier(Run(trained(model, "separable")), CPU), "the old violin flute here"
    )
    assert reasons.predicted == "music"
    assert next(iter(reasons.explain("fruit").words)) in ("violin", "flute")


def test_it_trains_with_no_validation_and_next_to_no_words(request_for, model, tmp_path):
    rows = [
        {"text": text, "label": label, "split": "train"}
        for text, label in [("apple", "a"), ("", "b"), ("iron", "c")]
    ]
    short = {"epochs": 2} if hasattr(MODELS[model].settings, "epochs") else {}
    data = write_rows(tmp_path / "tiny.jsonl", rows)
    folder, _ = train(request_for(data, model, short))
    probabilities = Classifier(Run(folder), CPU).probabilities(["", "unheard"])
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)


def test_a_stop_as_its_last_stage_begins_leaves_the_model_before(trained, model):
    finished = trained(model)
    entries = JournalReader(finished).read_new()
    stages = [entry.event for entry in entries if isinstance(entry.event, StageStarted)]

    def stop(event):
        if event == stages[-1]:
            raise KeyboardInterrupt

    folder, record = train(Run(finished).record.request, report=stop)
    assert (record.status, record.has_model) == ("stopped", len(stages) > 1)
    if record.has_model:
        run = Run(folder)
        again = Classifier(run, CPU).probabilities([run.documents[0].text])
        np.testing.assert_allclose(again[0], run.probabilities[0], atol=2e-5)


@pytest.mark.parametrize(("part", "key"), [("word-vectors", "words"), ("document-vectors", "ids")])
def test_its_vectors_are_exported(textgraph, trained, model, part, key):
    assert textgraph("export-run", trained(model), part, "-o", "out.npz").code == 0
    with np.load("out.npz") as file:
        names, vectors = file[key].tolist(), file["vectors"]
    assert len(names) == len(vectors) > 30
    assert {"apple", "fruit0"} & set(names)
    assert np.isfinite(vectors).all() and vectors.std(axis=0).any()


@pytest.mark.parametrize(
    ("model", "vectors", "protocol"),
    [
        ("linear", "pmi", "inductive"),
        ("pte", "pmi", "transductive"),
        ("cnn", "random", "inductive"),
        ("cnn", "pmi", "transductive"),
        ("texting-m", "random", "transductive"),
    ],
)
def test_validation_is_transductive_just_when_its_texts_change_the_model(
    request_for, tmp_path, model, vectors, protocol
):
    """The two corpora have the same words as often, and differ in how validation pairs them."""
    settings, found = {"epochs": 1} if model != "linear" else {}, []
    for texts in (["apple pear", "iron zinc"], ["apple zinc", "iron pear"]):
        rows = [{"text": each, "label": "fruit", "split": "validation"} for each in texts]
        data = write_rows(tmp_path / "data.jsonl", separable_rows(8) + rows)
        folder, record = train(request_for(data, model, settings, words=VectorSettings(vectors)))
        assert (record.validation.protocol, record.test.protocol) == (protocol, "inductive")
        weights = layout.earlier_weights("validation") if model == "linear" else layout.WEIGHTS
        arrays = load_arrays(folder / weights)
        found.append({name: each.tobytes() for name, each in arrays.items() if name != "scale"})
    assert (found[0] != found[1]) == (protocol == "transductive")
