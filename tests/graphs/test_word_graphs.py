"""The graphs that the models after TextGCN need, against slow counts."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.sparse import csr_array

from tests import oracle
from textgraph_tui.config.settings import PRESETS
from textgraph_tui.corpus.resources.spacy_models import Parser
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.events import silent
from textgraph_tui.graphs.document_graphs import DocumentGraphs, pair_counts
from textgraph_tui.graphs.tensorgcn_graphs import semantic_graph, syntactic_graph
from textgraph_tui.graphs.views import word_views
from textgraph_tui.ops import knn as blocks

WORDS = 7
corpora_of_ids = st.lists(st.lists(st.integers(0, WORDS - 1), max_size=10), min_size=1, max_size=6)


def counted(pairs):
    counts = np.zeros((WORDS, WORDS), np.float32)
    for pair, count in Counter(pairs).items():
        counts[pair] = count
    return counts


def side_by_side(documents, between_words):
    words = [sorted(set(each)) for each in documents if each]
    parts = [matrix[np.ix_(own, own)] for own, matrix in zip(words, between_words, strict=True)]
    return block_diag(np.zeros((0, 0)), *parts)


@given(corpora_of_ids, st.integers(1, 4), st.data())
def test_a_batch_of_graphs_links_each_documents_nearby_words(documents, reach, data):
    order = data.draw(st.lists(st.integers(0, len(documents) - 1), min_size=1))
    whole = DocumentGraphs.nearby(oracle.as_tokens(documents, WORDS), reach, threads=2)
    batch, chosen = whole.select(np.array(order)), [documents[at] for at in order]
    near = [
        (counted(oracle.nearby(each, reach)) > 0) * (1 - np.eye(WORDS)) for each in chosen if each
    ]
    np.testing.assert_array_equal(batch.edges.toarray(), side_by_side(chosen, near))
    assert batch.nodes.ids.tolist() == [word for each in chosen for word in sorted(set(each))]


@given(corpora_of_ids, st.integers(0, 100))
def test_a_cut_keeps_the_corpus_graphs_weights(documents, seed):
    random = np.random.default_rng(seed)
    graph = random.random((WORDS, WORDS), np.float32) * (random.random((WORDS, WORDS)) < 0.5)
    cut = DocumentGraphs.cut(oracle.as_tokens(documents, WORDS), csr_array(graph))
    expected = side_by_side(documents, [graph for each in documents if each])
    np.testing.assert_array_equal(cut.edges.toarray(), expected)


@given(corpora_of_ids, st.integers(1, 6))
def test_pairs_count_once_in_each_direction(documents, reach):
    expected = counted(pair for each in documents for pair in oracle.nearby(each, reach))
    counts = pair_counts(oracle.as_tokens(documents, WORDS), reach)
    np.testing.assert_array_equal(counts.toarray(), expected)


def test_nearest_neighbours_go_in_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "_SCORES_AT_ONCE", 20)
    scores, heights = np.random.default_rng(0).random((7, 10), np.float32), []
    found = blocks.knn(lambda rows: heights.append(len(scores[rows])) or scores[rows], (7, 10), 3)
    np.testing.assert_array_equal(found.toarray(), scores * (scores >= np.sort(scores)[:, [-3]]))
    assert heights == [2, 2, 2, 1]


def test_the_semantic_weight_is_the_share_of_documents_with_like_states():
    tokens = oracle.as_tokens([[0, 1, 2], [0, 1], [], [0, 3]], 4)
    states = np.array([[1, 0], [1, 0.1], [0, 1], [1, 0], [0, 1], [1, 1], [2, 2]], np.float32)
    graph = semantic_graph(
        tokens, lambda _: states, threshold=0.9, most=5, threads=1, report=silent
    )
    assert dict(graph.todok()) == {(0, 1): 0.5, (1, 0): 0.5, (0, 3): 1, (3, 0): 1}


def test_the_syntactic_weight_is_the_share_of_texts_with_an_arc(parser, monkeypatch):
    vocabulary = Vocabulary(["dogs", "chase", "cats", "sleep"], PRESETS["default"])
    texts = ["The dogs chase the cats.", "The dogs sleep while we chase a ball.", ""]
    graph = syntactic_graph(texts, vocabulary, Parser(parser), 1, silent)
    assert (graph[0, 1], graph[1, 2], graph[0, 2], graph[0, 3]) == (0.5, 1, 0, 1)
    assert (graph != graph.T).nnz == 0

    # Another corpus of the same texts is not parsed again.
    monkeypatch.setattr(Parser, "_parse", None)
    assert syntactic_graph(texts[:1], vocabulary, Parser(parser), 1, silent)[0, 1] == 1


def test_the_four_views_weigh_a_pair_by_their_formulas():
    tokens = oracle.as_tokens([[0, 1], [0, 2], [0, 2], [3]], 4)
    vectors = np.array([[3, 4], [0, 5], [5, 0], [4, 3]], np.float32)
    weights = {
        view.name: dict(zip(view.pairs.tolist(), view.weights, strict=True))
        for view in word_views(tokens, vectors, 3, silent)
    }
    into_1_from_0, from_3_to_itself = 1 * 4 + 0, 3 * 4 + 3
    assert {name: each[into_1_from_0] for name, each in weights.items()} == pytest.approx(
        {
            "co-occurrence": 1 / 3,
            "PPMI": np.log(7 / 3) / 8,
            "cosine": 0.8,
            "Euclidean": 5 / (5 + 10**0.5),
        }
    )
    assert {each[from_3_to_itself] for each in weights.values()} == {1}


def test_a_view_leaves_out_rare_pairs():
    tokens = oracle.as_tokens([[0, 1], [0, 2], [0, 2], [3]], 4)
    for view in word_views(tokens, np.eye(4, dtype=np.float32), 3, silent, min_count=2):
        pairs = {divmod(key, 4) for key in view.pairs.tolist()}
        assert pairs == {(0, 2), (2, 0), *((word, word) for word in range(4))}, view.name
