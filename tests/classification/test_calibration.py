import numpy as np
import pytest

from textgraph_tui.classification.calibration import TemperatureScaling
from textgraph_tui.classification.label_spaces import MULTICLASS


@pytest.mark.parametrize("classes", [2, 7, 300])
def test_temperature_scaling_undoes_overconfidence(classes):
    draws = np.random.default_rng(0)
    logits = draws.normal(0, 3, (4000, classes)).astype(np.float32)
    labels = (logits + draws.gumbel(size=logits.shape)).argmax(axis=1)
    scaling = TemperatureScaling.fit(2 * logits, MULTICLASS.targets(labels, classes))
    assert np.median(scaling.factors(2 * logits)) == pytest.approx(0.5, abs=0.04)
