"""Choosing a run's vocabulary, and which of its words a model file must do without."""

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.text.vocabulary import Encoded, RawTokens, Vocabulary
from textgraph_tui.models.privacy import private_words
from textgraph_tui.utils.arrays import Indices


def choose_vocabulary(
    raw: RawTokens, learnt: NDArray[np.bool_], copies: Indices, request: TrainRequest
) -> Vocabulary:
    """The words of the documents that are `learnt` from, with the private ones withheld."""
    if _is_published(request):
        return raw.vocabulary(request.graph, learnt)
    positions = np.flatnonzero(learnt)
    withheld = private_words(raw.words, raw.tokens.select(positions), copies[positions])
    return raw.vocabulary(request.graph, learnt, withheld)


def encode_words(raw: RawTokens, learnt: NDArray[np.bool_], vocabulary: Vocabulary) -> Encoded:
    """Documents that are not `learnt` from lose the withheld words, as new text does."""
    encoded = raw.encode(vocabulary)
    if vocabulary.withheld is None or learnt.all():
        return encoded
    tokens = encoded.tokens
    return encoded.where(np.repeat(learnt, tokens.lengths) | ~vocabulary.withheld[tokens.ids])


def _is_published(request: TrainRequest) -> bool:
    """Whether it is a paper's corpus under a paper's preset, whose scores need every word."""
    if request.graph.preset == "default":
        return False
    from textgraph_tui.corpus.known.manifests import known_corpora

    return request.data in known_corpora()
