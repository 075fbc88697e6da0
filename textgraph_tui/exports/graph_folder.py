"""An exported graph: a folder with the graph, its node table and a manifest."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from textgraph_tui.classification.labels import shown
from textgraph_tui.corpus.cells import json_object
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.writers import beside_columns
from textgraph_tui.events import Listener, Progress
from textgraph_tui.exports import graph_formats
from textgraph_tui.exports.authors_files import write_authors_files
from textgraph_tui.exports.labelled_graph import NODE_COLUMNS, LabelledGraph, Node
from textgraph_tui.ops.matrices import rows_of, where
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.files import atomic_write, new_folder, write_json

_WRITERS: dict[str, Callable[[LabelledGraph, Path], None]] = {
    "mtx": graph_formats.write_matrix_market,
    "edges": graph_formats.write_edge_list,
    "pyg": graph_formats.write_pyg,
    "graphml": graph_formats.write_graphml,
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
