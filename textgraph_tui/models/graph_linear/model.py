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
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

from textgraph_tui.classification.calibration import fitted_scale
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.tokenizers import TOKENIZERS
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, OnProgress
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Contributions, Model, OutOfFold
from textgraph_tui.models.graph_linear import shards
from textgraph_tui.models.graph_linear.characters import subword_lengths, subword_matrix
from textgraph_tui.models.graph_linear.compression import Compressor, with_expanded_vectors
from textgraph_tui.models.graph_linear.featurizer import Featurizer
from textgraph_tui.models.graph_linear.few_labels import (
    ENCODER_HINT,
    PoolSummary,
    fit_few_labels,
    has_few_labels,
    refit_few_labels,
)
from textgraph_tui.models.graph_linear.head import Head
from textgraph_tui.models.graph_linear.memory import TextStatistics, training_bytes
from textgraph_tui.models.graph_linear.pool import PoolClassifier
from textgraph_tui.models.graph_linear.scorer import Documents, Scorer
from textgraph_tui.models.graph_linear.sharded_stacking import ShardedEnsemble
from textgraph_tui.models.graph_linear.sharing import shareable
from textgraph_tui.models.graph_linear.stacking import Fit, StackingEnsemble
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures, sample_of
from textgraph_tui.models.graph_linear.views import CHARACTERS
from textgraph_tui.ops.dense import single_threaded_blas
from textgraph_tui.semisupervised.links import LinkEvidence, estimate_homophily
from textgraph_tui.stages import Context, Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import Arrays, Floats, prefixed, under
from textgraph_tui.utils.display import percent

_MAX_BATCH_SIZE, _MAX_BATCH_SCORES = 32_768, 2_000_000
# Word vectors take half of a fit, and from this size a few more texts hardly improve them.
_TOKENS_TO_KEEP_VECTORS = 150_000


@dataclass
class _Folds:
    """The predictions of cross-validation. A checkpoint holds them, but the model's state not."""

    predictions: OutOfFold | None = None

    def state_dict(self) -> Arrays:
        return self.predictions.state_dict() if self.predictions else {}

    def load_state_dict(self, state: Arrays) -> None:
        self.predictions = OutOfFold.restore(state) if state else None


def _finished(scorer: Scorer, graph: Documents) -> Scorer:
    """The scorer as a run stores it, with its weights for unknown words."""
    return scorer.reading(graph.views.extractor.unknown_words).rounded()


class GraphLinear(Model[GraphLinearSettings]):
    _head: Head
    _pool: PoolSummary | None = None  # with few labels
    # The rest is for training only.
    _fit: Callable[[Examples], object] | None = None  # the learner that `stages` chose
    _ensemble: StackingEnsemble | ShardedEnsemble | None = None
    _text = TextStatistics(0, 0)  # for the memory estimate
    _labelled = 0
    has_unsupervised_vectors = True

    def __init__(self, settings: GraphLinearSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._featurizer = Featurizer(settings, context)
        self._training = ExitStack()
        self._folds = _Folds()
        self._duals: Arrays = {}  # the SVMs' last, from which a fit on more labels starts
        # A batch is scored in chunks, on several threads.
        self.batch_size = min(_MAX_BATCH_SIZE, _MAX_BATCH_SCORES // max(context.classes, 1))

    def check_ready(self, corpus: EncodedCorpus) -> None:
        if corpus.label_space.is_multilabel and corpus.links is not None:
            raise InputError("--links is for documents with one label each. Leave it out.")
        if corpus.label_space.is_multilabel and not len(corpus.members(Split.TRAIN)):
            raise InputError(
                "Class names alone give each document one label, and these documents have several. "
                "Label some training rows."
            )
        texts = partial(corpus.texts, corpus.in_graph)
        self._text = TextStatistics.of(corpus.tokens.select(corpus.in_graph), texts, self.settings)
        self.load_encoder()

    def load_encoder(self) -> None:
        """Load the pretrained encoder, if one was asked for."""
        self._featurizer.load_encoder()
        self._note_encoder()

    def bytes_needed(self, size: GraphSize) -> float:
        return training_bytes(size, self._text, self.settings, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        self._labelled = len(task.training.labels)
        graph = self._featurizer.fit(task.graph_tokens, task.graph_texts, task.report, task.copies)
        if has_few_labels(task, self.context, self.settings):
            yield self._few_label_stage(task, graph)
        else:
            yield from self._stacking_stages(task, graph)

    def fit_features(
        self, tokens: Tokens, texts: Callable[[], list[str]], report: Listener
    ) -> Documents:
        """Learn what needs no labels from the graph's documents, and return their features."""
        return self._featurizer.fit(tokens, texts, report)

    def pool_classifier(
        self, graph: Documents, vocabulary: Vocabulary, report: Listener
    ) -> PoolClassifier:
        """The nearest-neighbour graph of what `fit_features` returned."""

        def encode(texts: list[str]) -> Documents:
            batch = Batch.new(vocabulary.encode(texts).tokens, texts)
            return self._featurizer(batch, every_word=True)

        subwords = subword_matrix(vocabulary.words, lengths=(4,))
        return PoolClassifier(graph, subwords, encode, self.context.seed, report)

    def _few_label_stage(self, task: Task, graph: Documents) -> Stage:
        if not self._featurizer.encoder:
            task.report(Notice(ENCODER_HINT))
        pool = self.pool_classifier(graph, task.vocabulary, task.report)

        def fit(examples: Examples) -> TrainingScore:
            word_vectors = self._featurizer.extractor.word_vectors
            fitted = fit_few_labels(pool, examples, task, word_vectors, self.context.seed)
            self._head = Head(_finished(fitted.scorer, graph), None, fitted.links, fitted.scale)
            self._pool, self._folds.predictions = fitted.summary, fitted.out_of_fold
            return TrainingScore.of(self, examples) if len(examples.labels) else fitted.agreement

        self._fit = fit
        return Stage("fitting", lambda progress: fit(task.training), stateful=[self._folds])

    def _stacking_stages(self, task: Task, graph: Documents) -> Iterator[Stage]:
        # Between its calls, BLAS's threads would spin on the cores that the learners need.
        self._training.enter_context(single_threaded_blas())
        ensemble, sample = self._create_ensemble(task, graph), sample_of(task.training)

        def cross_validate(progress: OnProgress) -> TrainingScore:
            stacking, scorer = ensemble.cross_validate(self._labels_of(task.training))
            self._head, self._folds.predictions = Head(scorer, stacking), ensemble.out_of_fold
            return TrainingScore.of(self, sample)

        def fit(examples: Examples) -> TrainingScore:
            assert self._head.stacking
            labelled = self._labels_of(examples)
            fit = ensemble.fit(self._head.stacking, labelled)
            self._head = self._stacked_head(fit, labelled, task, graph)
            return TrainingScore.of(self, sample)

        self._fit, self._ensemble = fit, ensemble
        yield Stage("cross-validation", cross_validate, stateful=[ensemble, self._folds])
        yield Stage("fitting", lambda progress: fit(task.training), stateful=[ensemble])

    def _stacked_head(self, fit: Fit, labelled: Labelled, task: Task, graph: Documents) -> Head:
        """The ensemble with the evidence of any links, at this model's scale."""
        stacking, scorer = fit
        head = Head(_finished(scorer, graph), stacking)
        if task.links is not None:
            known = self.context.label_space.probabilities(head.logits(graph))
            known[labelled.rows] = labelled.targets
            evidence = LinkEvidence.fit(known, estimate_homophily(task.links, known))
            head = replace(head, links=evidence)
        return replace(head, scale=self._head.scale)

    def _create_ensemble(self, task: Task, graph: Documents) -> StackingEnsemble | ShardedEnsemble:
        lengths = subword_lengths(len(task.graph_tokens.ids))
        subwords = cache(partial(subword_matrix, task.vocabulary.words, lengths))
        features = TrainingFeatures(graph, subwords, self.context.seed, len(graph.nodes))
        options = self.settings, self.context.label_space, task.report
        if shards.ALL_VIEWS.count_for(features) > 1:
            return ShardedEnsemble(features, self._labels_of(task.training), *options)
        schedule = [task.training] + ([task.refit_examples()] if task.refit_examples else [])
        ensemble = StackingEnsemble(features, *options, list(map(self._labels_of, schedule)))
        self._training.callback(ensemble.close)
        return ensemble

    def _labels_of(self, examples: Examples) -> Labelled:
        return Labelled.of(examples, self.context.label_space, self.context.classes)

    def refit(self, examples: Examples) -> bool:
        assert self._fit
        self._fit(examples)
        return True

    def refitted(self, task: Task, *, extends: bool) -> Self:
        model = type(self)(self.settings, self.context)
        model._featurizer, model.encoder_details = self._featurizer.unfitted(), self.encoder_details
        keeps_vectors = extends and len(task.graph_tokens.ids) >= _TOKENS_TO_KEEP_VECTORS
        vectors = self._featurizer.extractor.word_vectors if keeps_vectors else None
        graph = model._featurizer.fit(
            task.graph_tokens, task.graph_texts, task.report, task.copies, vectors
        )
        with model._training:
            if weights := self._head.stacking:
                labelled = self._labels_of(task.training)
                with single_threaded_blas():
                    ensemble = model._create_ensemble(task, graph)
                    fit = ensemble.refit(weights, labelled, self._duals if extends else {})
                model._head = self._stacked_head(fit, labelled, task, graph)
            elif task.links is not None:
                model._few_label_stage(task, graph).epoch(lambda fraction: None)
            else:
                pool = model.pool_classifier(graph, task.vocabulary, task.report)
                word_vectors = model._featurizer.extractor.word_vectors
                scorer, model._pool = refit_few_labels(pool, task, word_vectors, self.context.seed)
                model._head = Head(_finished(scorer, graph), scale=self._head.scale)
        return model

    def keep_partial_fit(self) -> bool:
        if not (self._ensemble and self._ensemble.partial_fit):
            return False
        stacking, scorer = self._ensemble.partial_fit()
        self._head = Head(scorer, stacking)
        return True

    def end_training(self) -> None:
        self._training.close()
        self._duals = self._ensemble.state_dict() if self._ensemble else {}
        self._fit = self._ensemble = None
        self._featurizer.release_graph()

    def calibrate(self, validation: Examples) -> None:
        # The stacking weights are a calibration already, and usually from many more labels.
        if len(validation.labels) > self._labelled:
            logits = self.logits(validation.batch) / self._head.scale
            scale = fitted_scale(logits, validation.labels, self.context.label_space)
            self._head = replace(self._head, scale=scale)

    def logits(self, batch: Batch) -> Floats:
        return self._head.logits(self._featurizer(batch), batch.links)

    def contributions(self, document: Batch) -> Contributions:
        tokenizer = TOKENIZERS[self.context.graph.recipe.tokenizer]
        return self._head.contributions(self._featurizer(document), document.links, tokenizer)

    @property
    def pool(self) -> PoolSummary | None:
        """The graph and the labels that were propagated, if labels were few."""
        return self._pool

    def out_of_fold(self) -> OutOfFold | None:
        return self._folds.predictions

    def word_vectors(self) -> Floats | None:
        vectors = self._featurizer.extractor.word_vectors
        return vectors if vectors.size else None

    def document_vectors(self, batch: Batch) -> Floats | None:
        vectors = self._featurizer(batch).vectors
        return vectors if vectors.size else None

    def reads_unknown_words(self) -> bool:
        return super().reads_unknown_words() or CHARACTERS in self._head.scorer.coefficients

    def embeddings(self, batch: Batch) -> Floats | None:
        return self._featurizer(batch).embeddings if self._featurizer.encoder else None

    def shareable_state(self, corpus: EncodedCorpus) -> Arrays:
        extractor, scorer = shareable(
            self._featurizer.extractor, self._head.scorer, corpus, self.context
        )
        head = replace(self._head, scorer=scorer, links=None)
        return self._featurizer.state_for_new_texts(extractor) | head.state_dict()

    def compressor(self, sample: Batch) -> Compressor:
        documents = self._featurizer(sample)
        return Compressor(self.state_dict(), self._head.scorer, documents, self.context.seed)

    def findings(self) -> list[str]:
        if self._head.stacking is None:
            return self._pool.findings() if self._pool else []
        ranked = sorted(self._head.stacking.importances.items(), key=lambda item: -item[1])
        listed = ", ".join(f"{name} {percent(share, 0)}" for name, share in ranked)
        return [f"Base learners: {listed}."]

    def state_dict(self) -> Arrays:
        pool = prefixed("pool", self._pool.state_dict() if self._pool else {})
        return self._featurizer.state_dict() | self._head.state_dict() | pool

    def load_state_dict(self, state: Arrays) -> None:
        state = with_expanded_vectors(state)
        self._featurizer.load_state_dict(state)
        self._head = Head.restore(state)
        self._pool = PoolSummary.restore(pool) if (pool := under("pool", state)) else None
        self._note_encoder()

    def _note_encoder(self) -> None:
        if encoder := self._featurizer.encoder:
            self.encoder_details = encoder.details
