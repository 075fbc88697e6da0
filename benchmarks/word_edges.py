"""Word-word edges from token ids, beside SciPy's BᵀB; then `build-graph` as a whole process."""

import argparse
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from benchmarks.common import corpus_path, hardware, measure_command
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.tokens import Tokens
from textgraph_tui.corpus.vocabulary import RawTokens
from textgraph_tui.graphs.builder import word_edges
from textgraph_tui.settings import GraphSettings, ReadSettings, ThreadSettings

SETTINGS = GraphSettings(preset="textgcn", counting="windows")


def scipy_word_edges(tokens: Tokens, window: int) -> csr_array:
    """B has a row for each window and a one for each word in it, so BᵀB counts shared windows."""
    lengths = tokens.lengths
    per_document = np.maximum(lengths - window + 1, 1)
    windows = int(per_document.sum())
    first_window = np.cumsum(per_document) - per_document
    starts = np.arange(windows) + np.repeat(tokens.offsets[:-1] - first_window, per_document)
    sizes = np.repeat(np.minimum(lengths, window), per_document)
    padded = np.concatenate([tokens.ids, np.zeros(window, np.int32)])
    members = np.lib.stride_tricks.sliding_window_view(padded, window)[starts]
    members = members[np.arange(window) < sizes[:, None]]
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32)
    b = csr_array(
        (np.ones(len(members), np.int32), members, offsets), (windows, tokens.vocabulary_size)
    )
    b.sum_duplicates()
    b.data[:] = 1

    together = (b.T.tocsr() @ b).tocoo()
    alone = together.diagonal().astype(np.int64)
    observed = together.data.astype(np.int64) * windows
    by_chance = alone[together.row] * alone[together.col]
    kept = (observed > by_chance) & (together.row != together.col)
    pmi = np.log(observed[kept] / by_chance[kept]).astype(np.float32)
    return csr_array((pmi, (together.row[kept], together.col[kept])), together.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=["r8", "20ng"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    # These go first: a child's peak memory starts at its parent's, which SciPy makes large.
    print(f"{hardware()}\n| Corpus | build-graph | Peak |")
    for corpus in options.corpora:
        with tempfile.TemporaryDirectory() as folder:
            output = Path(folder) / "graph.npz"
            whole = measure_command(
                "build-graph", corpus_path(corpus), "--preset", "textgcn", "-o", output
            )
        print(f"| {corpus} | {whole.seconds:.1f} s | {whole.peak_gb:.2f} GB |")

    print("| Corpus | Edges | SciPy | Ours | Ratio | Ours, one thread | Ratio |")
    for corpus in options.corpora:
        source = Source(str(corpus_path(corpus)), ReadSettings())
        raw = RawTokens((document.text for document in source), SETTINGS.recipe)
        tokens = raw.encode(raw.vocabulary(SETTINGS)).tokens
        builders = (
            partial(scipy_word_edges, tokens, SETTINGS.window),
            partial(word_edges, tokens, SETTINGS, ThreadSettings().thread_count),
            partial(word_edges, tokens, SETTINGS, 1),
        )
        theirs, ours = builders[0](), builders[1]()
        np.testing.assert_array_equal(ours.indptr, theirs.indptr)
        np.testing.assert_array_equal(ours.indices, theirs.indices)
        np.testing.assert_allclose(ours.data, theirs.data, rtol=1e-5)
        peer, threaded, single = (
            min(timeit.repeat(build, number=1, repeat=options.repeats)) for build in builders
        )
        print(
            f"| {corpus} | {ours.nnz // 2:,} | {peer:.2f} s | {threaded:.3f} s "
            f"| {peer / threaded:.0f}× | {single:.3f} s | {peer / single:.0f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
