import numpy as np
import pytest
import torch

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows
from textgraph_tui.nn.criterion import BinaryCrossEntropy, CrossEntropy

TEXTS = [row["text"] for row in separable_rows(10)]
LABELS = [row["label"] for row in separable_rows(10)]
# One word that two classes claim equally often, among words that say nothing.
DISPUTED = [f"quince {number}" for number in range(40)]


@pytest.mark.parametrize("model", ["linear", "sgc", "graph-linear"])
@pytest.mark.parametrize("favoured", ["fruit", "metal"])
def test_the_heavier_examples_win(model, favoured):
    labels = ["fruit", "metal"] * 20
    weights = [1] * len(TEXTS) + [5 if label == favoured else 0.2 for label in labels]
    fitted = tg.TextGraphClassifier(model, threads=1).fit(
        TEXTS + DISPUTED, LABELS + labels, weights
    )
    assert fitted.predict(["quince"]).tolist() == [favoured]


@pytest.mark.parametrize(
    ("criterion", "labels"),
    [
        (CrossEntropy(), [0, 1, 1]),
        (BinaryCrossEntropy(), [[True, True], [False, True], [True, False]]),
    ],
)
def test_a_weight_counts_as_that_many_copies(criterion, labels):
    logits, labels = torch.tensor([[1.0, -1], [0.5, 2], [3, 0]]), torch.tensor(labels)
    weighted = criterion(logits, labels, torch.tensor([2.0, 0, 1])).value
    assert weighted == pytest.approx(criterion(logits[[0, 0, 2]], labels[[0, 0, 2]]).value)


def test_equal_weights_change_nothing_and_zero_hides_a_label():
    def fit(weights):
        return tg.TextGraphClassifier("linear").fit(TEXTS, LABELS, weights).predict_proba(TEXTS)

    assert np.array_equal(fit(None), fit([3] * len(TEXTS)))
    assert not fit([label != "music" for label in LABELS])[:, 2].any()


@pytest.mark.parametrize("weights", [[1], [-1] * 30, [0] * 30, [np.nan] * 30])
def test_the_estimator_refuses_bad_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        tg.TextGraphClassifier("linear").fit(TEXTS, LABELS, weights)


@pytest.mark.parametrize(
    ("model", "weight", "message"),
    [("pte", 2, "pte takes no sample weights"), ("linear", "much", 'the sample weight "much"')],
)
def test_the_command_refuses_what_it_cannot_weight(textgraph, tmp_path, model, weight, message):
    rows = [row | {"w": weight if at % 2 else 1} for at, row in enumerate(separable_rows(10))]
    data = write_rows(tmp_path / "a.jsonl", rows)
    outcome = textgraph("train", data, "-m", model, "--weight-column", "w")
    assert (outcome.code, message in outcome.err) == (2, True)
