"""Each export, read back by the tool that it is for."""

import csv
import json
import pickle
import pickletools
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
import torch
from matplotlib.image import imread
from scipy.io import mmread
from scipy.sparse import csr_array, csr_matrix, eye_array, load_npz

from tests import samples
from tests.samples import awkward_rows, separable_rows, write_rows
from textgraph_tui.runs.run import Run

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "\t=1", " =1", "＝1"]


@pytest.fixture
def exported(textgraph, tmp_path):
    """The folder, the graph that it should hold, and its node table."""

    def export(kind, rows, *flags):
        data = write_rows(tmp_path / "my corpus.jsonl", rows)
        textgraph("build-graph", data, "-o", "graph.npz")
        manifest = textgraph("export-graph", data, "--format", kind, "-o", "out", *flags, "--json")
        assert manifest.json["self_loops"] == (kind != "ind" and not flags)
        nodes = [json.loads(line) for line in Path("out/nodes.jsonl").read_bytes().splitlines()]
        return Path("out"), csr_array(load_npz("graph.npz")), nodes

    return export


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def from_networkx(graph):
    graph.add_nodes_from(int(row["index"]) for row in read_csv("out/nodes.csv"))
    return nx.to_scipy_sparse_array(graph, sorted(graph), dtype=np.float32)


def from_pyg(folder):
    from torch_geometric.data import Data
    from torch_geometric.utils import to_scipy_sparse_matrix

    data = Data(**torch.load(folder / "graph.pt", weights_only=True))
    assert data.validate() and data.is_undirected()
    return to_scipy_sparse_matrix(data.edge_index, data.edge_weight, data.num_nodes)


READERS = {
    "mtx": lambda folder: mmread(folder / "graph.mtx").astype(np.float32),
    "edges": lambda out: from_networkx(nx.read_weighted_edgelist(out / "edges.tsv", nodetype=int)),
    "graphml": lambda folder: from_networkx(nx.read_graphml(folder / "graph.graphml", int)),
    "pyg": from_pyg,
}


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize("flags", [[], ["--no-self-loops"]])
def test_its_consumer_reads_the_same_graph(exported, kind, flags):
    rows = awkward_rows()
    folder, graph, nodes = exported(kind, rows, *flags)
    expected = graph.toarray() - bool(flags) * np.eye(graph.shape[0])
    np.testing.assert_array_equal(READERS[kind](folder).toarray(), expected)
    assert [node["name"] for node in nodes] == [
        *(row["id"] for row in rows),
        *np.load("graph.npz")["words"],
    ]
    assert [node["label"] for node in nodes[: len(rows)]] == [row["label"] for row in rows]


def test_graphml_keeps_names_as_text(exported):
    rows = [{"id": "<a>&\r\n]]>", "text": "x y", "label": "\x1b\uffff"}, {"id": "b", "text": "y"}]
    node = nx.read_graphml(exported("graphml", rows)[0] / "graph.graphml").nodes["0"]
    assert (node["label"], node["class"]) == (rows[0]["id"], "␛�")


@pytest.mark.parametrize("corpus", ["flawed", "tagged"])
def test_pyg_gets_the_labels_and_masks(exported, corpus):
    folder, _, nodes = exported("pyg", getattr(samples, f"{corpus}_rows")())
    data = torch.load(folder / "graph.pt")
    classes = json.loads((folder / "manifest.json").read_text())["classes"]
    for node, y in zip(nodes, data["y"].tolist(), strict=True):
        if corpus == "tagged":
            assert y == [name in (node["label"] or []) for name in classes]
        else:
            assert y == (classes.index(node["label"]) if node["label"] else -1)
    for mask, split in (("train", "train"), ("val", "validation"), ("test", "test")):
        assert data[f"{mask}_mask"].tolist() == [node["split"] == split for node in nodes]
        assert data[f"{mask}_mask"].any()


def test_the_authors_files_have_their_layout(exported):
    rows = separable_rows()
    folder, graph, nodes = exported("ind", rows)
    stored = {path.suffix[1:]: path.read_bytes() for path in folder.glob("data/ind.my_corpus.*")}
    named = {
        arg
        for each in stored.values()
        for op, arg, _ in pickletools.genops(each)
        if op.name == "GLOBAL"
    }
    assert named == {"numpy frombuffer", "numpy reshape", "scipy.sparse csr_matrix"}
    assert {each[:2] for each in stored.values()} == {b"\x80\x03"}

    files = {name: pickle.loads(each) for name, each in stored.items()}
    known, training, words, test = 90, 81, graph.shape[0] - 120, 30
    assert {name: (type(each), each.dtype, each.shape) for name, each in files.items()} == {
        "adj": (csr_matrix, "f8", graph.shape),
        **{
            part + name: (kind, dtype, (height, width))
            for part, height in (("", training), ("t", test), ("all", known + words))
            for name, kind, dtype, width in (
                ("x", csr_matrix, "f8", 300),
                ("y", np.ndarray, "i8", 3),
            )
        },
    }
    splits = ["train"] * training + ["validation"] * 9 + [None] * words + ["test"] * test
    assert [node["split"] for node in nodes] == splits
    names = [row["id"] for row in rows] + np.load("graph.npz")["words"].tolist()
    order = [names.index(node["name"]) for node in nodes]
    loopless = (graph - eye_array(len(order))).toarray()
    np.testing.assert_array_equal(files["adj"].toarray(), loopless[np.ix_(order, order)])

    def lines(name):
        return (folder / "data" / name).read_text().split("\n")

    classes = lines("corpus/my_corpus_labels.txt")
    targets = [[node["label"] == name for name in classes] for node in nodes]
    assert np.vstack([files["ally"], files["ty"]]).tolist() == targets
    assert files["y"].tolist() == targets[:training]
    assert lines("my_corpus.train.index") == list(map(str, order[:known]))
    assert lines("corpus/my_corpus_vocab.txt") == names[120:]
    assert lines("corpus/my_corpus_shuffle.txt") == [rows[at]["text"] for at in order if at < 120]


def test_a_run_and_a_graph_file_give_the_corpuss_graph(textgraph, trained):
    data = trained().parent / "flawed.jsonl"
    textgraph("build-graph", data, "-o", "graph.npz")
    whole = "--transductive", "--min-count", "1"  # `build-graph` keeps every text and word
    textgraph("train", data, "-m", "textgcn", "--set", "epochs=1", *whole, "-o", "run")
    for name, source in {"a": data, "b": "run", "c": "graph.npz"}.items():
        assert textgraph("export-graph", source, "--format", "edges", "-o", name).code == 0
    assert len({Path(name, "edges.tsv").read_bytes() for name in "abc"}) == 1
    assert read_csv("a/nodes.csv") == read_csv("b/nodes.csv")


def test_an_export_that_fails_leaves_nothing(textgraph, trained, tmp_path):
    outcome = textgraph("export-graph", trained("textgcn"), "--format", "ind", "-o", "parent/out")
    assert (outcome.code, "1 document has no label" in outcome.err) == (2, True)
    assert not list(tmp_path.glob("parent/*"))


def test_no_csv_has_a_cell_that_would_run(textgraph, tmp_path):
    labels = dict(zip(samples.TOPICS, FORMULAS, strict=False))
    rows = [
        {"id": f"={at}", "text": f"{FORMULAS[at % 7]} {row['text']}", "label": labels[row["label"]]}
        for at, row in enumerate(separable_rows())
    ]
    textgraph("train", data := write_rows(tmp_path / "a.jsonl", rows), "-m", "linear", "-o", "run")
    textgraph("export-graph", data, "--format", "mtx", "-o", "graph")
    textgraph("export-corpus", "run", "-o", "corpus.csv")
    textgraph("export-run", "run", "predictions", "-o", "predictions.csv")
    textgraph("export-run", "run", "document-vectors", "-o", "vectors.csv")
    textgraph("predict", "run", data, "-o", "new.csv")
    for name in ("graph/nodes", "corpus", "predictions", "vectors", "new"):
        cells = [cell for row in read_csv(f"{name}.csv") for cell in (*row, *row.values())]
        assert "'=0" in cells
        assert not [cell for cell in cells if cell.startswith((*FORMULAS, "="))]


@pytest.mark.parametrize("corpus", ["flawed", "tagged"])
def test_the_predictions_are_those_that_were_scored(textgraph, trained, corpus):
    run = Run(trained("linear", corpus))
    textgraph("export-run", run.folder, "predictions", "-o", "out.csv")
    rows, classes = read_csv("out.csv"), run.corpus.label_names[: run.corpus.classes]
    right = [
        row["correct"] == "True" for row in rows if row["split"] == "test" and row["id"] != "leak-b"
    ]
    assert np.mean(right) == run.record.test.accuracy
    shares = [[float(row[f"p({name})"]) for name in classes] for row in rows]
    np.testing.assert_allclose(shares, run.probabilities, atol=1e-6)


def test_the_three_forms_of_vectors_agree(textgraph, trained):
    for suffix in ("npz", "csv", "vec"):
        textgraph("export-run", trained("textgcn"), "word-vectors", "-o", f"out.{suffix}")
    with np.load("out.npz") as file:
        words, vectors = file["words"].tolist(), file["vectors"]
    header, *lines = (line.split() for line in Path("out.vec").read_text().splitlines())
    assert header == [str(len(words)), "200"]
    for rows in (lines, [list(row.values()) for row in read_csv("out.csv")]):
        assert [row[0] for row in rows] == words
        np.testing.assert_array_equal(np.array([row[1:] for row in rows], np.float32), vectors)


@pytest.mark.parametrize("part", ["curves", "confusions"])
def test_a_picture_is_drawn(textgraph, trained, part):
    assert textgraph("export-run", trained("textgcn", "awkward"), part, "-o", "a.png").code == 0
    assert imread("a.png").std() > 0.02


def test_a_label_in_a_picture_is_text(textgraph, tmp_path):
    labels = dict(zip(samples.TOPICS, [r"$\oops$", "<b>&\x1b", "宽字符"], strict=True))
    rows = [row | {"label": labels[row["label"]]} for row in separable_rows()]
    textgraph("train", write_rows(tmp_path / "a.jsonl", rows), "-m", "linear", "-o", "run")
    assert textgraph("export-run", "run", "confusions", "-o", "a.svg").err == ""
    assert {r"$\oops$", "<b>&␛", "宽字符", "10"} <= set(
        ElementTree.parse("a.svg").getroot().itertext()
    )
    assert ".svg" in textgraph("export-run", "run", "confusions", "-o", "a.png").err
