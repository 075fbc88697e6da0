"""Joint training: its fast step against the whole graph, and its choice of λ."""

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.nn.functional import cross_entropy

from tests import oracle, whole_graph
from textgraph_tui.config.hyperparameters import BertGATSettings
from textgraph_tui.config.settings import EncoderSettings, GraphSettings
from textgraph_tui.models.bertgat import Attention
from textgraph_tui.models.bertgcn.model import Convolutions
from textgraph_tui.models.mfegcn import ReLUConvolutions
from textgraph_tui.nn.upload import Upload
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.run import Run

DOCUMENTS = [[0, 1, 0], [1, 2], [2, 3, 4, 4], [4, 0, 0, 3, 1], [], [5, 6], [6, 2]]
ADJACENCY = oracle.normalized(oracle.adjacency(DOCUMENTS, 7, GraphSettings(window=2)))


@pytest.mark.parametrize("kind", [Convolutions, ReLUConvolutions, Attention])
def test_loss_and_gradients_equal_the_whole_graphs(kind, device):
    assert np.count_nonzero(ADJACENCY[7:, 7:]) > 7  # there are word edges to leave out
    torch.manual_seed(0)
    settings = BertGATSettings(hidden=4, heads=2, dropout=0)
    theirs, ours = kind(settings, 5, 3), kind(settings, 5, 3).to(device)
    for weight in theirs.parameters():
        torch.nn.init.normal_(weight)
    ours.load_state_dict(theirs.state_dict())
    adjacency, stored = torch.tensor(ADJACENCY, dtype=torch.float32), torch.randn(7, 5)
    bank = ours.bank_class.of(csr_array(adjacency.numpy()), 7, device)
    bank.fill(stored.to(device, copy=True))

    # Later steps read what the earlier ones wrote. The third has no word at all.
    for nodes in map(np.array, ([3, 0], [1, 4, 3, 5], [4])):
        vectors, labels = torch.randn(len(nodes), 5, requires_grad=True), torch.tensor(nodes % 3)
        x = whole_graph.features(adjacency, stored, nodes, vectors)
        expected = cross_entropy(theirs(adjacency, x)[nodes], labels)
        around = bank.around(nodes, Upload(device))
        found = cross_entropy(ours.step(bank, vectors.to(device), around).cpu(), labels)
        torch.testing.assert_close(
            [found, *torch.autograd.grad(found, [vectors, *ours.parameters()])],
            [expected, *torch.autograd.grad(expected, [vectors, *theirs.parameters()])],
            atol=1e-4,
            rtol=1e-4,
            check_device=False,
        )
        stored = x[:7].detach()

    around = bank.around(np.arange(7), Upload(device))
    frozen = ours.document_logits(bank.vectors, around, ours.all_messages(bank)[around.words])
    expected = theirs(adjacency, x)[:7]
    torch.testing.assert_close(frozen.cpu(), expected, atol=1e-4, rtol=1e-4)


def test_the_encoder_is_kept_alone_when_joint_training_harms_it(trained, request_for, monkeypatch):
    first = Run(trained("bert", "separable"))
    monkeypatch.setattr("textgraph_tui.models.bertgcn.joint._ENCODER_RATE", 1000)
    short = {"joint_epochs": 1, "graph_steps": 0, "least_updates": 1}
    fixed, selected = (
        Run(
            train(
                request_for(
                    first.record.request.data,
                    "bertgcn",
                    short | {"select_share": select},
                    encoder=EncoderSettings(str(first.folder)),
                )
            )[0]
        )
        for select in (False, True)
    )
    assert fixed.record.validation.accuracy < first.record.validation.accuracy
    assert "used alone" in selected.record.findings[0]
    np.testing.assert_allclose(selected.probabilities, first.probabilities, atol=1e-5)
    reloaded = Classifier(selected).probabilities([first.documents[0].text])
    np.testing.assert_allclose(reloaded[0], first.probabilities[0], atol=1e-5)
