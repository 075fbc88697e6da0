"""A `Scorer` for new texts, which goes from their characters to their scores in one native call."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui import _native
from textgraph_tui.corpus.text.native_tokenizer import STOP_WORD, UNKNOWN_WORD
from textgraph_tui.corpus.text.ngrams import NgramVocabulary
from textgraph_tui.corpus.text.tokenizers import MAX_TOKEN_LENGTH
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Encoded, Vocabulary, stop_words
from textgraph_tui.features.extractor import FeatureExtractor
from textgraph_tui.features.views import OPENING_WEIGHTS
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.models.graph_linear.tables import Table, is_better_dense, refusing_damage
from textgraph_tui.models.graph_linear.word_propagation import DEGREE_SMOOTHING
from textgraph_tui.ops.conversions import native_rows, to_single
from textgraph_tui.ops.quantization import QuantizedTable
from textgraph_tui.utils.arrays import Floats

_NO_NGRAMS = NgramVocabulary(np.empty(0, np.int64), (1, 1))


class TextScorer:
    """Gives all of a scorer's terms but its `remainder`."""

    def __init__(self, scorer: Scorer, extractor: FeatureExtractor, vocabulary: Vocabulary) -> None:
        self._parts = scorer, extractor, vocabulary

    def is_of(self, scorer: Scorer, extractor: FeatureExtractor, vocabulary: Vocabulary) -> bool:
        own = self._parts
        return own[0] is scorer and own[1] is extractor and own[2] is vocabulary

    def __call__(self, texts: list[str], threads: int) -> tuple[Floats, Encoded]:
        """The texts' scores, and their words in the public vocabulary."""
        scores, (ids, offsets), unknown = self._kernel.score(texts, threads)
        return scores, Encoded(Tokens(ids, offsets, len(self._parts[2])), unknown)

    def __reduce__(self) -> tuple[type["TextScorer"], tuple[object, ...]]:
        return type(self), self._parts  # the kernel cannot be pickled

    @cached_property
    def _kernel(self) -> _native.TextScorer:
        scorer, extractor, vocabulary = self._parts
        with refusing_damage():
            coefficients = [
                (_view(name), _table(table))
                for name, table in scorer.coefficients.items()
                if name != ENCODER
            ]
            propagations = [
                (_view(name), _table(each.label_sums), each.degrees, each.mean, DEGREE_SMOOTHING)
                for name, each in scorer.propagations.items()
            ]
            features = _feature_space(extractor, vocabulary)
            return _native.TextScorer(features, len(scorer.bias), coefficients, propagations)


def _view(name: str) -> _native.View:
    return _native.View.__members__[name.upper()]


def _table(table: Table | QuantizedTable) -> _native.WeightTable:
    if isinstance(table, np.ndarray):
        return _native.WeightTable(to_single(table))
    shifts = np.empty(0, np.float32)
    if isinstance(table, QuantizedTable):
        table, shifts = table.expanded()
    assert isinstance(table, csr_array)
    pattern = native_rows(table)
    if not is_better_dense(table):
        return _native.WeightTable(pattern, to_single(table.data), shifts)
    dense = to_single(table.toarray())
    if shifts.size:
        dense += shifts[:, None]
    return _native.WeightTable(dense)


def _feature_space(extractor: FeatureExtractor, vocabulary: Vocabulary) -> _native.FeatureSpace:
    weigher, unknown, bm25 = extractor.weigher, extractor.unknown_words, None
    if (graph := weigher.settings).weighting == "bm25+":
        bm25 = weigher.idf, graph.k1, graph.b, graph.delta, weigher.mean_length
    return _native.FeatureSpace(
        _word_reader(extractor, vocabulary),
        extractor.word_idf,
        OPENING_WEIGHTS,
        bm25,
        _ngrams(extractor.pairs),
        extractor.pair_idf,
        extractor.rare_pair_idf,
        _ngrams(extractor.characters),
        extractor.character_idf,
        _ngrams(unknown.ngrams if unknown else _NO_NGRAMS),
        extractor.word_idf.max(),
        extractor.word_vectors,
    )


def _ngrams(vocabulary: NgramVocabulary) -> tuple[_native.KeyIndex, int, int]:
    return vocabulary.index, *vocabulary.lengths


def _word_reader(extractor: FeatureExtractor, vocabulary: Vocabulary) -> _native.WordReader:
    words, stopped = vocabulary.public.words, stop_words(vocabulary.preset)
    is_known = extractor.document_frequency > 0
    if extractor.unknown_words:
        is_known &= extractor.unknown_words.is_known
    ids = np.arange(len(words), dtype=np.int32)
    is_stopped = np.fromiter(map(stopped.__contains__, words), bool, len(words))
    to_model = np.select([is_known, is_stopped], [ids, STOP_WORD], UNKNOWN_WORD)
    # The stop words come first, since a later spelling replaces an earlier one.
    of_stopped = np.full(len(stopped), STOP_WORD, np.int32)
    return _native.WordReader(
        vocabulary.tokenizer.tokenization,
        MAX_TOKEN_LENGTH,
        [*stopped, *words],
        np.concatenate([of_stopped, ids]),
        np.concatenate([of_stopped, to_model]),
    )
