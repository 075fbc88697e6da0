"""The default model uses an encoder as far as it helps, and no further."""

import random
import shutil

import numpy as np
import pytest
from scipy.sparse import csr_array

import textgraph_tui as tg
from tests.miniatures import write_encoder
from tests.samples import FILLERS, rare_word_rows, rare_word_topics
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import DEFAULT_ENCODER, EncoderSettings
from textgraph_tui.config.size_limits import ShardSize
from textgraph_tui.events import silent
from textgraph_tui.features.encoder_weights import PRIOR_OF_WORDS, encoder_weights
from textgraph_tui.pipeline import encoders
from textgraph_tui.pipeline.labelling_graph import build_pool

ENGLISH = ["My card has not arrived yet, and I would like to know where it is."] * 9
GERMAN = ["Meine Karte ist noch nicht angekommen, und ich möchte wissen, wo sie ist."] * 9


def train(rows, encoder=None, **settings):
    return tg.train(rows, settings=settings, encoder=encoder, report=silent)


def said(classifier):
    return " ".join(classifier.run.record.remarks)


def has_encoder(classifier):
    return any(name.startswith("encoder.") for name in classifier.model.state_dict())


@pytest.fixture(scope="module")
def ignorant(tmp_path_factory):
    """It has the words of `rare_word_rows`, and random vectors for them."""
    words = [word for topic in rare_word_topics().values() for word in topic]
    return str(write_encoder(tmp_path_factory.mktemp("ignorant"), words))


def test_the_kernel_learns_what_the_words_cannot_and_shows_its_evidence(knowing_encoder):
    rows = rare_word_rows(240)
    model = train(rows, knowing_encoder)
    assert model.run.record.test.accuracy > 0.95 > 0.8 > train(rows).run.record.test.accuracy
    assert "encoder kernel" in said(model) and "the encoder takes the accuracy from" in said(model)
    assert " MB, and " in said(model)

    found = tg.inspect(model, "d241")
    assert [each.label for each in found.label_sources] == ["metal"] * 5
    assert all(int(each.id[1:]) < 240 for each in found.label_sources)
    parts = found.attribution.parts
    odds = np.exp(parts.values.sum(axis=0) + parts.remainder)
    np.testing.assert_allclose(odds / odds.sum(), found.attribution.probabilities, atol=1e-3)


def test_a_corpus_in_shards_keeps_the_kernel(knowing_encoder, limit_sizes):
    limit_sizes(**dict.fromkeys(["all_views", "sparse_views", "sample"], ShardSize(150, 10**6)))
    model = train(rare_word_rows(400), knowing_encoder)
    assert model.model.kernel() and model.run.record.test.accuracy > 0.95


def test_an_encoder_that_adds_nothing_leaves_the_model_as_without_it(ignorant):
    rows = rare_word_rows(600)
    model, plain = train(rows, ignorant), train(rows)
    assert "is not used" in said(model) and not has_encoder(model)
    assert model.run.record.request.encoder.encoder is None
    np.testing.assert_allclose(model.run.probabilities, plain.run.probabilities, atol=0.05)
    assert has_encoder(train(rows, ignorant, keep_encoder=True))


def test_an_encoder_for_another_script_is_never_run(encoder, monkeypatch):
    monkeypatch.setattr("textgraph_tui.nn.encoder.embeddings.FrozenEncoder.embed", pytest.fail)
    draw, letters = random.Random(0), {"good": "好棒美赞喜欢满意", "bad": "差烂脏吵糟糕失望"}
    rows = [
        {"text": "".join(draw.choices(letters[label], k=9)), "label": label if at < 10 else None}
        for at in range(30)
        for label in letters
    ]
    model = train(rows, encoder)
    assert "subwords for only 0%" in said(model) and not has_encoder(model)
    np.testing.assert_array_equal(model.run.probabilities, train(rows).run.probabilities)

    notices = []
    request = TrainRequest("", encoder=EncoderSettings(encoder))
    pool = build_pool([row["text"] for row in rows], request, report=notices.append)
    assert not pool.documents.embeddings.size and "is not used" in str(notices)


@pytest.mark.parametrize(("labels", "weights"), [(4, [1, 1]), (90, [1, 0])])
def test_an_encoder_loses_its_weight_only_to_enough_labels(labels, weights):
    random, targets = np.random.default_rng(0), np.eye(2, dtype=bool)[np.arange(labels) % 2]

    def cosines(signal):
        rows = random.normal(size=(labels, 30))
        rows[:, 0] += signal * (targets[:, 0] - 0.5)
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
        return rows @ rows.T

    found = encoder_weights(cosines(0), [cosines(5), cosines(0)], targets, PRIOR_OF_WORDS)
    np.testing.assert_allclose(found, weights, atol=0.35)
    [against_words] = encoder_weights(cosines(5), [cosines(0)], targets, PRIOR_OF_WORDS)
    assert against_words == pytest.approx(weights[1], abs=0.35)


def test_one_label_a_class_cannot_speak_against_an_encoder():
    """No two labels agree, which a kernel that finds no two texts alike explains best."""
    vectors = np.random.default_rng(0).standard_normal((77, 20)).astype(np.float32) / 20**0.5
    words, targets = np.eye(77, dtype=np.float32), np.eye(77, dtype=bool)
    assert encoder_weights(words, [vectors @ vectors.T], targets, PRIOR_OF_WORDS) > 0.5


def test_auto_keeps_the_encoder_that_the_labels_favour(knowing_encoder, ignorant, monkeypatch):
    monkeypatch.setattr(encoders, "are_english", lambda _: True)
    monkeypatch.setattr(encoders, "_FOR_ENGLISH", {ignorant: 1, knowing_encoder: 1})
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: "there")
    record = train(rare_word_rows(45, 200), "auto").run.record
    assert (record.request.encoder.encoder, record.encoder_pooling) == (knowing_encoder, "mean")
    assert record.test.accuracy > 0.95


def test_joined_encoders_are_stored_and_shipped(knowing_encoder, tmp_path):
    rows, twin = rare_word_rows(240), shutil.copytree(knowing_encoder, tmp_path / "twin")
    model = train(rows, f"{knowing_encoder}+{twin}")
    assert "Joined encoders" in said(model) and model.model.kernel()
    exported = tg.export_model(model, tmp_path / "model.safetensors")
    assert str(tmp_path.parent).encode() not in exported.path.read_bytes()
    texts = [row["text"] for row in rows[-150:]]
    shipped = tg.load(exported.path).probabilities(texts)
    np.testing.assert_allclose(shipped, model.run.probabilities[-150:], atol=0.02)


@pytest.mark.parametrize(
    ("texts", "model", "chosen"),
    [
        (ENGLISH + GERMAN[:1], "graph-linear", f"{DEFAULT_ENCODER}+intfloat/e5-small-v2"),
        (ENGLISH, "bert", DEFAULT_ENCODER),
        (ENGLISH + GERMAN, "graph-linear", "paraphrase-multilingual-MiniLM-L12-v2"),
    ],
)
def test_auto_goes_by_the_language_and_names_its_downloads(texts, model, chosen, monkeypatch):
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    request, notices = TrainRequest("", model, encoder=EncoderSettings("auto")), []
    assert encoders.encoder_for(request, texts, notices.append).encoder.endswith(chosen)
    assert "will download" in notices[0].text and " MB)" in notices[0].text


@pytest.mark.parametrize("labelled", [2, 240])
def test_no_prototype_is_the_vector_of_a_text_that_is_alone_in_its_class(knowing_encoder, labelled):
    lone = {"text": " ".join(FILLERS), "label": "other", "split": "train"}
    model = train([*rare_word_rows(labelled, tested=0), lone], knowing_encoder, keep_encoder=True)
    vector = csr_array(model.model.frozen_embeddings(model.encode([lone["text"]])))
    number = np.array([model.classes.index("other")])
    assert model.reference.profile.embeddings.similarity(vector, number) == 0


def test_no_prototype_is_the_vector_of_a_text_that_is_often_repeated(knowing_encoder):
    rows = rare_word_rows(240, tested=0)
    repeated = rows[0] | {"text": " ".join(FILLERS)}
    copies = [repeated | {"id": f"copy{at}"} for at in range(30)]
    model = train([*rows, *copies], knowing_encoder, keep_encoder=True)
    vector = csr_array(model.model.frozen_embeddings(model.encode([repeated["text"]])))
    prototypes = model.reference.profile.embeddings
    for number in range(len(model.classes)):
        assert prototypes.similarity(vector, np.array([number])) < 0.95
