"""How many edges PTE draws and learns from in a second, on one thread."""

import timeit

import numpy as np

from benchmarks.common import corpus_path, corpus_tokens, hardware
from textgraph_tui.config.hyperparameters import PTESettings
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.graphs.builder import term_counts
from textgraph_tui.graphs.document_graphs import pair_counts
from textgraph_tui.ops.negative_sampling import SampledNetwork, embed_by_sampling
from textgraph_tui.utils.arrays import Floats

ROUNDS = 2_000_000


def edges_a_second(corpus: str) -> float:
    """From the two large networks. The third, of labels, stays in the cache."""
    settings, random = PTESettings(), np.random.default_rng(0)
    tokens = corpus_tokens(corpus_path(corpus), GraphSettings(preset="textgcn"))

    def fresh(count: int) -> Floats:
        return (random.random((count, settings.width), np.float32) - 0.5) / settings.width

    vectors, rates = fresh(tokens.vocabulary_size), (settings.learning_rate,) * 2
    networks = [
        SampledNetwork(edges, fresh(edges.shape[0]))
        for edges in (pair_counts(tokens, settings.reach), term_counts(tokens))
    ]

    def sample() -> None:
        embed_by_sampling(
            vectors, networks, rounds=ROUNDS, negatives=settings.negatives, rates=rates, seed=0
        )

    return ROUNDS * len(networks) / min(timeit.repeat(sample, number=1, repeat=3))


def main() -> None:
    print(f"{hardware()}\n| Corpus | Edges a second |")
    for corpus in ("r8", "20ng"):
        print(f"| {corpus} | {edges_a_second(corpus) / 1e6:.1f} million |", flush=True)


if __name__ == "__main__":
    main()
