"""The `ind.*` files that the TextGCN and BertGCN authors' scripts train on."""

import pickle
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.corpus.documents import Split, is_multi_label
from textgraph_tui.corpus.splits import VALIDATION_SHARE
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice
from textgraph_tui.exports.labelled_graph import LabelledGraph, Node
from textgraph_tui.utils.display import counted, one_line
from textgraph_tui.utils.files import atomic_write

_FEATURES = 300  # the scripts use only this shape
_PROTOCOL = 3


def _dataset_name(graph: LabelledGraph) -> str:
    return re.sub(r"[^\w-]+", "_", graph.name.partition(".")[0]) or "corpus"


def write_authors_files(
    graph: LabelledGraph, folder: Path, seed: int, report: Listener
) -> list[Node]:
    """Write the files. Returns the nodes in the files' order: training, validation, words, test."""
    _check(graph)
    assert graph.tokens is not None
    splits = np.array([each.split for each in graph.documents])
    shuffled = np.random.default_rng(seed).permutation(len(splits))
    documents = shuffled[np.argsort(splits[shuffled], kind="stable")]
    known = int((splits != Split.TEST).sum())
    training = known - int(VALIDATION_SHARE * known)
    if training != (splits == Split.TRAIN).sum():
        report(
            Notice(
                f"These files validate on a tenth of the training documents: {known - training:,}, "
                f"where the corpus has {(splits == Split.VALIDATION).sum():,}. "
                "The node table has the splits as they were written."
            )
        )
    words = np.arange(len(splits), graph.adjacency.shape[0])
    order = np.concatenate([documents[:known], words, documents[known:]])
    numbers = {label: number for number, label in enumerate(graph.classes)}
    targets = np.zeros((len(order), len(numbers)), np.int64)
    targets[np.arange(len(splits)), [numbers[str(each.label)] for each in graph.documents]] = 1

    name, before_test = _dataset_name(graph), known + len(words)
    matrices = {"adj": _pickled_matrix(graph.adjacency[order][:, order].sorted_indices())}
    for part, nodes in (
        ("", order[:training]),
        ("t", order[before_test:]),
        ("all", order[:before_test]),
    ):
        matrices[f"{part}x"] = _pickled_matrix(csr_array((len(nodes), _FEATURES)))
        matrices[f"{part}y"] = _pickled_array(targets[nodes])
    for part, pickled in matrices.items():
        with atomic_write(folder / "data" / f"ind.{name}.{part}") as file:
            file.writelines([pickle.PROTO, bytes([_PROTOCOL]), pickled, pickle.STOP])

    cleaned = (
        " ".join(graph.words[word] for word in graph.tokens.ids[start:end].tolist())
        for start, end in graph.tokens.offsets[np.stack([documents, documents + 1], axis=1)]
    )
    _write_lines(folder / "data" / f"{name}.train.index", map(str, documents[:known]))
    for ending, lines in (
        ("vocab", graph.words),
        ("shuffle", cleaned),
        ("labels", (one_line(label, len(label)) for label in numbers)),
    ):
        _write_lines(folder / "data" / "corpus" / f"{name}_{ending}.txt", lines)

    table, written = list(graph.nodes()), []
    for index, (_, kind, title, split, label) in enumerate(table[node] for node in order):
        if index < known:
            split = (Split.TRAIN if index < training else Split.VALIDATION).title
        written.append((index, kind, title, split, label))
    return written


def _check(graph: LabelledGraph) -> None:
    if graph.tokens is None:
        raise InputError("The ind files need labels, and a graph file has none. Give the corpus.")
    if is_multi_label(graph.documents):
        raise InputError("The ind files hold one label for a document. Choose another --format.")
    if unlabelled := sum(each.label is None for each in graph.documents):
        raise InputError(
            f"{counted(unlabelled, 'document has', 'documents have')} no label, and the ind files "
            "have no place for unlabelled ones. Label or delete them, or choose another --format."
        )


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    # BertGCN would take a final line feed for one more document.
    with atomic_write(path) as file:
        file.write("\n".join(lines).encode())


# `pickle` would name private modules of today's NumPy and SciPy, which the scripts' old ones lack.
def _call(module: str, function: str, *arguments: bytes) -> bytes:
    return pickle.GLOBAL + f"{module}\n{function}\n".encode() + _tuple(*arguments) + pickle.REDUCE


def _tuple(*items: bytes) -> bytes:
    return b"".join([pickle.MARK, *items, pickle.TUPLE])


def _pickled_value(value: object) -> bytes:
    return pickle.dumps(value, _PROTOCOL)[2:-1]


def _pickled_array(array: NDArray[Any]) -> bytes:
    flat = _call(
        "numpy", "frombuffer", _pickled_value(array.tobytes()), _pickled_value(array.dtype.str)
    )
    return _call("numpy", "reshape", flat, _pickled_value(array.shape))


def _pickled_matrix(matrix: csr_array) -> bytes:
    arrays = map(_pickled_array, (matrix.data.astype(np.float64), matrix.indices, matrix.indptr))
    shape, dtype, copy = map(_pickled_value, (tuple(map(int, matrix.shape)), None, True))
    return _call("scipy.sparse", "csr_matrix", _tuple(*arrays), shape, dtype, copy)
