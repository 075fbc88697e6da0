"""Resolving --vectors to the word vectors that a model starts from."""

import numpy as np

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import GRAPH_VECTORS, RANDOM_VECTORS, VectorSettings
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.resources.pretrained import Pretrained, read_pretrained
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.events import Listener, Progress
from textgraph_tui.graphs import word_vectors
from textgraph_tui.utils.arrays import Floats
from textgraph_tui.utils.display import percent
from textgraph_tui.utils.paths import user_path

_BUILT_IN = {GRAPH_VECTORS: "derived from the corpus's PMI graph", RANDOM_VECTORS: "random"}
# Beyond the corpus's own, for a model that freezes its vectors. They add 18 MB to a run.
_EXTRA_WORDS = 30_000


def resolve_vectors(request: TrainRequest) -> VectorSettings:
    """The word vectors as a run records them, with any path absolute."""
    name = request.words.vectors
    if name not in _BUILT_IN and user_path(name).exists():
        return VectorSettings(str(user_path(name).resolve()))
    return request.words


def uses_pretrained(request: TrainRequest) -> bool:
    return request.words.vectors not in _BUILT_IN


def load_pretrained(
    request: TrainRequest, vocabulary: Vocabulary, report: Listener
) -> Pretrained | None:
    if not uses_pretrained(request):
        return None
    report(Progress("Reading word vectors"))
    is_open = request.spec.freezes_vectors and request.graph.max_words is None
    return read_pretrained(request.words.vectors, vocabulary, _EXTRA_WORDS if is_open else 0)


def describe_vectors(
    request: TrainRequest, corpus: EncodedCorpus, pretrained: Pretrained | None
) -> str | None:
    if pretrained is None:
        return _BUILT_IN[request.words.vectors] if request.spec.uses_vectors else None
    known = [corpus.vocabulary.ids[word] for word in pretrained.words]
    covered = np.isin(corpus.tokens.select(corpus.in_graph).ids, known).mean()
    return f"{pretrained.title}, for {percent(float(covered))} of the tokens"


def pretrained_matrix(
    request: TrainRequest, corpus: EncodedCorpus, pretrained: Pretrained
) -> Floats:
    """A row for each word of the vocabulary."""
    words, seed = corpus.vocabulary.words, request.protocol.seed
    return word_vectors.pretrained_vectors(pretrained, words, seed)


def initial_vectors(
    request: TrainRequest, corpus: EncodedCorpus, pretrained: Floats | None, report: Listener
) -> Floats:
    """The word vectors that a model starts from, of shape (words, width)."""
    if pretrained is not None:
        return pretrained.copy()  # a model may train them in place
    seed = request.protocol.seed
    if request.words.vectors == RANDOM_VECTORS:
        return word_vectors.random_vectors(len(corpus.vocabulary), seed)
    report(Progress("Deriving word vectors from the PMI graph"))
    tokens = corpus.tokens.select(corpus.in_graph)
    return word_vectors.graph_vectors(tokens, request.graph, request.compute.thread_count, seed)
