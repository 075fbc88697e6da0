"""Turning a batch of texts into features: their views, and any encoder's embeddings."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Self

import numpy as np

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Listener
from textgraph_tui.features.encoders import Embedder, EncoderChoice, restore_encoder
from textgraph_tui.features.extractor import FeatureExtractor, QuantizedVectors
from textgraph_tui.features.unknown_words import UnknownWords, new_texts
from textgraph_tui.features.views import Documents, Views
from textgraph_tui.stages import Context
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under


class Featurizer:
    """Learns features from a corpus, and computes them for any text.

    Only an encoder makes it import torch.
    """

    extractor: FeatureExtractor
    encoder: Embedder | None = None
    choice: EncoderChoice | None = None  # in training only
    _embeddings: Floats  # of the graph's documents
    _graph: Documents | None = None  # in training only

    def __init__(self, settings: GraphLinearSettings, context: Context) -> None:
        self.settings, self.context = settings, context

    @property
    def encoder_weight(self) -> float:
        return self.choice.weight if self.choice else 1.0

    def load_encoders(self, texts: Callable[[], list[str]]) -> list[str]:
        """Load any encoders that were asked for, and say which cannot read these texts."""
        if not self.context.encoder:
            return []
        self.choice = EncoderChoice(self.settings, self.context)
        self.choice.drop_illegible(texts())
        return self.choice.remarks

    def drop_encoder(self, reason: str) -> None:
        """Neither run nor store the encoder from now on."""
        assert self.choice
        for name in list(self.choice.kept):
            self.choice.drop(name, reason)
        self.encoder, self._embeddings = None, self._embeddings[:, :0].copy()
        self._graph = self._graph and replace(self._graph, embeddings=self._embeddings)

    def fit(
        self,
        tokens: Tokens,
        texts: Callable[[], list[str]],
        report: Listener,
        copies: Indices | None = None,
        word_vectors: Floats | None = None,
        labelled: Examples | None = None,
        against_words: bool = False,
    ) -> Documents:
        """Learn from the graph's documents, and return their features.

        `word_vectors` are an earlier fit's, to be used in place of new ones. The first fit
        weighs the encoders on the `labelled` documents, as `EncoderChoice.weigh` says.
        """
        texts, context = cache(texts), self.context
        extractor = FeatureExtractor.fit(
            tokens, self.settings, context, report, texts, word_vectors
        )
        frequency = extractor.document_frequency
        if unknown := UnknownWords.fit(context.vocabulary, frequency, context.classes):
            copies = np.arange(len(tokens)) if copies is None else copies
            common = extractor.common_ngrams(tokens, texts, copies, context)
            extractor = replace(extractor.keeping(common), unknown_words=unknown)
        self.extractor = extractor
        self._embeddings = np.empty((len(tokens), 0), np.float32)
        views = Views(tokens, self.extractor, self.context.threads, texts)
        graph = Documents(views, np.arange(len(tokens)), self._embeddings)
        if self.choice and self.choice.kept and not self.encoder:
            nodes, targets = graph.nodes[:0], np.empty((0, 0), bool)
            if labelled:
                nodes = labelled.batch.nodes
                targets = context.label_space.targets(labelled.labels, context.classes)
            self.encoder = self.choice.weigh(graph, nodes, targets, against_words, report)
        if self.encoder:
            self._embeddings = self.encoder(texts(), report)
        self._graph = replace(graph, embeddings=self._embeddings)
        return self._graph

    def unfitted(self) -> Self:
        """A featurizer that has learnt nothing yet, and shares this one's encoder."""
        other = type(self)(self.settings, self.context)
        other.encoder, other.choice = self.encoder, self.choice
        return other

    def release_graph(self) -> None:
        """Free the graph's features. Until then, a batch of its documents takes rows of them."""
        self._graph = None

    def __call__(self, batch: Batch, *, every_word: bool = False) -> Documents:
        """The batch's features.

        `every_word` reads a new text's rare words as themselves, which no model file can.
        """
        new = np.flatnonzero(batch.nodes == NO_NODE)
        if self._graph is not None and not len(new):
            return self._graph.take(batch.nodes)
        batch = replace(batch, texts=cache(batch.texts))
        if (unknown := self.extractor.unknown_words) and not every_word:
            batch = unknown.removed_from(batch)
        tokens, unseen = self.extractor.seen(batch.tokens), cache(partial(new_texts, batch))
        views = Views(tokens, self.extractor, self.context.threads, batch.texts, unseen, batch.raw)
        if batch.embeddings is not None:
            return Documents(views, batch.nodes, batch.embeddings)
        embeddings = self._embeddings[batch.nodes]
        if self.encoder and len(new):
            texts = views.texts()
            embeddings[new] = self.encoder([texts[at] for at in new])
        return Documents(views, batch.nodes, embeddings)

    def state_dict(self, quantized: QuantizedVectors | None = None) -> Arrays:
        return {
            **prefixed("extractor", self.extractor.state_dict(quantized)),
            **prefixed("encoder", self.encoder.to_arrays() if self.encoder else {}),
            "embeddings": self._embeddings,
        }

    def state_for_new_texts(self, extractor: FeatureExtractor) -> Arrays:
        """The state with another extractor, and one blank embedding for NO_NODE to index."""
        blank = np.zeros((1, self._embeddings.shape[1]), np.float32)
        return (
            self.state_dict()
            | prefixed("extractor", extractor.state_dict())
            | {"embeddings": blank}
        )

    def load_state_dict(self, state: Arrays) -> None:
        self.extractor = FeatureExtractor.restore(self.context, under("extractor", state))
        self._embeddings = state["embeddings"]
        if self._embeddings.shape[1] and self.encoder is None:
            self.encoder = restore_encoder(under("encoder", state), self.context)
