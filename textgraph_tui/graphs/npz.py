"""The graph file: what `scipy.sparse.save_npz` writes, with the nodes' names beside it."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from textgraph_tui.files import replacing
from textgraph_tui.graphs.builder import Graph

FORMAT_VERSION = 1


def save_graph(path: Path, graph: Graph, ids: Sequence[str], words: Sequence[str]) -> None:
    # Nothing here may depend on the time, the machine or the threads: equal input, equal bytes.
    manifest = {
        "format": "textgraph-graph",
        "format_version": FORMAT_VERSION,
        "documents": len(ids),
        "words": len(words),
        "word_edges": graph.word_edges,
        "document_edges": graph.document_edges,
        "self_loops": True,
        "normalized": False,
        "settings": asdict(graph.weigher.settings),
    }
    with replacing(path) as file:
        np.savez(
            file,
            allow_pickle=False,
            format=b"csr",
            shape=graph.adjacency.shape,
            data=graph.adjacency.data,
            indices=graph.adjacency.indices,
            indptr=graph.adjacency.indptr,
            ids=np.array(ids, dtype=str),
            words=np.array(words, dtype=str),
            manifest=json.dumps(manifest),
        )
