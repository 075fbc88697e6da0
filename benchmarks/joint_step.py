"""The graph's part of one BertGCN step on R8, forward and backward: ours, and the whole graph's."""

import argparse
import timeit
from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from benchmarks.common import corpus_path, corpus_tokens, hardware
from tests import whole_graph
from textgraph_tui.config.hyperparameters import JointSettings
from textgraph_tui.config.settings import GraphSettings, ThreadSettings
from textgraph_tui.graphs.builder import build_graph, normalize
from textgraph_tui.models.bertgcn.model import Convolutions, SummedMemoryBank
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.upload import Upload

CLASSES, STEPS = 8, 20
GraphStep = Callable[[NDArray[np.int64], Tensor], Tensor]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--widths", nargs="+", type=int, default=[384, 768])
    parser.add_argument("--batch-sizes", nargs="+", type=int, default=[16, 64])
    options = parser.parse_args()

    settings, threads = GraphSettings(preset="textgcn"), ThreadSettings().thread_count
    tokens = corpus_tokens(corpus_path("r8"), settings)
    graph = build_graph(tokens, settings, threads)
    adjacency, _ = normalize(graph.adjacency, threads)
    operator, bank = (
        SparseOperator(adjacency, "cpu", symmetric=True),
        SummedMemoryBank.of(adjacency, len(tokens), "cpu"),
    )

    def compare(width: int, size: int) -> str:
        layers = Convolutions(JointSettings(dropout=0), width, CLASSES)
        bank.fill(torch.randn(len(tokens), width))
        random = np.random.default_rng(0)
        batches = [
            (random.choice(len(tokens), size, replace=False), torch.randn(size, width))
            for _ in range(STEPS)
        ]

        def plain(nodes: NDArray[np.int64], vectors: Tensor) -> Tensor:
            x = whole_graph.features(adjacency, bank.vectors, nodes, vectors)
            logits: Tensor = layers(operator, x)[nodes]
            return logits

        def cheap(nodes: NDArray[np.int64], vectors: Tensor) -> Tensor:
            return layers.step(bank, vectors, bank.around(nodes, Upload("cpu")))

        def milliseconds(step: GraphStep) -> float:
            def run() -> None:
                for nodes, vectors in batches:
                    step(nodes, vectors.requires_grad_()).square().sum().backward()

            return 1000 * min(timeit.repeat(run, number=1, repeat=3)) / STEPS

        torch.testing.assert_close(plain(*batches[0]), cheap(*batches[0]), atol=1e-4, rtol=1e-4)
        theirs, ours = milliseconds(plain), milliseconds(cheap)
        return f"| {width} | {size} | {theirs:.0f} ms | {ours:.1f} ms | {theirs / ours:.0f}× |"

    print(f"{hardware()}\n| Width | Batch | Whole graph | Ours | Ratio |")
    for width in options.widths:
        for size in options.batch_sizes:
            print(compare(width, size), flush=True)


if __name__ == "__main__":
    main()
