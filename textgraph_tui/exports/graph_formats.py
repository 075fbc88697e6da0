"""Exporting a graph, with its node table, as Matrix Market, an edge list, tensors or GraphML."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import numpy as np
from scipy.sparse import csr_array, triu

from textgraph_tui.classification.labels import names_in, shown
from textgraph_tui.corpus.cells import json_object
from textgraph_tui.corpus.documents import Document, Split, is_multi_label
from textgraph_tui.corpus.writers import beside_columns
from textgraph_tui.events import Listener, Progress
from textgraph_tui.exports.authors_files import write_authors_files
from textgraph_tui.exports.labelled_graph import NODE_COLUMNS, LabelledGraph, Node
from textgraph_tui.ops.matrices import rows_of, where
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import printable
from textgraph_tui.utils.files import atomic_write, new_folder, write_json

_EDGES_PER_BLOCK = 1 << 16
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# Gephi shows the attribute `label` on a node, so that is the node's name and not its class.
_GRAPHML_KEYS = ("kind", "label", "split", "class")
_GRAPHML_START = (
    '<?xml version="1.0" encoding="UTF-8"?>\n'
    '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    + "".join(
        f'<key id="{key}" for="node" attr.name="{key}" attr.type="string"/>\n'
        for key in _GRAPHML_KEYS
    )
    + '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
    '<graph edgedefault="undirected">\n'
)


def write_matrix_market(graph: LabelledGraph, folder: Path) -> None:
    """Write graph.mtx, a symmetric Matrix Market file."""
    from scipy.io import mmwrite

    with atomic_write(folder / "graph.mtx") as file:
        mmwrite(file, graph.adjacency, symmetry="symmetric")


def write_edge_list(graph: LabelledGraph, folder: Path) -> None:
    """Write edges.tsv, with two node indices and a weight for each edge."""
    with atomic_write(folder / "edges.tsv") as file:
        file.writelines(_edge_lines(graph.adjacency, "%d\t%d\t%.9g\n"))


def write_graphml(graph: LabelledGraph, folder: Path) -> None:
    """Stream graph.graphml. A library would hold an object for each of millions of edges."""
    edge = '<edge source="%d" target="%d"><data key="weight">%.9g</data></edge>\n'
    with atomic_write(folder / "graph.graphml") as file:
        file.write(_GRAPHML_START.encode())
        for index, kind, name, split, label in graph.nodes():
            values = kind, name, split, None if label is None else shown(label)
            data = "".join(
                f'<data key="{key}">{_xml_text(value)}</data>'
                for key, value in zip(_GRAPHML_KEYS, values, strict=True)
                if value is not None
            )
            file.write(f'<node id="{index}">{data}</node>\n'.encode())
        file.writelines(_edge_lines(graph.adjacency, edge))
        file.write(b"</graph>\n</graphml>\n")


def write_pyg(graph: LabelledGraph, folder: Path) -> None:
    """Write graph.pt as a plain dict of tensors, which loads with `weights_only=True`."""
    import torch

    adjacency, nodes = graph.adjacency, graph.adjacency.shape[0]
    splits = np.array([each.split for each in graph.documents] + [None] * len(graph.words))
    arrays = {
        "edge_index": np.stack([rows_of(adjacency), adjacency.indices], dtype=np.int64),
        "edge_weight": adjacency.data,
        "y": _targets(graph, nodes),
        "train_mask": splits == Split.TRAIN,
        "val_mask": splits == Split.VALIDATION,
        "test_mask": splits == Split.TEST,
    }
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    # In memory first, since torch hides the cause of a write that fails.
    torch.save(tensors | {"num_nodes": nodes}, saved := io.BytesIO())
    with atomic_write(folder / "graph.pt") as file:
        file.write(saved.getbuffer())


def _targets(graph: LabelledGraph, nodes: int) -> np.ndarray:
    numbers = {name: number for number, name in enumerate(graph.classes)}
    pairs = [
        (node, numbers[name])
        for node, document in enumerate(graph.documents)
        for name in names_in(document.label)
    ]
    labelled, classes = np.array(pairs, np.int64).reshape(-1, 2).T
    if is_multi_label(graph.documents):
        rows = np.zeros((nodes, len(numbers)), np.float32)
        rows[labelled, classes] = 1
        return rows
    column = np.full(nodes, -1)
    column[labelled] = classes
    return column


def _edge_lines(adjacency: csr_array, template: str) -> Iterator[bytes]:
    """Each edge once. Nine digits give a float32 back exactly."""
    upper = triu(adjacency, format="coo")
    for start in range(0, upper.nnz, _EDGES_PER_BLOCK):
        block = slice(start, start + _EDGES_PER_BLOCK)
        columns = (each[block].tolist() for each in (upper.row, upper.col, upper.data))
        yield "".join(map(template.__mod__, zip(*columns, strict=True))).encode()


def _xml_text(text: str) -> str:
    # A parser would turn a bare carriage return into a line feed.
    return escape(_NOT_IN_XML.sub(lambda match: printable(match[0]), text), {"\r": "&#13;"})


_WRITERS: dict[str, Callable[[LabelledGraph, Path], None]] = {
    "mtx": write_matrix_market,
    "edges": write_edge_list,
    "pyg": write_pyg,
    "graphml": write_graphml,
}


def export_graph(
    graph: LabelledGraph, kind: str, output: Path, self_loops: bool, seed: int, report: Listener
) -> dict[str, Any]:
    """Write the graph in the format `kind` to a new folder, atomically. Returns the manifest."""
    report(Progress(f"Writing {output.name}"))
    adjacency = graph.adjacency
    edges = (adjacency.nnz - adjacency.shape[0]) // 2
    self_loops &= kind != "ind"  # the authors' scripts add their own
    if not self_loops:
        graph = replace(graph, adjacency=where(adjacency, rows_of(adjacency) != adjacency.indices))
    with new_folder(output) as folder:
        if kind == "ind":
            nodes = write_authors_files(graph, folder, seed, report)
        else:
            _WRITERS[kind](graph, folder)
            nodes = list(graph.nodes())
        _write_node_tables(folder, nodes, graph.documents)
        manifest = {
            "format": kind,
            "files": sorted(str(p.relative_to(folder)) for p in folder.rglob("*") if p.is_file()),
            "documents": len(graph.documents),
            "words": len(graph.words),
            "edges": edges,
            "self_loops": self_loops,
            "normalized": False,
            "classes": graph.classes,
            "settings": asdict(graph.settings),
        }
        write_json(folder / "manifest.json", manifest)
    return manifest


def _write_node_tables(folder: Path, nodes: list[Node], documents: list[Document]) -> None:
    """Write the nodes, with the documents' other columns, as CSV and as JSON Lines."""
    by_id, word = {each.id: each for each in documents}, Document("", "")
    sources = [by_id[name] if kind == "document" else word for _, kind, name, *_ in nodes]
    rows = ((*node[:-1], None if node[-1] is None else shown(node[-1])) for node in nodes)
    write_csv(folder / "nodes.csv", *beside_columns(NODE_COLUMNS, rows, sources))
    header, table = beside_columns(NODE_COLUMNS, nodes, sources)
    with atomic_write(folder / "nodes.jsonl") as file:
        for row in table:
            file.write(json_object(dict(zip(header, row, strict=True))).encode() + b"\n")
