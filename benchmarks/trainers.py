"""TextGCN's epochs by one side, in a process of its own: SIDE CORPUS EPOCHS DEVICE."""

import json
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from textgraph_tui.analysis.history import History
from textgraph_tui.config.hyperparameters import TextGCNSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ComputeSettings, GraphSettings, ProtocolSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.events import silent
from textgraph_tui.graphs.builder import build_graph, normalize
from textgraph_tui.nn.dropout import dropout
from textgraph_tui.nn.gradient import glorot
from textgraph_tui.pipeline.prepare import prepare
from textgraph_tui.pipeline.train import train

CHECKED_EPOCHS = 3
Epoch = tuple[float, float, float]  # seconds, and the validation's loss and accuracy


def ours(request: TrainRequest) -> list[Epoch]:
    with tempfile.TemporaryDirectory() as folder:
        train(request, Path(folder))
        epochs = History.of(Path(folder)).epochs
    return [(e.seconds, e.validation_loss or 0, e.validation_accuracy or 0) for e in epochs]


def peer_epochs(
    peer: str, request: TrainRequest, drop: Callable[[Tensor, float], Tensor]
) -> Iterator[Epoch]:
    """By "pyg" or "torch.sparse". Â is CSR and is normalised once. The weights start as ours do."""
    settings, device, threads = TextGCNSettings(), request.compute.device, torch.get_num_threads()
    with prepare(request, None, silent) as prepared:
        corpus = prepared.corpus
    matrix, _ = normalize(build_graph(corpus.tokens, request.graph, threads).adjacency, threads)
    offsets, columns, values = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # "in beta"
        offsets, columns, values = offsets.to(device), columns.to(device), values.to(device)
        adjacency = torch.sparse_csr_tensor(offsets, columns, values, matrix.shape)
    labels, training, validation = (
        torch.from_numpy(each).to(device)
        for each in (corpus.labels, corpus.members(Split.TRAIN), corpus.members(Split.VALIDATION))
    )

    propagate = _propagation(peer, adjacency)
    torch.manual_seed(request.protocol.seed)
    # The features are the identity, so the first layer's weights are its input.
    first = glorot(matrix.shape[0], settings.hidden, device)
    second = glorot(settings.hidden, corpus.classes, device)
    optimizer = torch.optim.Adam([first, second], settings.learning_rate, fused=True)

    while True:
        started = time.perf_counter()
        optimizer.zero_grad()
        logits = propagate(drop(propagate(first).relu(), settings.dropout) @ second)
        cross_entropy(logits[training], labels[training]).backward()
        optimizer.step()
        with torch.no_grad():
            logits = propagate(propagate(first).relu() @ second)[validation]
        loss = cross_entropy(logits, labels[validation]).item()
        accuracy = (logits.argmax(dim=1) == labels[validation]).float().mean().item()
        yield time.perf_counter() - started, loss, accuracy


def _propagation(peer: str, adjacency: Tensor) -> Callable[[Tensor], Tensor]:
    if peer == "torch.sparse":
        return partial(torch.sparse.mm, adjacency)
    from torch_geometric.nn import SimpleConv

    # GCNConv with normalize=False and no bias is this layer after a linear map.
    return partial(SimpleConv(), edge_index=adjacency)


def textgcn_request(corpus: str, epochs: int, device: str) -> TrainRequest:
    return TrainRequest(
        corpus,
        "textgcn",
        TextGCNSettings(epochs=epochs, patience=epochs),
        graph=GraphSettings(preset="textgcn"),
        protocol=ProtocolSettings(no_test=True, transductive=True),
        compute=ComputeSettings(device=device),
    )


def main(side: str, corpus: str, epochs: int, device: str) -> None:
    request = textgcn_request(corpus, epochs, device)
    if side == "ours":
        checked = timed = ours(request)
    else:
        # With our dropout's draws, its losses must be ours.
        checked = list(islice(peer_epochs(side, request, dropout), CHECKED_EPOCHS))
        timed = list(islice(peer_epochs(side, request, torch.nn.functional.dropout), epochs))
    report = {
        "seconds": [seconds for seconds, _, _ in timed],
        "accuracies": [accuracy for _, _, accuracy in timed],
        "losses": [loss for _, loss, _ in checked[:CHECKED_EPOCHS]],
        "gpu": None if device == "cpu" else torch.cuda.get_device_name(device),
        "gpu_gb": None if device == "cpu" else torch.cuda.max_memory_allocated(device) / 1e9,
    }
    print(json.dumps(report))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), sys.argv[4])
