from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, leaky_relu, normalize

from tests import oracle
from textgraph_tui.config.hyperparameters import TextGCNSettings
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.models.textgcn import GCN, TextGCN
from textgraph_tui.models.textgcn_attention import TextGCNWithAttention
from textgraph_tui.models.textgcn_vectors import TextGCNWithVectors
from textgraph_tui.nn.gradient import glorot
from textgraph_tui.stages import Context

DOCUMENTS = [[0, 1, 0], [1, 2], [2, 3, 4], [4, 0], []]
TOKENS, GRAPH = oracle.as_tokens(DOCUMENTS, 5), GraphSettings(window=2)
NODES, LABELS = np.array([0, 2]), np.array([0, 1])
TASK = oracle.task(TOKENS, NODES, LABELS)
A = torch.tensor(oracle.normalized(oracle.adjacency(DOCUMENTS, 5, GRAPH)), dtype=torch.float32)


def trained_beside(kind, device, weights, equation, task=TASK, dropout=0):
    """A model whose every step has had the equation's loss, with the same dropout masks."""
    model = kind(TextGCNSettings(hidden=6, dropout=dropout), Context(2, GRAPH, 3, device, 1))
    stage, optimizer = next(model.stages(task)), torch.optim.Adam(weights, 0.02)
    for step in range(4):
        torch.manual_seed(step)
        loss = cross_entropy(equation()[NODES], torch.tensor(LABELS))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        torch.manual_seed(step)
        assert stage.epoch(lambda fraction: None).loss == pytest.approx(loss.item(), abs=1e-5)
    return model


def assert_logits(model, batch, expected):
    np.testing.assert_allclose(model.logits(batch), expected[:5].detach(), atol=1e-4)


def test_it_trains_and_folds_in_as_the_dense_equation_does(device):
    torch.manual_seed(3)
    w0, w1 = glorot(10, 6), glorot(6, 2)
    model = trained_beside(TextGCN, device, [w0, w1], lambda: A @ (A @ w0).relu() @ w1)
    hidden = (A @ w0).relu()
    assert_logits(model, Batch(TOKENS, np.arange(5)), A @ hidden @ w1)

    # Folded in, a document has the same edges but no row of W0.
    edges, own = A[:5, 5:], A.diagonal()[:5, None]
    folded = (edges @ hidden[5:] + own * (edges @ w0[5:]).relu()) @ w1
    assert_logits(model, Batch.new(TOKENS), folded)


def test_the_cached_forward_equals_the_plain_one_under_dropout():
    torch.manual_seed(3)
    network = GCN(TextGCNSettings(hidden=6, dropout=0.5), 10, 2)
    model = trained_beside(TextGCN, "cpu", network.parameters(), lambda: network(A), dropout=0.5)
    assert_logits(model, Batch(TOKENS, np.arange(5)), network.eval()(A))


def test_word_vectors_as_features(device):
    vectors = np.random.default_rng(0).standard_normal((5, 4), np.float32)
    x = torch.cat([torch.zeros(5, 4), torch.from_numpy(vectors)])
    torch.manual_seed(3)
    w0, w1 = glorot(4, 6), glorot(6, 2)

    def equation():
        return A @ (A @ x @ w0).relu() @ w1

    task = replace(TASK, vectors=lambda: vectors)
    model = trained_beside(TextGCNWithVectors, device, [w0, w1], equation, task)
    assert_logits(model, Batch.new(TOKENS), equation())


def test_attention_over_neighbors(device):
    torch.manual_seed(3)
    w0, w1, (s, t) = glorot(10, 6), glorot(6, 2), (torch.zeros(2, requires_grad=True) for _ in "st")

    def equation():
        m = (A @ w0).relu() @ w1
        u = normalize(m)
        scores = A.log() + leaky_relu((u @ s)[None, :] + (u @ t)[:, None], 0.2)
        return A.sum(dim=1, keepdim=True) * scores.softmax(dim=1) @ m

    model = trained_beside(TextGCNWithAttention, device, [w0, w1, s, t], equation)
    assert s.abs().min() > 0.01
    assert_logits(model, Batch(TOKENS, np.arange(5)), equation())
