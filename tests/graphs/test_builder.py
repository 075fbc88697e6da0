import io
import json
import math

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from tests import oracle
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import build_graph, edges_of_word, normalize, word_edges

WORDS = 9
corpora_of_ids = st.lists(st.lists(st.integers(0, WORDS - 1), max_size=14), min_size=1, max_size=9)
graph_settings = st.builds(
    GraphSettings,
    window=st.integers(1, 8),
    counting=st.sampled_from(["windows", "pairs"]),
    weighting=st.sampled_from(["tfidf", "bm25+"]),
    min_pmi=st.sampled_from([0.0, 0.3]),
    top_k=st.none() | st.integers(1, 3),
    k1=st.sampled_from([0.0, 1.5]),
    b=st.sampled_from([0.0, 0.75, 1.0]),
    delta=st.sampled_from([0.0, 1.0]),
)


@given(corpora_of_ids, graph_settings, st.integers(1, 4))
def test_the_graph_equals_the_slow_count(documents, settings, threads):
    built = build_graph(oracle.as_tokens(documents, WORDS), settings, threads).adjacency
    expected = oracle.adjacency(documents, WORDS, settings)
    np.testing.assert_allclose(built.toarray(), expected, rtol=1e-6)
    assert built.nnz == np.count_nonzero(expected)
    assert built.has_canonical_format
    assert (built != built.T).nnz == 0
    np.testing.assert_allclose(
        normalize(built, threads)[0].toarray(), oracle.normalized(expected), rtol=1e-5
    )


@given(corpora_of_ids, st.sampled_from(["windows", "pairs"]), st.integers(0, WORDS - 1))
def test_one_words_edges_are_its_row(documents, counting, word):
    settings = GraphSettings(window=3, counting=counting)
    others, pmi = edges_of_word(oracle.as_tokens(documents, WORDS), settings, word)
    row = oracle.word_edges(documents, WORDS, settings)[word]
    assert others.tolist() == np.flatnonzero(row).tolist()
    np.testing.assert_allclose(pmi, row[others], rtol=1e-6)


@pytest.mark.parametrize(("counting", "ratio"), [("windows", 1.5), ("pairs", 3)])
def test_pmi_check_values(counting, ratio):
    a, b, c, d = range(4)
    tokens = oracle.as_tokens([[a, b, a], [b, c], [c, d]], 4)
    matrix = build_graph(tokens, GraphSettings(counting=counting), 1).adjacency.toarray()
    assert matrix[3 + a, 3 + b] == pytest.approx(math.log(ratio))
    assert matrix[3 + b, 3 + c] == 0
    assert matrix[0, 3 + a] == pytest.approx(2 * math.log(3))


def test_bm25_check_values():
    a, b, c, d = range(4)
    tokens = oracle.as_tokens([[a, a, b], [b, c], [c, c, c, d]], 4)
    matrix = build_graph(tokens, GraphSettings(weighting="bm25+"), 1).adjacency.toarray()
    found = [matrix[0, 3 + a], matrix[1, 3 + b], matrix[2, 3 + c]]
    assert found == pytest.approx([3.366715, 1.508614, 1.759527])


def test_counts_past_two_to_the_31_stay_right():
    length, window = 6000, 3000
    tokens = oracle.as_tokens([[0, 1] * (length // 2), [2]], 3)
    windows = length - window + 1
    pairs = windows * (window // 2) ** 2
    assert pairs > 2**32
    edges = word_edges(tokens, GraphSettings(window=window, counting="pairs"), 2)
    assert edges[0, 1] == pytest.approx(math.log(pairs * (windows + 1) / windows**2))


@pytest.mark.parametrize(
    ("ids", "offsets"),
    [
        ([0, 3], [0, 2]),
        ([-1], [0, 1]),
        ([0], [0, 2]),
        ([0, 1], [0, 2, 1, 2]),
        ([0], [1, 1]),
        ([], []),
    ],
)
def test_bad_tokens_raise(ids, offsets):
    tokens = Tokens(np.array(ids, np.int32), np.array(offsets, np.int64), 3)
    with pytest.raises(ValueError):
        word_edges(tokens, GraphSettings(), 1)


def test_the_file_opens_in_scipy_with_its_names(textgraph, tmp_path):
    (tmp_path / "tiny.csv").write_text("id,text\nx,a b a\ny,b c\nz,c d\n")
    report = textgraph("build-graph", "tiny.csv", "-o", "g.npz", "--json").json
    counts = [report[key] for key in ("documents", "words", "word_edges", "document_edges")]
    assert counts == [3, 4, 2, 6]
    assert report["seconds"].keys() >= {"word_edges", "total"}
    with np.load("g.npz") as file:
        matrix, stored = scipy.sparse.load_npz("g.npz"), dict(file)
    assert (matrix.format, matrix.dtype) == ("csr", np.float32)
    expected = oracle.adjacency([[0, 1, 0], [1, 2], [2, 3]], 4, GraphSettings())
    np.testing.assert_allclose(matrix.toarray(), expected, rtol=1e-6)
    assert stored["ids"].tolist() == ["x", "y", "z"]
    assert stored["words"].tolist() == ["a", "b", "c", "d"]
    assert json.loads(stored["manifest"].item())["format_version"] == 1


@pytest.mark.parametrize(
    ("flags", "words"), [(["--min-count", 2], ["a", "b"]), (["--max-words", 1], ["a"])]
)
def test_the_vocabulary_is_pruned(textgraph, tmp_path, flags, words):
    (tmp_path / "tiny.csv").write_text("text\na a b\na b c\n")
    textgraph("build-graph", "tiny.csv", "-o", "g.npz", *flags)
    with np.load("g.npz") as stored:
        assert stored["words"].tolist() == words


@pytest.mark.parametrize("flags", [[], ["--top-k", 5, "--weighting", "bm25+"]])
def test_the_file_has_the_same_bytes_at_any_thread_count(textgraph, tmp_path, flags):
    for threads in (1, 2, 7):
        textgraph("build-graph", "pydoc", "-o", f"{threads}.npz", "--threads", threads, *flags)
    assert len({(tmp_path / f"{threads}.npz").read_bytes() for threads in (1, 2, 7)}) == 1


def test_the_file_has_the_bytes_that_numpy_writes(textgraph, separable, tmp_path, monkeypatch):
    monkeypatch.setattr("textgraph_tui.graphs.npz._BLOCK_BYTES", 1001)
    textgraph("build-graph", separable, "-o", "g.npz")
    with np.load("g.npz") as arrays:
        np.savez(theirs := io.BytesIO(), **arrays)
    assert (tmp_path / "g.npz").read_bytes() == theirs.getvalue()


def test_the_nodes_are_named_by_an_id_column_of_another_name(textgraph, tmp_path):
    (tmp_path / "a.csv").write_text("note,ticket_id,text\nx,T1,a b\ny,T2,b c\n")
    textgraph("build-graph", "a.csv", "-o", "g.npz")
    with np.load("g.npz") as arrays:
        assert arrays["ids"].tolist() == ["T1", "T2"]
