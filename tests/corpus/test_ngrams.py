import pickle
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from textgraph_tui.corpus.text.ngrams import NgramVocabulary, code_points, tf_idf
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import smoothed_idf

DRAWS = np.random.default_rng(0)
TEXTS = ["".join(DRAWS.choice(list("abc한글😀"), DRAWS.integers(0, 150))) for _ in range(60)]


@pytest.mark.parametrize("threads", [1, 3])
def test_character_tf_idf_is_scikit_learns(threads):
    characters = code_points(TEXTS)
    vocabulary, frequency = NgramVocabulary.fit(characters, (1, 5), 10**6)
    vocabulary = pickle.loads(pickle.dumps(vocabulary))
    idf = smoothed_idf(len(TEXTS), frequency)
    ours = tf_idf(vocabulary.encode(characters, threads), idf, threads)
    vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(1, 5), min_df=2, sublinear_tf=True)
    theirs = vectorizer.fit_transform(TEXTS)
    assert ours.shape == theirs.shape
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_a_size_limit_keeps_the_most_frequent():
    counts = Counter(each for text in TEXTS for each in set(pairwise(text)))
    _, frequency = NgramVocabulary.fit(code_points(TEXTS), (2, 2), 5)
    assert sorted(frequency, reverse=True) == [count for _, count in counts.most_common(5)]


def test_no_bigram_spans_two_documents():
    tokens = Tokens(np.int32([0, 1, 2, 0, 1]), np.array([0, 2, 2, 5]), 3)
    pairs = NgramVocabulary(np.array([0 * 3 + 1, 1 * 3 + 0, 1 * 3 + 2]), (2, 2)).encode(tokens)
    assert (pairs.ids.tolist(), pairs.lengths.tolist()) == ([0, 0], [1, 0, 1])


def test_located_ngrams_are_where_their_spans_say():
    vocabulary, _ = NgramVocabulary.fit(code_points(["abcd", "xbcd"]), (2, 3), 100)
    _, spans = vocabulary.locate(code_points(["zbcdb"]))
    assert ["zbcdb"[start:end] for start, end in spans] == ["bc", "bcd", "cd"]


def test_position_weights_replace_the_count():
    terms = Tokens(np.int32([1, 0, 1, 2]), np.array([0, 4]), 3)
    row = tf_idf(terms, np.float32([2, 1, 1]), position_weights=np.float32([3, 1.5, 1]))
    np.testing.assert_allclose(row.toarray(), [[0.6, 0.8, 0]], rtol=1e-6)
