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

class Corpus:
    def __init__(
        self, tokens: NDArray[np.int32], offsets: NDArray[np.int64], words: int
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

def word_edges(
    corpus: Corpus,
    window: int,
    counting: Counting,
    min_pmi: float,
    top_k: int,
    threads: int,
    progress: Callable[[float], None] | None = None,
) -> Csr: ...
def estimate_word_entries(
    corpus: Corpus,
    window: int,
    counting: Counting,
    min_pmi: float,
    threads: int,
    progress: Callable[[float], None] | None = None,
) -> int: ...
def word_row(
    corpus: Corpus, window: int, counting: Counting, min_pmi: float, word: int
) -> tuple[NDArray[np.int32], NDArray[np.float32]]: ...
def inverse_document_frequencies(corpus: Corpus, weighting: Weighting) -> NDArray[np.float64]: ...
def document_edges(
    corpus: Corpus,
    idf: NDArray[np.float64],
    weighting: Weighting,
    k1: float,
    b: float,
    delta: float,
    mean_length: float,
    threads: int,
) -> Csr: ...
def assemble_adjacency(document_edges: Csr, word_edges: Csr, threads: int) -> Csr: ...
def normalize(
    offsets: NDArray[np.int64],
    columns: NDArray[np.int32],
    weights: NDArray[np.float32],
    threads: int,
) -> tuple[NDArray[np.float32], NDArray[np.float64]]: ...
def nearby_edges(corpus: Corpus, nodes: Corpus, reach: int, threads: int) -> Csr: ...
def cut_edges(nodes: Corpus, graph: Corpus, weights: NDArray[np.float32], threads: int) -> Csr: ...
def strongest_messages(
    sources: Corpus, weights: NDArray[np.float32], states: NDArray[np.float32]
) -> tuple[NDArray[np.float32], NDArray[np.int32]]: ...
def strongest_gradients(
    sources: Corpus,
    weights: NDArray[np.float32],
    states: NDArray[np.float32],
    winners: NDArray[np.int32],
    gradient: NDArray[np.float32],
) -> tuple[NDArray[np.float32], NDArray[np.float32]]: ...

class EdgeSampler:
    def __init__(self, rows: Corpus, weights: NDArray[np.float32]) -> None: ...

def embed_by_sampling(
    word_vectors: NDArray[np.float32],
    networks: list[tuple[EdgeSampler, NDArray[np.float32]]],
    rounds: int,
    negatives: int,
    first_rate: float,
    last_rate: float,
    seed: int,
    progress: Callable[[float], None] | None = None,
) -> None: ...

class Instructions(Enum):
    PORTABLE = 0
    AVX2 = 1
    AVX512 = 2

def widest_instructions() -> Instructions: ...
def multiply(
    rows: Corpus,
    weights: NDArray[np.float32],
    dense: NDArray[np.float32],
    threads: int,
    instructions: Instructions = ...,
) -> NDArray[np.float32]: ...

class TiledMatrix:
    def __init__(self, rows: Corpus, weights: NDArray[np.float32], threads: int) -> None: ...
    def multiply(
        self, dense: NDArray[np.float32], threads: int, instructions: Instructions = ...
    ) -> NDArray[np.float32]: ...

def fit_svm(
    rows: Corpus,
    weights: NDArray[np.float32],
    dense: NDArray[np.float32],
    variances: NDArray[np.float32],
    signed_costs: NDArray[np.float32],
    seed: int,
) -> NDArray[np.float32]: ...

class Splitting(Enum):
    WORDS = 0
    TEXTGCN = 1

class WordNumberer:
    def __init__(self, splitting: Splitting, longest_token: int) -> None: ...
    def add_texts(self, texts: list[bytes]) -> None: ...
    def take(self) -> tuple[list[str], NDArray[np.int32], NDArray[np.int64]]: ...

def count_words(corpus: Corpus, chosen: NDArray[np.bool_]) -> NDArray[np.int64]: ...
def renumber(
    corpus: Corpus, new_ids: NDArray[np.int32]
) -> tuple[NDArray[np.int32], NDArray[np.int64], NDArray[np.int64]]: ...
