from functools import partial

import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.svm import LinearSVC

from textgraph_tui import _native
from textgraph_tui.ops.svm import DesignMatrix

DRAWS = np.random.default_rng(0)
SPARSE = random_array((400, 30), density=0.2, format="csr", dtype=np.float32, rng=DRAWS)
DENSE = DRAWS.normal(0, 0.6, (400, 19)).astype(np.float32)
NOISE = DRAWS.normal(0, 0.5, (400, 21))
TARGETS = SPARSE @ DRAWS.normal(size=(30, 21)) + DENSE[:, :1] + NOISE > 0.5
ROWS = np.flatnonzero(DRAWS.random(400) < 0.8)
COSTS = DRAWS.choice(np.float32([0.1, 0.3]), len(ROWS))
MATRIX = DesignMatrix([SPARSE[:, :12], SPARSE[:, 12:]], [(DENSE, 0.5)])


def prior_variances(is_positive, power):
    present = SPARSE[ROWS].toarray() > 0
    inside, outside = present[is_positive].sum(axis=0) + 1, present[~is_positive].sum(axis=0) + 1
    variances = abs(np.log(inside / inside.sum() / (outside / outside.sum()))) ** power
    return variances / np.average(variances, weights=present.sum(axis=0))


@pytest.mark.parametrize(("classes", "power"), [(1, 2), (3, 0), (7, 1), (21, 2)])
def test_it_finds_liblinears_hyperplanes(classes, power):
    targets, scales = TARGETS[ROWS, :classes], np.linspace(2, 0.5, classes, dtype=np.float32)
    ours = MATRIX.fit_svms(
        ROWS, targets, COSTS, positive_scales=scales, ratio_power=power, tolerance=1e-8
    )
    margins = SPARSE @ ours[:30] + 0.5 * DENSE @ ours[30:-1] + ours[-1]
    for number, is_positive in enumerate(targets.T):
        deviations = np.sqrt(prior_variances(is_positive, power))
        features = np.hstack([SPARSE.toarray() * deviations, 0.5 * DENSE])
        weights = COSTS * np.where(is_positive, scales[number], 1)
        theirs = LinearSVC(dual=False, tol=1e-8).fit(features[ROWS], is_positive, weights)
        np.testing.assert_allclose(
            margins[:, number], theirs.decision_function(features), atol=0.02
        )


def test_a_warm_start_is_as_good_as_many_epochs():
    fit, duals = (
        partial(MATRIX.fit_svms, ROWS, TARGETS[ROWS], COSTS),
        np.zeros((len(ROWS), 21), "f4"),
    )
    exact = fit(duals=duals, tolerance=1e-8)
    assert abs(fit(duals=duals, tolerance=10) - exact).max() < 0.01
    assert abs(fit(tolerance=10) - exact).max() > 0.1


def test_neither_threads_nor_instruction_sets_change_a_bit(monkeypatch):
    fit, kernel = partial(MATRIX.fit_svms, ROWS, TARGETS[ROWS], COSTS), _native.fit_svms
    expected = fit(ratio_power=1)
    for instructions in _native.Instructions.__members__.values():
        if instructions.value <= _native.widest_instructions().value:
            monkeypatch.setattr(_native, "fit_svms", partial(kernel, instructions=instructions))
            np.testing.assert_array_equal(fit(ratio_power=1, threads=3), expected)
