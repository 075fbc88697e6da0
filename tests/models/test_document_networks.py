"""Each network that reads documents one by one, against its equations on a dense, tiny graph."""

from collections import defaultdict

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import conv1d, layer_norm, pad

from tests import oracle
from textgraph_tui.config import hyperparameters as settings
from textgraph_tui.models.cnn import WIDTHS, CNNNetwork
from textgraph_tui.models.gfn import Fusion, ViewNetwork
from textgraph_tui.models.lstm import LSTMNetwork
from textgraph_tui.models.text_level_gnn import TextLevelGNN, TextLevelNetwork
from textgraph_tui.models.texting import TextING, TextINGNetwork
from textgraph_tui.models.texting_m import SoftVote
from textgraph_tui.nn.criterion import CrossEntropy
from textgraph_tui.ops.matrices import matrix_arrays
from textgraph_tui.stages import Context
from textgraph_tui.utils.arrays import prefixed

WORDS, WIDTH = 5, 6
DOCUMENTS = [[0, 1, 2, 1, 3, 4] * 3, [4], [2, 0, 3]]
VECTORS = np.random.default_rng(0).standard_normal((WORDS, WIDTH), np.float32)


@pytest.fixture
def check(device):
    def compare(network, equation):
        torch.manual_seed(0)
        with torch.no_grad():
            for parameter in network.parameters():
                parameter.add_(0.3 * torch.randn_like(parameter))
            expected = torch.stack([equation(each) for each in DOCUMENTS])
        logits = network.to(device).eval().logits(oracle.as_tokens(DOCUMENTS, WORDS))
        tolerance = 1e-5 if device == "cpu" else 1e-4
        torch.testing.assert_close(logits.cpu(), expected, atol=tolerance, rtol=1e-4)

    return compare


def test_text_level_gnn(check):
    pairs = [(0, 1), (1, 1), (2, 1), (3, 0)]
    arrays = {"vectors": VECTORS, "pairs": np.array([n * WORDS + a for n, a in pairs])}
    network = TextLevelNetwork(settings.TextLevelSettings(reach=1), 3, arrays)
    r, eta = network.vectors.weight, network.own_shares.weight

    def e(n, a):
        return network.edge_weights.weight[1 + pairs.index((n, a)) if (n, a) in pairs else 0]

    def equation(document):
        total = 0
        for n in set(document):
            neighbors = {n} | {a for m, a in oracle.nearby(document, 1) if m == n}
            message = torch.stack([e(n, a) * r[a] for a in neighbors]).amax(dim=0)
            total += (1 - eta[n]) * message + eta[n] * r[n]
        return network.output(layer_norm(total, [WIDTH]).relu())

    check(network, equation)


def test_only_pairs_seen_often_enough_in_training_get_their_own_weight():
    tokens = oracle.as_tokens([[0, 1, 2], [1, 0], [2, 3], [2, 3]], 4)
    task = oracle.task(tokens, np.arange(2), np.arange(2))
    model = TextLevelGNN(settings.TextLevelSettings(reach=1), Context(2, None, 0, "cpu", 1))
    pairs = model.initial_arrays(type(task)(**vars(task) | {"vectors": list}))["pairs"]
    assert [divmod(key, 4) for key in pairs.tolist()] == [(0, 0), (0, 1), (1, 0), (1, 1)]


@pytest.mark.parametrize("is_global", [False, True])
def test_texting(check, is_global):
    corpus_graph = np.zeros((WORDS, WORDS), np.float32)
    corpus_graph[[0, 3, 0, 1], [3, 0, 1, 0]] = [2, 2, 0.5, 0.5]
    arrays = {"vectors": VECTORS}
    if is_global:
        arrays |= prefixed("graph", matrix_arrays(csr_array(corpus_graph)))
    network = TextINGNetwork(settings.TextINGSettings(hidden=4, reach=1), 3, arrays)

    def equation(document):
        words, near = sorted(set(document)), oracle.nearby(document, 1)
        links = [[float((i, j) in near and i != j) for j in words] for i in words]
        links = torch.tensor(corpus_graph[np.ix_(words, words)] if is_global else links)
        scale = links.sum(dim=1).rsqrt().nan_to_num(posinf=0)
        s = scale[:, None] * links * scale
        h = network.project(torch.tensor(VECTORS[words])).tanh()
        (w_z, u_z), (w_r, u_r) = (half.T.chunk(2) for half in network.gates.weight.chunk(2))
        (b_z, b_r), (w_h, u_h) = network.gates.bias.chunk(2), network.candidate.weight.T.chunk(2)
        for _ in range(2):
            a = s @ h
            z, r = (a @ w_z + h @ u_z + b_z).sigmoid(), (a @ w_r + h @ u_r + b_r).sigmoid()
            h = z * (a @ w_h + (r * h) @ u_h + network.candidate.bias).tanh() + (1 - z) * h
        u = network.attention(h).sigmoid() * network.features(h).tanh()
        return network.output(u.mean(dim=0) + u.amax(dim=0))

    check(network, equation)


def test_word_dropout_zeroes_whole_vectors_unscaled_and_only_in_training():
    chosen = settings.TextINGSettings(dropout=0, word_dropout=0.25)
    network, projected = TextINGNetwork(chosen, 3, {"vectors": VECTORS}), []
    network.project.register_forward_pre_hook(lambda _, inputs: projected.extend(inputs))
    batch = network.minibatch(network.prepare(oracle.as_tokens(DOCUMENTS * 200, WORDS)))
    torch.manual_seed(0)
    network.train()(batch)
    network.eval()(batch)
    trained, scored = projected
    kept = trained.any(dim=1)
    assert torch.equal(scored, torch.tensor(VECTORS)[batch.nodes.long()])
    assert torch.equal(trained[kept], scored[kept])
    assert kept.float().mean() == pytest.approx(0.75, abs=0.04)


def test_the_scored_weights_are_a_moving_average_over_ema_epochs():
    tokens = oracle.as_tokens(DOCUMENTS, WORDS)
    examples = oracle.task(tokens, np.arange(3), np.arange(3)).training

    def last_two(ema_epochs):
        chosen = settings.TextINGSettings(hidden=4, dropout=0, ema_epochs=ema_epochs)
        model = TextING(chosen, Context(3, None, 0, "cpu", 1))
        torch.manual_seed(0)
        stage = model.stage("training", {"vectors": VECTORS}, examples)
        for _ in range(20):
            before = model.network.output.weight.detach().clone()
            stage.epoch(lambda *_: None)
        return before, model.network.output.weight.detach()

    _, unaveraged = last_two(1)  # An epoch is one step.
    before, after = last_two(4)
    assert not torch.allclose(after, unaveraged)
    torch.testing.assert_close(after, before + (unaveraged - before) / 4)


def test_the_vote_is_the_mean_probability():
    voted = SoftVote(CrossEntropy())(torch.tensor([[[0.9, 0.1], [0.3, 0.7]]]).log() + 5)
    torch.testing.assert_close(voted.exp(), torch.tensor([[0.6, 0.4]]))


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("public_edge", [False, True])
def test_a_gfn_view(check, residual, public_edge):
    strong = [(0, 3), (4, 1)]
    pairs = sorted([*strong, (0, 1), (0, 2), (2, 3), *((n, n) for n in range(WORDS))])
    weights = np.linspace(0.2, 1, len(pairs) + public_edge, dtype=np.float32)
    linked = csr_array((np.ones(2, np.float32), np.array(strong).T), (WORDS, WORDS))
    arrays = prefixed("strong", matrix_arrays(linked)) | {"vectors": VECTORS, "weights": weights}
    arrays["pairs"] = np.array([j * WORDS + i for j, i in pairs])
    chosen = settings.GFNSettings(reach=1, residual=residual, public_edge=public_edge)
    network = ViewNetwork(chosen, 3, arrays)
    gates = defaultdict(lambda: -1, {pair: at for at, pair in enumerate(pairs)})

    def equation(document):
        h = network.vectors.weight
        present = [*strong, *oracle.nearby(document, 1), *((n, n) for n in document)]
        total = sum(
            torch.stack(
                [
                    (network.gates.weight[gates[j, i]] * weights[gates[j, i]]).relu() * h[i]
                    for i in set(document)
                    if (j, i) in present and (public_edge or (j, i) in pairs)
                ]
            ).amax(dim=0)
            + residual * h[j]
            for j in set(document)
        )
        return network.output(layer_norm(total, [WIDTH]).relu())

    check(network, equation)


def test_fusion_is_a_convolution_of_width_one_averaged_over_its_heads():
    fusion, view_logits = Fusion(), torch.randn(2, 4, 5)
    torch.nn.init.normal_(fusion.heads)
    expected = conv1d(view_logits, fusion.heads[:, :, None]).mean(dim=1)
    torch.testing.assert_close(fusion(view_logits), expected)


def test_cnn(check):
    network = CNNNetwork(settings.CNNSettings(filters=2), 3, {"vectors": VECTORS})

    def equation(document):
        peaks = [
            conv1d(
                pad(network.vectors.weight[document].T, (0, width - 1)),
                taps.weight.view(width, 2, WIDTH).permute(1, 2, 0),
                bias,
            )
            .relu()
            .amax(dim=1)
            for width, taps, bias in zip(WIDTHS, network.taps, network.bias.chunk(3), strict=True)
        ]
        return network.output(torch.cat(peaks))

    check(network, equation)


@pytest.mark.parametrize("backwards", [False, True])
def test_lstm(check, backwards):
    chosen = settings.LSTMSettings(hidden=4, backwards=backwards, max_tokens=17)
    network = LSTMNetwork(chosen, 3, {"vectors": VECTORS})

    def equation(document):
        w, u, b_w, b_u = network.cell.parameters()
        h = c = torch.zeros(4)
        for word in document[:17][:: -1 if backwards else 1]:
            i, f, g, o = (w @ network.vectors.weight[word] + u @ h + b_w + b_u).chunk(4)
            c = f.sigmoid() * c + i.sigmoid() * g.tanh()
            h = o.sigmoid() * c.tanh()
        return network.output(h)

    check(network, equation)
