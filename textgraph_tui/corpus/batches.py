"""Documents as a model receives them, with their labels or without."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import Labels
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.corpus.origins import Origin
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.utils.arrays import Floats, Indices


@dataclass(frozen=True)
class Batch:
    """Documents as a model sees them: without their labels."""

    tokens: Tokens
    nodes: NDArray[np.int64]  # each one's place in the training graph, or NO_NODE
    texts: Callable[[], list[str]] = list  # as they were written, read only if a model asks
    links: csr_array | None = field(default=None, kw_only=True)  # documents by the graph's nodes
    # Those of a frozen encoder, once they have been computed.
    embeddings: NDArray[np.float32] | None = field(default=None, kw_only=True)
    # Of new texts, if they are at hand: every token, those outside the vocabulary included.
    raw: RawTokens | None = field(default=None, kw_only=True)

    @classmethod
    def new(cls, tokens: Tokens, texts: Sequence[str] = (), raw: RawTokens | None = None) -> Self:
        return cls(tokens, np.full(len(tokens), NO_NODE), partial(list, texts), raw=raw)

    @classmethod
    def of(cls, corpus: EncodedCorpus, positions: Indices) -> Self:
        return cls(
            corpus.tokens.select(positions),
            corpus.nodes[positions],
            partial(corpus.texts, positions),
            links=corpus.links_of(positions),
        )


@dataclass(frozen=True)
class Examples:
    """A batch of documents with their labels, for training or validation."""

    batch: Batch
    labels: Labels
    groups: Indices | None = None  # examples that share a number must share a fold
    weights: Floats | None = None  # sample weights, whose mean is about 1
    is_truth: NDArray[np.bool_] | None = None  # whether each label may calibrate; by default all
    origins: Indices | None = None  # each label's `Origin`; by default the table's own

    def targets(self, rows: Indices | slice = slice(None)) -> list[NDArray[Any]]:
        """What a loss takes after the logits: these examples' labels, and any sample weights."""
        return [each[rows] for each in (self.labels, self.weights) if each is not None]

    def by_node(self, values: NDArray[Any] | None, size: int, default: Any) -> NDArray[Any]:
        """A field's value for each node of a graph of this size. Other nodes have the default."""
        spread = np.full(size, default)
        if values is not None:
            spread[self.batch.nodes] = values
        return spread

    @classmethod
    def of(cls, corpus: EncodedCorpus, positions: Indices) -> Self:
        batch, labels = Batch.of(corpus, positions), corpus.labels_to_learn(positions)
        weights = None if corpus.weights is None else corpus.weights[positions]
        is_truth = corpus.scoring.truth[positions] == corpus.labels[positions]
        origins = corpus.scoring.origins[positions]
        origins = np.where(is_truth & (origins == Origin.MODEL), Origin.OWN, origins)
        return cls(batch, labels, corpus.groups_of(positions), weights, is_truth, origins)
