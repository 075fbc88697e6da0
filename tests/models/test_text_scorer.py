"""The native scorer of bare texts, against the matrices that training and explanations use."""

import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

import textgraph_tui as tg
from tests.texts import titles
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.text_scorer import TextScorer
from textgraph_tui.models.graph_linear.word_propagation import LabelPropagation
from textgraph_tui.ops.quantization import QuantizedTable

CLASSES = 11
SPARSE_VIEWS = ["words", "opening", "pairs", "rare_pairs", "characters", "unknown_words"]
SPARSE_VIEWS += ["linked_words", "linked_opening"]
TRAINING = [f"The {each} 영화가 좋다 房间很好" for each in titles(300)]
NEW = [
    *("", " ", "the", "\ud800", "영화는 좋았다 房间 Ünknown 42nd ⟦via=web⟧ 😀", "zzz " * 300),
    *TRAINING[:5],
    *(f"{each} the {each}s" for each in titles(200, seed=1)),
    " ".join(TRAINING),
]
GRAPHS = {
    "default": tg.GraphSettings(),
    "bm25+": tg.GraphSettings(weighting="bm25+"),
    "stop words": tg.GraphSettings(preset="textgcn", min_count=1),
}


@pytest.fixture(scope="module", params=GRAPHS)
def fitted(request, tmp_path_factory):
    draw = random.Random(0)
    return tg.train(
        [tg.Document(str(at), text, draw.choice("ab")) for at, text in enumerate(TRAINING)],
        output=tmp_path_factory.mktemp("scorer") / "run",
        settings={"characters": True, "width": 20},
        graph=GRAPHS[request.param],
        protocol=tg.ProtocolSettings(no_test=True),
        compute=tg.ComputeSettings(threads=1),
        report=lambda event: None,
    )


def random_table(height, kind):
    draws = np.random.default_rng(height)
    weights = draws.normal(size=(height, CLASSES)).astype(np.float32)
    if kind == "dense":
        return weights
    weights *= draws.random(weights.shape) < 0.1
    if kind == "sparse":
        return csr_array(weights)
    return QuantizedTable.of(weights + np.float32(0.5), np.full(height, 0.05, np.float32))


def scorer_of_every_view(views, kind):
    coefficients = {name: random_table(views[name].shape[1], kind) for name in SPARSE_VIEWS}
    for name in ("embedded_words", "embedded_opening"):
        coefficients[name] = random_table(views[name].shape[1], "dense")
    zeros, propagations = np.zeros((1, CLASSES), np.float32), {}
    for name in ("words", "rare_pairs"):
        degrees = np.linspace(0, 3, views[name].shape[1], dtype=np.float32)
        mean = np.linspace(0, 1, CLASSES, dtype=np.float32)
        propagations[name] = LabelPropagation(zeros, coefficients[name], degrees, mean)
    return Scorer(zeros[0], coefficients, propagations)


@pytest.mark.parametrize("kind", ["dense", "sparse", "quantised", "expanded"])
def test_it_scores_every_view_as_the_matrices_do(fitted, kind, limit_sizes):
    if kind != "expanded":
        limit_sizes(dense_weights=0)
    documents = fitted.model._featurizer(fitted.batch_of(NEW))
    assert all(documents.views[name].nnz for name in SPARSE_VIEWS)
    scorer = scorer_of_every_view(documents.views, kind)
    native = TextScorer(scorer, documents.views.extractor, fitted.vocabulary)
    scores, words = native(NEW, 1)
    np.testing.assert_allclose(scores, scorer(documents), rtol=1e-3, atol=1e-3)

    expected = fitted.vocabulary.public.encode(NEW)
    assert words.tokens.ids.tolist() == expected.tokens.ids.tolist()
    assert words.tokens.offsets.tolist() == expected.tokens.offsets.tolist()
    assert words.unknown.tolist() == expected.unknown.tolist()


def test_neither_threads_nor_other_texts_change_a_score(fitted):
    scorer, extractor = fitted.model.head.scorer, fitted.model._featurizer.extractor
    native = TextScorer(scorer, extractor, fitted.vocabulary)
    alone = np.vstack([native([text], 1)[0] for text in NEW])
    np.testing.assert_array_equal(native(NEW, 3)[0], alone)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(native))(NEW, 1)[0], alone)
    assert native([], 3)[0].shape == (0, 2)


def test_probabilities_are_those_that_are_explained(fitted):
    explained = fitted.probabilities_of(fitted.encode(NEW))
    np.testing.assert_allclose(fitted.probabilities(NEW), explained, atol=1e-5)


def test_tables_that_do_not_fit_are_refused(fitted):
    extractor = fitted.model._featurizer.extractor
    words, bias = len(fitted.vocabulary), np.zeros(CLASSES, np.float32)
    quantised = random_table(words, "quantised")
    for name, table in [
        ("words", random_table(words - 1, "dense")),
        ("words", random_table(words, "dense")[:, 1:]),
        ("pairs", random_table(words, "sparse")),
        ("no_such_view", random_table(words, "dense")),
        ("words", replace(quantised, columns=quantised.columns + 1)),
        ("words", replace(quantised, columns=quantised.columns.astype(np.int64) + 2**32)),
        ("words", replace(quantised, indptr=quantised.indptr[::-1])),
        ("words", replace(quantised, indptr=quantised.indptr.astype(np.int64) << 30)),
    ]:
        with pytest.raises(tg.InputError, match="damaged"):
            TextScorer(Scorer(bias, {name: table}), extractor, fitted.vocabulary)(NEW, 1)


def test_a_stored_sparse_table_with_a_wild_index_is_refused():
    state = Scorer(np.zeros(CLASSES), {"words": random_table(9, "sparse")}).state_dict()
    state["tables.words.indices"][0] = CLASSES
    with pytest.raises(tg.InputError, match="damaged"):
        Scorer.restore(state)
