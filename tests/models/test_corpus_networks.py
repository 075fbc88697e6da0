"""Each model that trains on the whole corpus at once, against its dense equations."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from torch.nn.functional import cross_entropy, leaky_relu

from tests import oracle
from textgraph_tui.config import hyperparameters as settings
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.models.hetegcn import HeteGCN
from textgraph_tui.models.pte import networks_of
from textgraph_tui.models.sgc import SGC
from textgraph_tui.models.tensorgcn.merged import MergedGraphModel
from textgraph_tui.models.tensorgcn.model import TensorGCNNetwork, TensorGraphModel
from textgraph_tui.nn.gradient import glorot
from textgraph_tui.ops.negative_sampling import SampledNetwork, embed_by_sampling
from textgraph_tui.stages import Context

DOCUMENTS = [[0, 1, 0], [1, 2], [2, 3, 4, 4], [4, 0, 0, 3, 1], []]
TOKENS, GRAPH = oracle.as_tokens(DOCUMENTS, 5), GraphSettings(window=2)
NODES, LABELS = np.array([0, 1, 2]), np.array([0, 1, 2])
TASK, EVERY = oracle.task(TOKENS, NODES, LABELS), Batch(TOKENS, np.arange(5))
X = torch.tensor(oracle.document_edges(DOCUMENTS, 5, GRAPH), dtype=torch.float32)


@pytest.fixture
def context(device):
    return Context(3, GRAPH, 3, device, 1)


def train_side_by_side(model, logits, optimizer, penalty=lambda: 0):
    torch.manual_seed(3)
    stage = next(model.stages(TASK))
    for _ in range(4):
        loss = cross_entropy(logits()[NODES], torch.tensor(LABELS)) + penalty()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        step = stage.epoch(lambda fraction: None)
        assert step.loss == pytest.approx(loss.item(), abs=1e-4)
    np.testing.assert_allclose(model.logits(EVERY), logits()[:5].detach(), atol=1e-3)


def word_graphs():
    random = np.random.default_rng(0)
    halves = np.triu(random.random((3, 5, 5)) * (random.random((3, 5, 5)) < 0.5), 1)
    return torch.tensor(halves + halves.transpose(0, 2, 1), dtype=torch.float32)


def by_name(graphs):
    return dict(zip(settings.WORD_GRAPHS, map(csr_array, graphs.numpy()), strict=True))


def normalized_with_documents(between_words):
    top, bottom = torch.cat([torch.zeros(5, 5), X], dim=1), torch.cat([X.T, between_words], dim=1)
    return oracle.normalized(torch.cat([top, bottom]) + torch.eye(10))


@pytest.mark.parametrize("powers", [[2], [4], [2, 3, 4]])
def test_sgc_is_logistic_regression_on_scaled_rows_of_a_power(context, powers):
    chosen = settings.SGCSettings(0.05, 200, steps=powers[-1], average=len(powers) > 1)
    model = SGC(chosen, context)
    next(model.stages(TASK)).epoch(lambda fraction: None)

    a = oracle.normalized(oracle.adjacency(DOCUMENTS, 5, GRAPH))
    rows = np.mean([np.linalg.matrix_power(a, power) for power in powers], axis=0)[:5]
    least, spread = rows[NODES].min(axis=0), np.ptp(rows[NODES], axis=0)
    features = (rows - least)[:, spread > 0] / spread[spread > 0]
    regression = LogisticRegression(C=1 / (0.05 * 3), fit_intercept=False, tol=1e-8)
    expected = regression.fit(features[NODES], LABELS).decision_function(features)
    np.testing.assert_allclose(model.logits(EVERY), expected, atol=5e-3)


@pytest.mark.parametrize("path", ["F-X", "TX-X", "X-TX-X", "X-N", "N-TX-F-X", "X-N-N", "X"])
def test_hetegcn(context, path):
    chosen = settings.HeteGCNSettings(
        path=path, x_scaling="row", neighbors=2, hidden=4, penalty=10.0
    )
    f = torch.tensor(oracle.word_edges(DOCUMENTS, 5, GRAPH), dtype=torch.float32) + torch.eye(5)
    unit = torch.nn.functional.normalize(X)
    cosines = (unit @ unit.T).fill_diagonal_(0)
    n = ((cosines == cosines.amax(dim=1, keepdim=True)) & (cosines > 0)) + torch.eye(5)
    matrices = {
        "F": oracle.normalized(f),
        "X": torch.nn.functional.normalize(X, p=1),
        "TX": X.T,
        "N": n / n.sum(dim=1, keepdim=True),
    }
    first, *later = (matrices[name] for name in path.split("-"))
    torch.manual_seed(3)
    sizes = [5, *[4] * len(later), 3]
    weights = [glorot(*shape, "cpu") for shape in pairwise(sizes)]

    def logits():
        states = first @ weights[0]
        for matrix, weight in zip(later, weights[1:], strict=True):
            states = matrix @ states.relu() @ weight
        return states

    def penalty():
        return later and 10 * torch.cat([each.view(-1) for each in weights[1:]]).square().mean()

    model = HeteGCN(chosen, context)
    train_side_by_side(model, logits, torch.optim.Adam(weights, 0.002), lambda: penalty() or 0)
    expected = logits()
    if path.endswith("N"):
        # As a new text, a document has its own node for its one neighbour.
        stored = expected = first @ weights[0]
        for weight in weights[1:]:
            expected = (stored.relu() + expected.relu()) / 2 @ weight
            stored = matrices["N"] @ stored.relu() @ weight
    np.testing.assert_allclose(model.logits(Batch.new(TOKENS)), expected.detach(), atol=1e-3)


PLAIN_TENSORGCN = {"hidden": 4, "dropout": 0, "input_dropout": 0, "learning_rate": 0.02}


def test_tensorgcn(context):
    graphs = word_graphs()
    model = TensorGraphModel(
        settings.TensorGCNSettings(**PLAIN_TENSORGCN, between_rate=0.001), context
    )
    model.word_graphs = by_name(graphs)
    a = torch.stack([normalized_with_documents(g * graphs[0].sum() / g.sum()) for g in graphs])
    torch.manual_seed(3)
    w0, w1 = (
        torch.stack([glorot(*shape, "cpu") for _ in graphs]).detach().requires_grad_()
        for shape in [(10, 4), (4, 3)]
    )
    u0, u1 = ((torch.eye(width).repeat(3, 1, 1) / 2).requires_grad_() for width in (4, 3))

    def between(within, u):
        return torch.einsum("gk,knd->gnd", 1 - torch.eye(3), within @ u)

    def hidden(within):
        return leaky_relu(between(leaky_relu(within, 0.2), u0), 0.2)

    optimizer = torch.optim.Adam([{"params": [w0, w1]}, {"params": [u0, u1], "lr": 0.001}], 0.02)
    train_side_by_side(model, lambda: between(a @ hidden(a @ w0) @ w1, u1).mean(dim=0), optimizer)

    edges, loops = a[:, :5, 5:], a.diagonal(dim1=1, dim2=2)[:, :5, None]
    gathered = edges @ hidden(a @ w0)[:, 5:] + loops * hidden(edges @ w0[:, 5:])
    folded = between(gathered @ w1, u1).mean(dim=0)
    np.testing.assert_allclose(model.logits(Batch.new(TOKENS)), folded.detach(), atol=1e-3)


@pytest.mark.parametrize(
    "change", [{"without": "sequential"}, {"inter_graph": False}, {"shared_weights": True}]
)
def test_tensorgcns_ablations(context, change):
    chosen = settings.TensorGCNSettings(**PLAIN_TENSORGCN, between_rate=1e-9, **change)
    model, graphs = TensorGraphModel(chosen, context), word_graphs()
    model.word_graphs = by_name(graphs)
    kept = graphs[1:] if chosen.without else graphs
    a = torch.stack([normalized_with_documents(g * graphs[0].sum() / g.sum()) for g in kept])
    torch.manual_seed(3)
    copies = 1 if chosen.shared_weights else len(a)
    w0, w1 = (
        torch.stack([glorot(*shape) for _ in range(copies)]).detach().requires_grad_()
        for shape in [(10, 4), (4, 3)]
    )

    def logits():
        hidden = leaky_relu(a @ w0, 0.2)
        if chosen.inter_graph:  # each copy becomes the mean of the others
            hidden = leaky_relu((hidden.sum(dim=0) - hidden) / (len(a) - 1), 0.2)
        return (a @ hidden @ w1).mean(dim=0)

    train_side_by_side(model, logits, torch.optim.Adam([w0, w1], 0.02))


def test_input_dropout_drops_whole_nodes_and_only_in_training():
    chosen = settings.TensorGCNSettings(hidden=4, dropout=0, input_dropout=0.5, inter_graph=False)
    network, identities = TensorGCNNetwork.initial(chosen, 99, 3), torch.eye(99).expand(3, -1, -1)
    ratios = torch.stack(network.first_layer(identities)) / leaky_relu(network.inputs, 0.2)
    assert set(map(tuple, ratios.flatten(end_dim=1).tolist())) == {(0,) * 4, (2,) * 4}
    expected = (leaky_relu(network.inputs, 0.2) @ network.output).mean(dim=0)
    torch.testing.assert_close(network.eval()(identities), expected)


@pytest.mark.parametrize(("merge", "pool"), [("mean", torch.mean), ("max", torch.amax)])
def test_fixed_merging(context, merge, pool):
    model = MergedGraphModel(settings.MergedSettings(hidden=4, dropout=0, merge=merge), context)
    model.word_graphs = by_name(graphs := word_graphs())
    a = normalized_with_documents(pool(graphs, dim=0))
    torch.manual_seed(3)
    w0, w1 = glorot(10, 4), glorot(4, 3)
    train_side_by_side(model, lambda: a @ (a @ w0).relu() @ w1, torch.optim.Adam([w0, w1], 0.02))


def test_merged_tensorgcn(context):
    graphs = word_graphs()
    model = MergedGraphModel(settings.MergedSettings(hidden=4, dropout=0), context)
    model.word_graphs = by_name(graphs)
    torch.manual_seed(3)
    w0, w1 = glorot(10, 4, "cpu"), glorot(4, 3, "cpu")
    log_gates = torch.zeros(3, 5, 5, requires_grad=True)

    def logits():
        upper = (log_gates.exp() * graphs.triu()).sum(dim=0)
        a = normalized_with_documents(upper + upper.T)
        return a @ (a @ w0).relu() @ w1

    train_side_by_side(model, logits, torch.optim.Adam([w0, w1, log_gates], 0.02))
    assert log_gates.abs().max() > 0.05


def test_ptes_networks_are_raw_counts():
    task = oracle.task(
        oracle.as_tokens([[0, 1, 0], [1, 2], [2]], 3), np.arange(2), np.array([1, 1])
    )
    words, documents, labels = (
        each.toarray().tolist()
        for each in networks_of(task, Context(2, GRAPH, 0, "cpu", 1), reach=5)
    )
    assert words == [[2, 2, 0], [2, 0, 1], [0, 1, 0]]
    assert documents == [[2, 1, 0], [0, 1, 1], [0, 0, 1]]
    assert labels == [[0, 0, 0], [2, 2, 1]]


def test_ptes_step_follows_the_gradient():
    # With one edge, its word is also every noise word.
    u, v = np.random.default_rng(0).standard_normal((2, 1, 21), np.float32) / 3
    agreement = expit(u[0] @ v[0])
    size = 0.003 * ((1 - agreement) - 2 * agreement)
    expected_u, expected_v = u + size * v, v + size * u
    network = SampledNetwork(csr_array(np.ones((1, 1), np.float32)), v)
    embed_by_sampling(u, [network], rounds=1, negatives=2, rates=(0.003, 0), seed=0)
    np.testing.assert_allclose(u, expected_u, atol=1e-5)
    np.testing.assert_allclose(v, expected_v, atol=1e-5)
