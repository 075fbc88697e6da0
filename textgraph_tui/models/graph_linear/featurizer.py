"""Turning a batch of texts into a scorer's input: their views, and any encoder's embeddings."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Self

import numpy as np

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Listener
from textgraph_tui.models.graph_linear.extractor import FeatureExtractor
from textgraph_tui.models.graph_linear.scorer import Documents
from textgraph_tui.models.graph_linear.views import Views
from textgraph_tui.models.unknown_words import UnknownWords, new_texts
from textgraph_tui.stages import Context
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

if TYPE_CHECKING:
    from textgraph_tui.nn.encoder.embeddings import CachedEmbeddings
    from textgraph_tui.nn.encoder.encoder import Encoder


class Featurizer:
    """The part of the model that needs no labels. Only an encoder makes it import torch."""

    extractor: FeatureExtractor
    encoder: "Encoder | None" = None
    _embeddings: Floats  # of the graph's documents
    _cache: "CachedEmbeddings | None" = None  # in training only
    _graph: Documents | None = None  # in training only

    def __init__(self, settings: GraphLinearSettings, context: Context) -> None:
        self._settings, self._context = settings, context

    def load_encoder(self) -> None:
        """Load the pretrained encoder, if one was asked for, and open its cache of embeddings."""
        if self._context.encoder:
            from textgraph_tui.nn.encoder.embeddings import CachedEmbeddings
            from textgraph_tui.nn.encoder.encoder import Encoder

            name, settings = self._context.encoder, self._settings
            encoder = Encoder.pretrained(
                name, settings.max_tokens, settings.pooling, settings.prefix
            )
            self._cache = CachedEmbeddings(encoder)
            self._adopt(encoder)

    def fit(
        self,
        tokens: Tokens,
        texts: Callable[[], list[str]],
        report: Listener,
        copies: Indices | None = None,
        word_vectors: Floats | None = None,
    ) -> Documents:
        """Learn from the graph's documents, and return their features.

        `word_vectors` are an earlier fit's, to be used in place of new ones.
        """
        texts, context = cache(texts), self._context
        extractor = FeatureExtractor.fit(
            tokens, self._settings, context, report, texts, word_vectors
        )
        frequency = extractor.document_frequency
        if unknown := UnknownWords.fit(context.vocabulary, frequency, context.classes):
            copies = np.arange(len(tokens)) if copies is None else copies
            common = extractor.common_ngrams(tokens, texts, copies, context)
            extractor = replace(extractor.keeping(common), unknown_words=unknown)
        self.extractor = extractor
        self._embeddings = np.empty((len(tokens), 0), np.float32)
        if self._cache:
            self._embeddings = self._cache(texts(), report)
        views = Views(tokens, self.extractor, self._context.threads, texts)
        self._graph = Documents(views, np.arange(len(tokens)), self._embeddings)
        return self._graph

    def unfitted(self) -> Self:
        """Another, with the same encoder."""
        other = type(self)(self._settings, self._context)
        other.encoder, other._cache = self.encoder, self._cache
        return other

    def release_graph(self) -> None:
        """Free the graph's features. Until then, a batch of its documents takes rows of them."""
        self._graph = None

    def __call__(self, batch: Batch, *, every_word: bool = False) -> Documents:
        """`every_word` reads a new text's rare words as themselves, which no model file can."""
        new = np.flatnonzero(batch.nodes == NO_NODE)
        if self._graph is not None and not len(new):
            return self._graph.take(batch.nodes)
        batch = replace(batch, texts=cache(batch.texts))
        if (unknown := self.extractor.unknown_words) and not every_word:
            batch = unknown.removed_from(batch)
        tokens, unseen = self.extractor.seen(batch.tokens), cache(partial(new_texts, batch))
        views = Views(tokens, self.extractor, self._context.threads, batch.texts, unseen)
        if batch.embeddings is not None:
            return Documents(views, batch.nodes, batch.embeddings)
        embeddings = self._embeddings[batch.nodes]
        if self.encoder and len(new):
            from textgraph_tui.nn.encoder.embeddings import embed

            texts, encode = views.texts(), self._cache or partial(embed, self.encoder)
            embeddings[new] = encode([texts[at] for at in new])
        return Documents(views, batch.nodes, embeddings)

    def state_dict(self) -> Arrays:
        return {
            **prefixed("extractor", self.extractor.state_dict()),
            **prefixed("encoder", self.encoder.to_arrays() if self.encoder else {}),
            "embeddings": self._embeddings,
        }

    def state_for_new_texts(self, extractor: FeatureExtractor) -> Arrays:
        """With another extractor, and only one row of embeddings, for NO_NODE to index."""
        blank = np.zeros((1, self._embeddings.shape[1]), np.float32)
        return (
            self.state_dict()
            | prefixed("extractor", extractor.state_dict())
            | {"embeddings": blank}
        )

    def load_state_dict(self, state: Arrays) -> None:
        self.extractor = FeatureExtractor.restore(self._context, under("extractor", state))
        self._embeddings = state["embeddings"]
        if self._context.encoder and self.encoder is None:
            from textgraph_tui.nn.encoder.encoder import Encoder

            self._adopt(Encoder.restore(under("encoder", state)))

    def _adopt(self, encoder: "Encoder") -> None:
        from textgraph_tui.nn.gradient import start_torch

        start_torch(self._context)
        self.encoder = encoder.to(self._context.device)
