import numpy as np
import pytest
import torch

from tests import oracle
from textgraph_tui.config.hyperparameters import TextGCNSettings
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.models.textgcn import TextGCN
from textgraph_tui.nn.stages import Context

DOCUMENTS = [[0, 1, 0], [1, 2], [2, 3, 4], [4, 0], []]


def test_it_trains_as_the_dense_equation_does(device):
    tokens, graph = oracle.as_tokens(DOCUMENTS, 5), GraphSettings(window=2)
    nodes, labels = np.array([0, 2]), np.array([0, 1])
    model = TextGCN(TextGCNSettings(hidden=6, dropout=0), Context(2, graph, 3, device, 1))
    stage = next(model.stages(oracle.task(tokens, nodes, labels)))

    a = torch.tensor(oracle.normalized(oracle.adjacency(DOCUMENTS, 5, graph)), dtype=torch.float32)
    torch.manual_seed(3)
    w0, w1 = (
        torch.nn.init.xavier_uniform_(torch.empty(shape)).requires_grad_()
        for shape in [(10, 6), (6, 2)]
    )
    optimizer = torch.optim.Adam([w0, w1], 0.02)
    for _ in range(4):
        loss = torch.nn.functional.cross_entropy(
            (a @ (a @ w0).relu() @ w1)[nodes], torch.tensor(labels)
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        step = stage.epoch(lambda fraction: None)
        assert step.loss == pytest.approx(loss.item(), abs=1e-5)
    w0, w1 = w0.detach(), w1.detach()
    hidden = (a @ w0).relu()
    np.testing.assert_allclose(
        model.logits(Batch(tokens, np.arange(5))), (a @ hidden @ w1)[:5], atol=1e-4
    )

    # Folded in, a document has the same edges but no row of W0.
    edges, own = a[:5, 5:], a.diagonal()[:5, None]
    folded = (edges @ hidden[5:] + own * (edges @ w0[5:]).relu()) @ w1
    np.testing.assert_allclose(model.logits(Batch.new(tokens)), folded, atol=1e-4)
