from collections.abc import Callable, Iterable
from enum import Enum
from typing import overload

import numpy as np
from numpy.typing import NDArray

CODE_POINTS: int

_Ragged = tuple[NDArray[np.int32], NDArray[np.int64]]  # ids and offsets
_Ngrams = tuple[KeyIndex, int, int]  # with the least and the greatest n

class Counting(Enum):
    WINDOWS = 0
    PAIRS = 1

class Weighting(Enum):
    TFIDF = 0
    BM25_PLUS = 1

class CsrView:
    def __init__(
        self, indices: NDArray[np.int32], offsets: NDArray[np.int64], columns: int
    ) -> None: ...

class Csr:
    def __init__(self, pattern: CsrView, weights: NDArray[np.float32]) -> None: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def offsets(self) -> NDArray[np.int64]: ...
    @property
    def columns(self) -> NDArray[np.int32]: ...
    @property
    def weights(self) -> NDArray[np.float32]: ...

class BufferedRows:
    @property
    def entries(self) -> int: ...

def buffered_word_edges(
    corpus: CsrView,
    window: int,
    counting: Counting,
    min_pmi: float,
    top_k: int,
    threads: int,
    progress: Callable[[float], None] | None = None,
) -> BufferedRows: ...
def word_edges(
    corpus: CsrView,
    window: int,
    counting: Counting,
    min_pmi: float,
    top_k: int,
    threads: int,
    progress: Callable[[float], None] | None = None,
) -> Csr: ...
def estimate_word_entries(
    corpus: CsrView,
    window: int,
    counting: Counting,
    min_pmi: float,
    threads: int,
    progress: Callable[[float], None] | None = None,
) -> int: ...
def word_row(
    corpus: CsrView, window: int, counting: Counting, min_pmi: float, word: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]]: ...
def count_cooccurrences(
    corpus: CsrView, window: int, counting: Counting
) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.int64], NDArray[np.int64], int]: ...
def word_edges_from_counts(
    pairs: CsrView,
    counts: NDArray[np.int64],
    window_frequencies: NDArray[np.int64],
    windows: int,
    min_pmi: float,
    top_k: int,
    threads: int,
) -> BufferedRows: ...
def document_frequencies(corpus: CsrView) -> NDArray[np.int64]: ...
def document_edges(
    corpus: CsrView,
    idf: NDArray[np.float64],
    weighting: Weighting,
    k1: float,
    b: float,
    delta: float,
    mean_length: float,
    threads: int,
) -> Csr: ...
def assemble_adjacency(document_edges: Csr, word_edges: BufferedRows, threads: int) -> Csr: ...
def normalize(
    offsets: NDArray[np.int64],
    columns: NDArray[np.int32],
    weights: NDArray[np.float32],
    threads: int,
) -> tuple[NDArray[np.float32], NDArray[np.float64]]: ...
def cooccurrence_edges(corpus: CsrView, nodes: CsrView, radius: int, threads: int) -> Csr: ...
def induced_subgraphs(
    nodes: CsrView, graph: CsrView, weights: NDArray[np.float32], threads: int
) -> Csr: ...
def max_aggregate(
    sources: CsrView, weights: NDArray[np.float32], states: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.int32]]: ...
def max_aggregate_backward(
    sources: CsrView,
    weights: NDArray[np.float32],
    states: NDArray[np.float32],
    argmax: NDArray[np.int32],
    gradient: NDArray[np.float32],
) -> tuple[NDArray[np.float32], NDArray[np.float32]]: ...

class EdgeSampler:
    def __init__(self, pattern: CsrView, weights: NDArray[np.float32]) -> None: ...

def train_embeddings(
    word_vectors: NDArray[np.float32],
    networks: list[tuple[EdgeSampler, NDArray[np.float32]]],
    rounds: int,
    negatives: int,
    initial_lr: float,
    final_lr: float,
    seed: int,
    progress: Callable[[float], None] | None = None,
) -> None: ...

class Instructions(Enum):
    PORTABLE = 0
    AVX2 = 1
    AVX512 = 2

def widest_instructions() -> Instructions: ...
def spmm(
    pattern: CsrView,
    weights: NDArray[np.float32],
    dense: NDArray[np.float32],
    threads: int,
    instructions: Instructions = ...,
) -> NDArray[np.float32]: ...

class TiledMatrix:
    def __init__(self, pattern: CsrView, weights: NDArray[np.float32], threads: int) -> None: ...
    def spmm(
        self, dense: NDArray[np.float32], threads: int, instructions: Instructions = ...
    ) -> NDArray[np.float32]: ...

def to_half(values: NDArray[np.float32]) -> NDArray[np.uint16]: ...
def from_half(bits: NDArray[np.uint16]) -> NDArray[np.float32]: ...
def concatenate_ranges(
    ids: NDArray[np.int32], starts: NDArray[np.int64], lengths: NDArray[np.int64]
) -> NDArray[np.int32]: ...
def count_ngrams(
    corpus: CsrView, min_n: int, max_n: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]: ...

class KeyIndex:
    def __init__(self, keys: NDArray[np.int64]) -> None: ...
    def encode(
        self, corpus: CsrView, min_n: int, max_n: int, keep_absent: bool, threads: int
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...

def tf_idf(
    corpus: CsrView,
    idf: NDArray[np.float32],
    position_weights: NDArray[np.float32],
    other_squares: NDArray[np.float64],
    threads: int,
) -> Csr: ...
def nearest_prototypes(
    vectors: CsrView,
    weights: NDArray[np.float32],
    classes: NDArray[np.integer],
    keys: KeyIndex,
    prototypes: NDArray[np.int8],
) -> NDArray[np.float32]: ...
def fit_svms(
    sparse: list[tuple[CsrView, NDArray[np.float32]]],
    dense: list[tuple[NDArray[np.float32], float]],
    rows: NDArray[np.int32],
    targets: NDArray[np.bool_],
    costs: NDArray[np.float32],
    positive_scales: NDArray[np.float32],
    duals: NDArray[np.float32],
    ratio_power: int,
    tolerance: float,
    seed: int,
    threads: int,
    progress: Callable[[float], None] | None = None,
    instructions: Instructions = ...,
) -> NDArray[np.float32]: ...

class Tokenization(Enum):
    UNICODE = 0
    TEXTGCN = 1
    SGC = 2

def split(
    text: str, tokenization: Tokenization, max_token_length: int
) -> tuple[list[str], list[int], list[int]]: ...

class WordNumberer:
    def __init__(self, tokenization: Tokenization, max_token_length: int) -> None: ...
    def add_texts(self, texts: Iterable[str]) -> None: ...
    def take(self) -> tuple[list[str], _Ragged]: ...

def normalized_code_points(texts: Iterable[str]) -> _Ragged: ...
def padded_code_points(words: Iterable[str]) -> _Ragged: ...

class View(Enum):
    WORDS = 0
    OPENING = 1
    PAIRS = 2
    RARE_PAIRS = 3
    CHARACTERS = 4
    UNKNOWN_WORDS = 5
    EMBEDDED_WORDS = 6
    EMBEDDED_OPENING = 7
    LINKED_WORDS = 8
    LINKED_OPENING = 9

class WordReader:
    def __init__(
        self,
        tokenization: Tokenization,
        max_token_length: int,
        spellings: Iterable[str],
        in_vocabulary: NDArray[np.int32],
        to_model: NDArray[np.int32],
    ) -> None: ...

class FeatureSpace:
    def __init__(
        self,
        reader: WordReader,
        word_idf: NDArray[np.float32],
        opening_weights: NDArray[np.float32],
        bm25: tuple[NDArray[np.float64], float, float, float, float] | None,
        pairs: _Ngrams,
        pair_idf: NDArray[np.float32],
        rare_pair_idf: NDArray[np.float32],
        characters: _Ngrams,
        character_idf: NDArray[np.float32],
        of_unknown_words: _Ngrams,
        unknown_idf: float,
        word_vectors: NDArray[np.float32],
    ) -> None: ...

class WeightTable:
    @overload
    def __init__(self, weights: NDArray[np.float32]) -> None: ...
    @overload
    def __init__(
        self, pattern: CsrView, weights: NDArray[np.float32], shifts: NDArray[np.float32]
    ) -> None: ...

class TextScorer:
    def __init__(
        self,
        space: FeatureSpace,
        classes: int,
        coefficients: list[tuple[View, WeightTable]],
        propagations: list[
            tuple[View, WeightTable, NDArray[np.float32], NDArray[np.float32], float]
        ],
    ) -> None: ...
    def score(
        self, texts: Iterable[str], threads: int
    ) -> tuple[NDArray[np.float32], _Ragged, NDArray[np.int64]]: ...

def count_words(corpus: CsrView, mask: NDArray[np.bool_]) -> NDArray[np.int64]: ...
def remap_ids(
    corpus: CsrView, new_ids: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int64]]: ...
