"""The peer for a whole build, as a script: CORPUS.jsonl.gz STOP_LIST GRAPH.npz.

It makes the graph of `build-graph --preset textgcn --counting windows` from scikit-learn's
vectoriser and SciPy's BᵀB.
"""

import gzip
import json
import re
import sys
from pathlib import Path

import numpy as np
from scipy.sparse import block_array, csr_array, eye_array
from sklearn.feature_extraction.text import CountVectorizer

from benchmarks.scipy_edges import scipy_word_edges

WINDOW, MIN_COUNT = 20, 5
_DROPPED = re.compile(r"[^A-Za-z0-9(),!?'`]+")
_SPACED = {
    **{clitic: f" {clitic}" for clitic in ("'s", "'ve", "n't", "'re", "'d", "'ll")},
    **{mark: f" {mark} " for mark in ",!"},
    **{mark: f" \\{mark} " for mark in "()?"},
}


def tokens_of(text: str, stopped: set[str]) -> list[str]:
    text = _DROPPED.sub(" ", text)
    for plain, spaced in _SPACED.items():
        text = text.replace(plain, spaced)
    return [token for token in text.lower().split() if token not in stopped]


def main(corpus: str, stop_list: str, output: str) -> None:
    stopped, ids, documents = set(Path(stop_list).read_text().split()), [], []
    with gzip.open(corpus, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            ids.append(row["id"])
            documents.append(tokens_of(row["text"], stopped))

    vectorizer = CountVectorizer(analyzer=iter, dtype=np.float32)
    counts = csr_array(vectorizer.fit_transform(documents))
    totals = counts.sum(axis=0)
    # Commonest first, which suits SciPy's product as it does ours.
    kept = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals >= MIN_COUNT)]
    counts, words = counts[:, kept], vectorizer.get_feature_names_out()[kept]
    numbers = {word: number for number, word in enumerate(words)}
    tokens = np.fromiter((numbers[w] for each in documents for w in each if w in numbers), np.int32)
    offsets = np.concatenate([[0], np.cumsum(counts.sum(axis=1, dtype=np.int64))])
    del documents, vectorizer

    idf = np.log(len(ids) / np.bincount(counts.indices))
    counts.data *= idf[counts.indices]
    pmi = scipy_word_edges(tokens, offsets, len(words), WINDOW)
    graph = block_array([[None, counts], [counts.T, pmi]], format="csr")
    graph += eye_array(graph.shape[0], dtype=np.float32, format="csr")
    graph.sort_indices()
    arrays = {name: getattr(graph, name) for name in ("shape", "data", "indices", "indptr")}
    np.savez(output, format=b"csr", ids=ids, words=words.astype(str), **arrays)


if __name__ == "__main__":
    main(*sys.argv[1:])
