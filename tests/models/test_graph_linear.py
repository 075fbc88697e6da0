import random
import re

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.samples import flawed_rows, write_rows
from textgraph_tui.analysis.explain import attribute_text
from textgraph_tui.classification.calibration import TemperatureScaling
from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.config.settings import ComputeSettings, EncoderSettings, ProtocolSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.events import Progress
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.word_propagation import LabelPropagation
from textgraph_tui.ops.svd import truncated_svd
from textgraph_tui.pipeline.train import resume, train
from textgraph_tui.runs import layout
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.run import Run

MODEL = "graph-linear"


def test_the_singular_vectors_are_the_exact_ones_where_the_rank_is_low():
    factors = np.random.default_rng(0).normal(size=(80, 5))
    matrix = (factors * [9, -7, 5, 3, 2]) @ factors.T
    vectors, values = truncated_svd(csr_array(matrix, dtype=np.float32), 50, 2, seed=0)
    exact_vectors, exact_values, _ = np.linalg.svd(matrix)
    np.testing.assert_allclose(values, exact_values[:5], rtol=1e-4)
    np.testing.assert_allclose(abs(vectors), abs(exact_vectors[:, :5]), atol=1e-4)


def test_label_propagation_leaves_out_a_documents_own_label():
    edges = csr_array(np.float32([[1, 0.5, 0], [0, 0.5, 1], [0, 1, 1]]))
    scores = []
    for own in (0, 1):
        labels = np.float32([[own], [0.25], [1]])
        propagate = LabelPropagation(labels, edges.T @ labels, edges.sum(axis=0), np.float32([0.1]))
        scores.append(propagate(edges[[0]], np.array([0])).item())
    assert scores[0] > 0.1
    assert scores[1] == pytest.approx(scores[0], abs=1e-4)


def test_the_blend_finds_the_true_scale_and_drops_what_misleads():
    draws = np.random.default_rng(0)
    logits = draws.normal(0, 2, (5000, 4)).astype(np.float32)
    labels = (logits + draws.gumbel(size=logits.shape)).argmax(axis=1)
    scores = {
        "true": logits / 2,
        "backwards": draws.normal(size=logits.shape).astype("f4") - logits,
    }
    ones = dict.fromkeys(scores, 1.0)
    blend = Blend.fit(scores, ones, MULTICLASS.targets(labels, 4), MULTICLASS, ones)
    assert blend.weights == {"true": pytest.approx(2, abs=0.1)}


def test_temperature_scaling_gives_close_calls_and_clear_ones_their_own_accuracy():
    logits = np.repeat(np.float32([[1, 0], [4, 0]]), 1000, axis=0)
    labels = np.arange(2000) % 1000 >= np.repeat([800, 950], 1000)
    temperature = TemperatureScaling.fit(logits, MULTICLASS.targets(labels, 2))
    sure = MULTICLASS.probabilities(temperature.factors(logits) * logits)[[0, -1], 0]
    np.testing.assert_allclose(sure, [0.8, 0.95], atol=0.01)


def accuracy(request_for, tmp_path, rows, **settings):
    data = write_rows(tmp_path / "data.jsonl", rows)
    run = Run(train(request_for(data, MODEL, settings))[0])
    # Not the score, which leaves out texts as alike as these.
    test = run.corpus.members(Split.TEST)
    return np.mean(run.probabilities[test].argmax(axis=1) == run.corpus.labels[test])


def test_pairs_read_word_order(request_for, tmp_path):
    draw, rows = random.Random(0), []
    for number in range(200):
        words = draw.sample(["dog", "man"], 2)
        text = " ".join(["so"] * draw.randrange(400, 410) + [words[0], "bites", words[1]])
        rows.append({"text": text, "label": words[0], "split": "test" if number < 60 else "train"})
    assert accuracy(request_for, tmp_path, rows) == 1
    assert accuracy(request_for, tmp_path, rows, pairs=False) < 0.75


def test_the_graph_carries_labels_to_words_that_no_labelled_text_has(request_for, tmp_path):
    draw, rows = random.Random(0), []
    for label, (seen, unseen) in {"x": ("abcd", "efgh"), "y": ("mnop", "qrst")}.items():
        for letters, split in [(seen, "train"), (seen + unseen, None), (unseen, "test")]:
            rows += [
                {
                    "text": " ".join(draw.choices(letters, k=5)),
                    "label": split and label,
                    "split": split,
                }
                for _ in range(40)
            ]
    assert accuracy(request_for, tmp_path, rows) == 1
    assert accuracy(request_for, tmp_path, rows, graph=False) == 0.5


def test_it_names_no_part_that_is_turned_off(request_for, separable):
    [parts] = train(request_for(separable, MODEL, {"graph": False, "pairs": False}))[1].findings
    assert not re.search("vectors|pairs|centres|neighbours", parts)


def test_with_nothing_to_hold_out_it_is_not_sure(request_for, tmp_path):
    draw = random.Random(0)
    rows = [
        {
            "text": " ".join(f"w{draw.randrange(99)}" for _ in range(9)),
            "label": str(number % 10),
            "split": "train" if number < 10 else "test",
        }
        for number in range(160)
    ]
    folder, _ = train(request_for(write_rows(tmp_path / "noise.jsonl", rows), MODEL))
    assert Run(folder).probabilities[10:].max(axis=1).mean() < 0.4


def test_threads_do_not_change_the_answers(trained, request_for, tmp_path):
    data = write_rows(tmp_path / "data.jsonl", flawed_rows())
    folder, _ = train(request_for(data, MODEL, compute=ComputeSettings(threads=3)))
    expected = Run(trained(MODEL)).probabilities
    np.testing.assert_array_equal(Run(folder).probabilities, expected)


def test_a_stop_in_the_refit_keeps_the_model_and_can_be_resumed(trained):
    finished, is_scoring = trained(MODEL), False

    def stop(event):
        nonlocal is_scoring
        if is_scoring:
            raise KeyboardInterrupt
        is_scoring = event == Progress("Scoring")

    folder, record = train(Run(finished).record.request, report=stop)
    assert (record.status, record.validation) == ("stopped", Run(finished).record.validation)
    resume(folder)
    assert (folder / layout.WEIGHTS).read_bytes() == (finished / layout.WEIGHTS).read_bytes()


def test_a_run_keeps_its_encoder_and_names_its_share(request_for, encoder, separable, device):
    groups = {
        "encoder": EncoderSettings(encoder),
        "protocol": ProtocolSettings(inductive=True),
        "compute": ComputeSettings(threads=1, device=device),
    }
    run = Run(train(request_for(separable, MODEL, {"keep_encoder": True}, **groups))[0])
    position = run.positions["music3"]
    reasons = attribute_text(Classifier(run), run.documents[position].text)
    np.testing.assert_allclose(reasons.probabilities, run.probabilities[position], atol=1e-4)
    other = attribute_text(Classifier(run), "apple").parts
    assert other.remainder_name == "the encoder"
    assert not np.allclose(other.remainder, reasons.parts.remainder)
