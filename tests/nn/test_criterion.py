"""Each criterion against its label space, which has the same definitions in NumPy."""

import numpy as np
import pytest
import torch

from textgraph_tui.classification.label_spaces import MULTICLASS, MULTILABEL
from textgraph_tui.nn.criterion import criterion_for

FIRST, SECOND = 3 * np.random.default_rng(0).standard_normal((2, 40, 3), np.float32)


@pytest.mark.parametrize(
    ("space", "labels"), [(MULTICLASS, SECOND.argmax(axis=1)), (MULTILABEL, SECOND > 0)]
)
def test_the_loss_and_the_accuracy_are_the_label_spaces(space, labels):
    loss = criterion_for(space)(torch.from_numpy(FIRST), torch.from_numpy(labels))
    probabilities = space.probabilities(FIRST)
    assert loss.value.item() == pytest.approx(space.loss(probabilities, labels), rel=1e-4)
    assert loss.correct.numpy().mean() == space.accuracy(probabilities, labels)


@pytest.mark.parametrize("space", [MULTICLASS, MULTILABEL])
@pytest.mark.parametrize("share", [0, 0.7, 1])
def test_probabilities_are_mixed_and_not_logits(space, share):
    both = [torch.tensor(each, requires_grad=True) for each in (FIRST, SECOND)]
    mixed = criterion_for(space).mix(both, [1 - share, share])
    expected = (1 - share) * space.probabilities(FIRST) + share * space.probabilities(SECOND)
    np.testing.assert_allclose(space.probabilities(mixed.detach().numpy()), expected, atol=1e-6)
    assert torch.cat(torch.autograd.grad(mixed.sum(), both)).isfinite().all()
