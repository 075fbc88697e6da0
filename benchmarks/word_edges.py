"""Word-word edges from token ids, beside SciPy's BᵀB."""

import argparse
import timeit
from functools import partial

from benchmarks.common import assert_same_matrix, corpus_path, corpus_tokens, hardware
from benchmarks.scipy_edges import scipy_word_edges
from textgraph_tui.config.settings import GraphSettings, ThreadSettings
from textgraph_tui.graphs.builder import word_edges

SETTINGS = GraphSettings(preset="textgcn", counting="windows")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", nargs="+", default=["r8", "20ng", "imdb"])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print(f"{hardware()}\n| Corpus | Edges | SciPy | Ours | Ratio | One thread | Threads' gain |")
    for corpus in options.corpora:
        tokens = corpus_tokens(corpus_path(corpus), SETTINGS)
        arrays = tokens.ids, tokens.offsets, tokens.vocabulary_size
        builders = (
            partial(scipy_word_edges, *arrays, SETTINGS.window),
            partial(word_edges, tokens, SETTINGS, ThreadSettings().thread_count),
            partial(word_edges, tokens, SETTINGS, 1),
        )
        assert_same_matrix(ours := builders[1](), builders[0]())
        peer, threaded, single = (
            min(timeit.repeat(build, number=1, repeat=options.repeats)) for build in builders
        )
        print(
            f"| {corpus} | {ours.nnz // 2:,} | {peer:.2f} s | {threaded:.3f} s "
            f"| {peer / threaded:.0f}× | {single:.3f} s | {single / threaded:.2f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
