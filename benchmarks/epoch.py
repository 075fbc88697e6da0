"""A TextGCN epoch, validation included, beside PyTorch Geometric's on the same graph."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import torch
from torch.nn.functional import cross_entropy, dropout
from torch_geometric.nn import GCNConv, SimpleConv

from benchmarks.common import corpus_path, hardware, measure_command
from textgraph_tui.analysis.history import History
from textgraph_tui.corpus.documents import Split
from textgraph_tui.graphs.builder import build_graph, normalize
from textgraph_tui.hyperparameters import TextGCNSettings
from textgraph_tui.runs.run import Run


def with_pyg(run: Run, epochs: int, device: str) -> tuple[float, float]:
    """Median seconds, and the last validation accuracy. Â is CSR, and normalised once."""
    corpus, settings, threads = run.corpus, TextGCNSettings(), torch.get_num_threads()
    graph = build_graph(corpus.tokens, run.record.request.graph, threads)
    matrix, _ = normalize(graph.adjacency, threads)
    arrays = map(torch.from_numpy, (matrix.indptr, matrix.indices, matrix.data))
    offsets, columns, values = arrays
    adjacency = torch.sparse_csr_tensor(offsets, columns, values, matrix.shape, device=device)
    training, validation = corpus.members(Split.TRAIN), corpus.members(Split.VALIDATION)
    labels = torch.from_numpy(corpus.labels).to(device)

    torch.manual_seed(0)
    # The features are the identity, so the first layer's weights are its input.
    inputs = torch.nn.init.xavier_uniform_(torch.empty(matrix.shape[0], settings.hidden))
    inputs = inputs.to(device).requires_grad_()
    first = SimpleConv()
    second = GCNConv(settings.hidden, corpus.classes, normalize=False, bias=False).to(device)
    optimizer = torch.optim.Adam([inputs, *second.parameters()], settings.learning_rate)

    def logits(rate: float) -> torch.Tensor:
        scores: torch.Tensor = second(dropout(first(inputs, adjacency).relu(), rate), adjacency)
        return scores

    seconds = []
    for _ in range(epochs):
        started = time.perf_counter()
        optimizer.zero_grad()
        cross_entropy(logits(settings.dropout)[training], labels[training]).backward()
        optimizer.step()
        with torch.no_grad():
            right = logits(0)[validation].argmax(dim=1) == labels[validation]
        accuracy = right.float().mean().item()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=["r8", "20ng"])
    parser.add_argument("--epochs", type=int, default=20)
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    print(hardware())
    for corpus in given.corpora:
        with tempfile.TemporaryDirectory() as scratch:
            flags = ["-m", "textgcn", "--preset", "textgcn", "--device", given.device, "--no-test"]
            flags += ["--set", f"epochs={given.epochs}", "--set", f"patience={given.epochs}"]
            measure_command("train", corpus_path(corpus), *flags, "-o", scratch)
            epochs = History.of(Path(scratch)).epochs
            theirs, accuracy = with_pyg(Run(scratch), given.epochs, given.device)
        ours = statistics.median(each.seconds for each in epochs)
        print(
            f"{corpus}: PyG {1000 * theirs:.0f} ms, ours {1000 * ours:.0f} ms, "
            f"{theirs / ours:.1f}×; "
            f"validation {accuracy:.2%} and {epochs[-1].validation_accuracy:.2%}"
        )


if __name__ == "__main__":
    main()
