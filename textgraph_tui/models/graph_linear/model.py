"""graph-linear: stacked linear classifiers over words, bigrams and the word-document graph.

    logits = Σ_k weight_k × base_learner_k(x)          (stacked generalisation, Wolpert 1992)

The supervised base learners are linear SVMs, complement naive Bayes and linear discriminant
analysis. They read a text's words, its bigrams, and the sum of its words' vectors from the PMI
graph. The semi-supervised ones propagate labels and pseudo-labels over the word-document graph.
Cross-validation sets the stacking weights, drops the learners that do not help, and calibrates the
probabilities.

Every base learner is linear in the text's words and bigrams, so the ensemble collapses into one
`Scorer`, and a word's contribution is exact. See docs/graph-linear.md.

A few labels cannot weigh an ensemble. They and the class names are then propagated over a graph of
nearest neighbours, and the result is distilled into the same `Scorer`. See docs/few-labels.md.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.corpus.text.tokenizers import TOKENIZERS
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, OnProgress, Report
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.labels.calibration import TemperatureScaling, fitted_scale
from textgraph_tui.models.base import Contributions, Model, OutOfFold
from textgraph_tui.models.graph_linear import shards
from textgraph_tui.models.graph_linear.characters import subword_lengths, subword_matrix
from textgraph_tui.models.graph_linear.compression import Compressor, with_expanded_vectors
from textgraph_tui.models.graph_linear.contributions import (
    character_contributions,
    word_contributions,
)
from textgraph_tui.models.graph_linear.extractor import FeatureExtractor
from textgraph_tui.models.graph_linear.few_labels import (
    ENCODER_HINT,
    PoolSummary,
    fit_few_labels,
    has_few_labels,
)
from textgraph_tui.models.graph_linear.memory import TextStatistics, training_bytes
from textgraph_tui.models.graph_linear.out_of_fold import StackingWeights
from textgraph_tui.models.graph_linear.pool import PoolClassifier
from textgraph_tui.models.graph_linear.scorer import Documents, Scorer
from textgraph_tui.models.graph_linear.sharded_stacking import ShardedEnsemble
from textgraph_tui.models.graph_linear.stacking import StackingEnsemble
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures, sample_of
from textgraph_tui.models.graph_linear.views import CHARACTERS, Views
from textgraph_tui.nn.stages import Stage, Task, TrainingScore
from textgraph_tui.semisupervised.links import LinkEvidence, estimate_homophily
from textgraph_tui.utils.arrays import (
    Arrays,
    Floats,
    array_of_text,
    prefixed,
    text_of_array,
    under,
)
from textgraph_tui.utils.display import percent

if TYPE_CHECKING:
    from textgraph_tui.nn.encoder.embeddings import CachedEmbeddings
    from textgraph_tui.nn.encoder.encoder import Encoder


class GraphLinear(Model[GraphLinearSettings]):
    _extractor: FeatureExtractor
    _scorer: Scorer
    _fit: Callable[[Examples], object]  # the learner that `stages` chose
    _stacking: StackingWeights | None = None  # with many labels
    _ensemble: StackingEnsemble | ShardedEnsemble | None = None  # in training only
    _pool: PoolSummary | None = None  # with few
    _links: LinkEvidence | None = None
    _embeddings: Floats  # of the graph's documents
    _encoder: "Encoder | None" = None
    _cache: "CachedEmbeddings | None" = None  # in training only
    _text = TextStatistics(0, 0)  # for the memory estimate
    _scale = 1.0
    _labelled = 0

    def check_ready(self, corpus: EncodedCorpus) -> None:
        if corpus.label_space.is_multilabel and corpus.links is not None:
            raise InputError("--links is for documents with one label each. Leave it out.")
        if corpus.label_space.is_multilabel and not len(corpus.members(Split.TRAIN)):
            raise InputError(
                "Class names alone give each document one label, and these documents have several. "
                "Label some training rows."
            )
        tokens, texts = (
            corpus.tokens.select(corpus.in_graph),
            partial(corpus.texts, corpus.in_graph),
        )
        self._text = TextStatistics.of(tokens, texts, self.settings)
        self.load_encoder()

    def load_encoder(self) -> None:
        """Load the pretrained encoder, if one was asked for, and open its cache of embeddings."""
        if self.context.encoder:
            from textgraph_tui.nn.encoder.embeddings import CachedEmbeddings
            from textgraph_tui.nn.encoder.encoder import Encoder

            name, settings = self.context.encoder, self.settings
            encoder = Encoder.pretrained(
                name, settings.max_tokens, settings.pooling, settings.prefix
            )
            self._cache = CachedEmbeddings(encoder)
            self._adopt(encoder)

    def bytes_needed(self, size: GraphSize) -> float:
        return training_bytes(size, self._text, self.settings, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        self._labelled = len(task.training.labels)
        graph = self.fit_features(task.graph_tokens, task.graph_texts, task.report)
        if has_few_labels(task, self.context, self.settings):
            yield self._few_label_stage(task, graph)
        else:
            yield from self._stacking_stages(task, graph)

    def fit_features(
        self, tokens: Tokens, texts: Callable[[], list[str]], report: Report
    ) -> Documents:
        """Learn what needs no labels from the graph's documents, and return their features."""
        texts = cache(texts)
        self._extractor = FeatureExtractor.fit(tokens, self.settings, self.context, report, texts)
        self._embeddings = np.empty((len(tokens), 0), np.float32)
        if self._cache:
            self._embeddings = self._cache(texts(), report)
        views = Views(tokens, self._extractor, self.context.threads, texts)
        return Documents(views, np.arange(len(tokens)), self._embeddings)

    def pool_classifier(
        self, graph: Documents, vocabulary: Vocabulary, report: Report
    ) -> PoolClassifier:
        """The nearest-neighbour graph of what `fit_features` returned."""

        def encode(texts: list[str]) -> Documents:
            return self._documents(Batch.new(vocabulary.encode(texts).tokens, texts))

        subwords = subword_matrix(vocabulary.words, lengths=(4,))
        return PoolClassifier(graph, subwords, encode, self.context.seed, report)

    def _few_label_stage(self, task: Task, graph: Documents) -> Stage:
        if not self._encoder:
            task.report(Notice(ENCODER_HINT))
        pool = self.pool_classifier(graph, task.vocabulary, task.report)

        def fit(examples: Examples) -> TrainingScore:
            word_vectors = self._extractor.word_vectors
            fitted = fit_few_labels(pool, examples, task, word_vectors, self.context.seed)
            self._scorer = Scorer.restore(fitted.scorer.state_dict())  # rounded as a run stores it
            self._links, self._scale, self._pool = fitted.links, fitted.scale, fitted.summary
            return TrainingScore.of(self, examples) if len(examples.labels) else fitted.agreement

        self._fit = fit
        return Stage("fitting", lambda progress: fit(task.training))

    def _stacking_stages(self, task: Task, graph: Documents) -> Iterator[Stage]:
        context, lengths = self.context, subword_lengths(len(task.graph_tokens.ids))
        subwords = cache(partial(subword_matrix, task.vocabulary.words, lengths))
        features = TrainingFeatures(graph, subwords, context.seed, len(graph.nodes))
        labels = partial(Labelled.of, label_space=context.label_space, classes=context.classes)
        options, sample = (
            (self.settings, context.label_space, task.report),
            sample_of(task.training),
        )
        ensemble = (
            StackingEnsemble(features, *options)
            if shards.ALL_VIEWS.count_for(features) == 1
            else ShardedEnsemble(features, labels(task.training), *options)
        )

        def cross_validate(progress: OnProgress) -> TrainingScore:
            self._stacking, self._scorer = ensemble.cross_validate(labels(task.training))
            return TrainingScore.of(self, sample)

        def fit(examples: Examples) -> TrainingScore:
            assert self._stacking
            labelled = labels(examples)
            self._stacking, fitted = ensemble.fit(self._stacking, labelled)
            self._scorer = Scorer.restore(fitted.state_dict())  # rounded as a run stores it
            if task.links is not None:
                known = context.label_space.probabilities(self._text_logits(graph)[0])
                known[labelled.rows] = labelled.targets
                self._links = LinkEvidence.fit(known, estimate_homophily(task.links, known))
            return TrainingScore.of(self, sample)

        self._fit, self._ensemble = fit, ensemble
        yield Stage("cross-validation", cross_validate, stateful=[ensemble])
        yield Stage("fitting", lambda progress: fit(task.training), stateful=[ensemble])

    def refit(self, examples: Examples) -> bool:
        self._fit(examples)
        return True

    def keep_partial_fit(self) -> bool:
        if not (self._ensemble and self._ensemble.partial_fit):
            return False
        self._stacking, self._scorer = self._ensemble.partial_fit()
        return True

    def calibrate(self, validation: Examples) -> None:
        # The stacking weights are a calibration already, and usually from many more labels.
        if len(validation.labels) > self._labelled:
            logits = self.logits(validation.batch) / self._scale
            self._scale = fitted_scale(logits, validation.labels, self.context.label_space)

    def logits(self, batch: Batch) -> Floats:
        logits, _ = self._text_logits(self._documents(batch))
        return self._scale * (logits + self._link_logits(batch))

    def contributions(self, document: Batch) -> Contributions:
        documents = self._documents(document)
        words, values = word_contributions(self._scorer, documents)
        factor, of_links = self._text_logits(documents)[1].item(), self._link_logits(document)[0]
        remainder = factor * self._scorer.remainder(documents)[0] + of_links
        rest = "the encoder" if self._encoder else "the class's bias"
        rest += " with the links" * bool(of_links.any())
        tokenizer, scale = TOKENIZERS[self.context.graph.recipe.tokenizer], self._scale * factor
        spelled = character_contributions(self._scorer, documents, tokenizer)
        by_token = {token: scale * each for token, each in spelled.items()}
        return Contributions(words, scale * values, self._scale * remainder, rest, by_token)

    def _text_logits(self, documents: Documents) -> tuple[Floats, Floats]:
        """The scores times each document's inverse temperature, and that column of factors."""
        scores = self._scorer(documents)
        temperature = self._stacking.temperature if self._stacking else TemperatureScaling()
        factors = temperature.factors(scores)
        return factors * scores, factors

    def _link_logits(self, batch: Batch) -> Floats:
        if self._links is None or batch.links is None:
            return np.zeros((len(batch.nodes), self.context.classes), np.float32)
        return self._links(batch.links)

    @property
    def pool(self) -> PoolSummary | None:
        """The graph and the labels that were propagated, if labels were few."""
        return self._pool

    def out_of_fold(self) -> OutOfFold | None:
        pool = self._pool
        return pool.out_of_fold if pool and len(pool.out_of_fold.nodes) else None

    def word_vectors(self) -> Floats | None:
        return self._extractor.word_vectors if self._extractor.word_vectors.size else None

    def document_vectors(self, batch: Batch) -> Floats | None:
        documents = self._documents(batch)
        vectors = np.hstack([documents.views.vectors("words"), documents.embeddings])
        return vectors if vectors.size else None

    def reads_unknown_words(self) -> bool:
        return super().reads_unknown_words() or CHARACTERS in self._scorer.coefficients

    def embeddings(self, batch: Batch) -> Floats | None:
        return self._documents(batch).embeddings if self._encoder else None

    def compressor(self, sample: Batch) -> Compressor:
        return Compressor(
            self.state_dict(), self._scorer, self._documents(sample), self.context.seed
        )

    def findings(self) -> list[str]:
        if self._stacking is None:
            return self._pool.findings() if self._pool else []
        ranked = sorted(self._stacking.importances.items(), key=lambda item: -item[1])
        listed = ", ".join(f"{name} {percent(share, 0)}" for name, share in ranked)
        return [f"Base learners: {listed}."]

    def state_dict(self) -> Arrays:
        return {
            **prefixed("lexicon", self._extractor.state_dict()),
            **prefixed("scorer", self._scorer.state_dict()),
            **prefixed("encoder", self._encoder.to_arrays() if self._encoder else {}),
            "embeddings": self._embeddings,
            **({"weighing": array_of_text(self._stacking.to_json())} if self._stacking else {}),
            **prefixed("pool", self._pool.state_dict() if self._pool else {}),
            **({"pool_links": self._links.messages} if self._links else {}),
            "scale": np.array([self._scale]),
        }

    def load_state_dict(self, state: Arrays) -> None:
        state = with_expanded_vectors(state)
        self._extractor = FeatureExtractor.restore(self.context, under("lexicon", state))
        self._scorer = Scorer.restore(under("scorer", state))
        self._embeddings, self._scale = state["embeddings"], state["scale"].item()
        if "weighing" in state:
            self._stacking = StackingWeights.from_json(text_of_array(state["weighing"]))
        self._pool = PoolSummary.restore(pool) if (pool := under("pool", state)) else None
        self._links = LinkEvidence(state["pool_links"]) if "pool_links" in state else None
        if self.context.encoder and self._encoder is None:
            from textgraph_tui.nn.encoder.encoder import Encoder

            self._adopt(Encoder.restore(under("encoder", state)))

    def _adopt(self, encoder: "Encoder") -> None:
        from textgraph_tui.nn.gradient import start_torch

        start_torch(self.context)
        self._encoder = encoder.to(self.context.device)
        self.encoder_details = encoder.details

    def _documents(self, batch: Batch) -> Documents:
        views = Views(batch.tokens, self._extractor, self.context.threads, batch.texts)
        if batch.embeddings is not None:
            return Documents(views, batch.nodes, batch.embeddings)
        embeddings = self._embeddings[batch.nodes]
        if self._encoder and len(new := np.flatnonzero(batch.nodes == NO_NODE)):
            from textgraph_tui.nn.encoder.embeddings import embed

            texts, encode = batch.texts(), self._cache or partial(embed, self._encoder)
            embeddings[new] = encode([texts[at] for at in new])
        return Documents(views, batch.nodes, embeddings)
