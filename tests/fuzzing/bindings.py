"""Calls every function of the extension with arguments that are nearly right."""

import numpy as np

from tests.fuzzing.driver import main
from textgraph_tui import _native as native

EDGE_NUMBERS = [0, -1, 1, 2, 63, 64, 65, -(2**31)]
ODD_FLOATS = [0, -1, np.nan, np.inf, -np.inf, 1e38, 1e-45]
PIECES = [
    *"a '`\0(é房가ﷺ😀🇫⟦=⟧\u0301\u200d\ud800\U0010ffff",
    "Z9",
    "n't",
    "'ll",
    "x" * 17,
    "a a b ",
]


class GeneratorState:
    """Each gives a fitting value, or now and then a wrong one."""

    wrong_share = 0.03

    def __init__(self, draw):
        self.draw, self.numbers = draw, np.random.default_rng(draw.getrandbits(32))
        self.words = draw.choice([1, 2, 7, 64, 130, 130, 7000])
        self.documents = draw.choice([0, 1, 2, 5, 40])

    def is_wrong(self):
        return self.draw.random() < self.wrong_share

    def whole(self, usual, *large):
        return self.draw.choice([*EDGE_NUMBERS, *large]) if self.is_wrong() else usual

    def small(self, most):
        return self.whole(self.draw.randint(1, most), 2**31 - 1)

    def threads(self):
        return self.whole(self.draw.randint(1, 3))

    def real(self, usual):
        return self.draw.choice(ODD_FLOATS) if self.is_wrong() else usual

    def member(self, enumeration):
        return enumeration(self.whole(self.draw.randrange(len(enumeration.__members__))))

    def spoilt(self, array, values):
        if array.size and self.is_wrong():
            array.flat[self.draw.randrange(array.size)] = self.draw.choice(values)
        if self.is_wrong():
            with np.errstate(all="ignore"):
                others = [array[1:], array[::-1], array[:0], array[None], array.astype("f8")]
            return self.draw.choice([*others, np.concatenate([array, array]), array.T, None])
        return array

    def floats(self, *shape):
        return self.spoilt(self.numbers.random(shape, np.float32), ODD_FLOATS)

    def ragged(self, rows=None, width=None, distinct=False):
        rows, width = self.documents if rows is None else rows, width or self.words
        lengths = self.numbers.integers(self.draw.choice([2, 8, 300]), size=rows)
        lists = [(width * self.numbers.random(each) ** 3).astype(np.int32) for each in lengths]
        return [np.unique(each) for each in lists] if distinct else lists

    def arrays(self, lists):
        ids = np.concatenate([np.empty(0, np.int32), *lists])
        offsets = np.cumsum([0, *map(len, lists)])
        return (
            self.spoilt(offsets, [*EDGE_NUMBERS, len(ids) + 1, 2**63 - 1, -(2**63)]),
            self.spoilt(ids, [*EDGE_NUMBERS, self.words, 2**31 - 1]),
        )

    def corpus(self, lists=None):
        offsets, ids = self.arrays(self.ragged() if lists is None else lists)
        return native.CsrView(ids, offsets, self.whole(self.words, 2**31 - 1))

    def matrix(self, rows=None):
        lists = self.ragged(rows, distinct=self.draw.random() < 0.7)
        return self.corpus(lists), self.floats(sum(map(len, lists)))

    def text(self):
        pieces = self.draw.sample(PIECES, 6)
        return "".join(self.draw.choices(pieces, k=self.draw.randrange(40)))

    def texts(self):
        return [self.text(), b"a" if self.is_wrong() else "", self.text()]

    def keys(self, count):
        return native.KeyIndex(self.spoilt(self.numbers.integers(200, size=count), [-(2**63)]))

    def counting(self):
        return self.corpus(), self.small(30), self.member(native.Counting), self.real(0)


def numbering(d):
    tokenization, longest = d.member(native.Tokenization), d.small(20)
    numberer = native.WordNumberer(tokenization, longest)
    for _ in range(2):
        numberer.add_texts(d.texts())
        numberer.take()
    native.split(d.text(), tokenization, longest)
    native.normalized_code_points(d.texts())
    native.padded_code_points(d.texts())


def vocabulary(d):
    native.count_words(d.corpus(), d.spoilt(d.numbers.random(d.documents) < 0.5, [True]))
    new_ids = d.numbers.integers(-3, d.words, d.words, np.int32)
    native.remap_ids(d.corpus(), d.spoilt(new_ids, EDGE_NUMBERS))


def word_rows(d):
    native.word_row(*d.counting(), d.whole(0, d.words))
    native.estimate_word_entries(*d.counting(), d.threads())


def graph(d):
    arguments = *d.counting(), d.whole(d.draw.choice([0, 3]), 2**31 - 1), d.threads()
    native.word_edges(*arguments)
    between = native.buffered_word_edges(*arguments)
    weighting = d.member(native.Weighting)
    idf = d.spoilt(native.document_frequencies(d.corpus()) / 2, ODD_FLOATS)
    constants = map(d.real, (1.5, 0.75, 1, 9))
    edges = native.document_edges(d.corpus(), idf, weighting, *constants, d.threads())
    parts = d.draw.choices([edges, between, None], k=2) if d.is_wrong() else [edges, between]
    native.assemble_adjacency(*parts, d.threads())


def summed_counts(d):
    counts, columns, offsets, frequencies, windows = native.count_cooccurrences(*d.counting()[:3])
    pairs = native.CsrView(columns, offsets, len(frequencies))
    counted = (
        d.spoilt(counts, EDGE_NUMBERS),
        d.spoilt(frequencies, EDGE_NUMBERS),
        d.whole(windows, 1),
    )
    native.word_edges_from_counts(pairs, *counted, d.real(0), d.whole(3, 2**31 - 1), d.threads())
    native.Csr(pairs, d.floats(len(columns)))


def normalizing(d):
    lists = d.ragged(d.documents, d.documents or 1)
    native.normalize(*d.arrays(lists), d.floats(sum(map(len, lists))), d.threads())


def document_graphs(d):
    lists = d.ragged()
    nodes = d.ragged() if d.is_wrong() else [np.unique(each) for each in lists]
    native.cooccurrence_edges(d.corpus(lists), d.corpus(nodes), d.small(5), d.threads())
    d.words = min(d.words, 130)
    native.induced_subgraphs(d.corpus(d.ragged(distinct=True)), *d.matrix(d.words), d.threads())


def max_aggregation(d):
    width = d.draw.choice([0, 1, 17])
    given = *d.matrix(), d.floats(d.words, width)
    _, winners = native.max_aggregate(*given)
    native.max_aggregate_backward(
        *given, d.spoilt(winners, EDGE_NUMBERS), d.floats(d.documents, width)
    )


def sampling(d):
    width, sampler = d.draw.choice([0, 1, 17]), native.EdgeSampler(*d.matrix())
    networks = [(None if d.is_wrong() else sampler, d.floats(d.documents, width))]
    numbers = d.whole(40), d.whole(3, 2**31 - 1), d.real(0.1), d.real(0.01), 0
    native.train_embeddings(d.floats(d.words, width), networks * d.draw.randrange(3), *numbers)


def products(d):
    matrix, dense = d.matrix(), d.floats(d.words, d.draw.choice([0, 1, 16, 37, 100]))
    native.spmm(*matrix, dense, d.threads(), d.member(native.Instructions))
    tiled = native.TiledMatrix(*matrix, d.threads())
    tiled.spmm(dense, d.threads(), d.member(native.Instructions))


def svm(d):
    classes = d.draw.choice([1, 3, 7, 19])
    costs = d.spoilt(d.numbers.standard_normal(d.documents, np.float32), ODD_FLOATS)
    rows = d.numbers.integers(-d.draw.choice([0, 0, 1]), max(d.documents, 1), d.documents, np.int32)
    native.fit_svms(
        [tuple(d.matrix())],
        [(d.floats(d.documents, d.draw.choice([0, 1, 17])), 0.5)],
        rows,
        d.numbers.random((d.documents, classes)) < 0.3,
        costs,
        d.floats(classes),
        d.floats(d.documents, classes),
        d.draw.randrange(4),
        0.01,
        0,
        d.threads(),
    )


def ngrams(d):
    (corpus, _), lengths = d.matrix(), (d.draw.randrange(3), d.draw.randrange(7))
    keys, _ = native.count_ngrams(corpus, *lengths)
    native.KeyIndex(keys).encode(corpus, *lengths, d.draw.random() < 0.5, d.threads())


def tf_idf(d):
    weights, others = d.floats(d.draw.randrange(4)), np.ones(d.draw.choice([0, 0, 5]))
    native.tf_idf(d.matrix()[0], d.floats(d.words), weights, others, d.threads())


def prototypes(d):
    classes = d.spoilt(d.numbers.integers(3, size=d.documents), [*EDGE_NUMBERS, 2**63 - 1])
    weights = d.spoilt(np.ones((90, d.draw.choice([0, 1, 16])), np.int8), [-128])
    native.nearest_prototypes(*d.matrix(), classes, d.keys(90), weights)


def scoring(d):
    """So many arrays must fit that each is spoilt less often."""
    d.wrong_share, size, classes = 0.01, 9, d.draw.choice([1, 2, 7, 90])

    def table():
        if d.draw.random() < 0.5:
            return native.WeightTable(d.floats(size, classes))
        d.words = classes
        return native.WeightTable(*d.matrix(size), d.floats(d.draw.choice([0, size])))

    ids = (d.numbers.integers(-3, size, len(PIECES), np.int32) for _ in range(2))
    ids = (d.spoilt(each, [*EDGE_NUMBERS, size]) for each in ids)
    reader = native.WordReader(d.member(native.Tokenization), d.small(20), PIECES, *ids)
    pairs, characters, unknown = ((d.keys(size), d.whole(1), d.small(6)) for _ in range(3))
    bm25 = d.draw.choice([None, (d.spoilt(np.ones(size), ODD_FLOATS), 1, 1, 1, d.real(5))])
    space = native.FeatureSpace(
        *(reader, d.floats(size), d.floats(5), bm25, pairs, d.floats(size), d.floats(size)),
        *(characters, d.floats(size), unknown, d.real(3), d.floats(size, size)),
    )
    linear = [(d.member(native.View), None if d.is_wrong() else table()) for _ in range(3)]
    propagation = d.member(native.View), table(), d.floats(size), d.floats(classes), d.real(0.1)
    native.TextScorer(space, d.whole(classes), linear, [propagation]).score(d.texts(), d.threads())


CALLS = [numbering, vocabulary, word_rows, graph, summed_counts, normalizing, document_graphs]
CALLS += [max_aggregation]
CALLS += [sampling, products, svm, ngrams, tf_idf, prototypes, scoring]


def case(draw):
    call = draw.choice(CALLS)
    try:
        call(GeneratorState(draw))
    except (ValueError, TypeError):
        return call.__name__, "refused"
    return call.__name__, "done"


if __name__ == "__main__":
    main(case)
