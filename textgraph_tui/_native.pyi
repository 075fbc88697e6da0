from collections.abc import Callable
from enum import Enum

import numpy as np
from numpy.typing import NDArray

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
def inverse_document_frequencies(corpus: CsrView, weighting: Weighting) -> NDArray[np.float64]: ...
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

class NgramIndex:
    def __init__(self, keys: NDArray[np.int64]) -> None: ...
    def encode(
        self, corpus: CsrView, min_n: int, max_n: int, keep_unknown: bool, threads: int
    ) -> tuple[NDArray[np.int32], NDArray[np.int64]]: ...

def tf_idf(
    corpus: CsrView,
    idf: NDArray[np.float32],
    position_weights: NDArray[np.float32],
    threads: int,
) -> Csr: ...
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
    WORDS = 0
    TEXTGCN = 1

class Tokenizer:
    def __init__(self, tokenization: Tokenization, max_token_length: int) -> None: ...
    def add_texts(self, texts: list[bytes]) -> None: ...
    def take(self) -> tuple[list[str], NDArray[np.int32], NDArray[np.int64]]: ...

def count_words(corpus: CsrView, mask: NDArray[np.bool_]) -> NDArray[np.int64]: ...
def remap_ids(
    corpus: CsrView, new_ids: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int64]]: ...
