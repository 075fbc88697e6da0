"""graph-linear, the default model: a linear classifier over words, n-grams and the graph.

A `Featurizer` learns features from the texts alone. One of two strategies then learns a `Head` from
the labels: `Stacking` if they are many, and `Propagation` if they are few. strategy.py chooses.
Either gives one linear `Scorer`, so a word's contribution is exact. See docs/graph-linear.md.
"""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any, Self

from scipy.sparse import csr_array

from textgraph_tui.classification.calibration import fitted_scale
from textgraph_tui.config import size_limits
from textgraph_tui.config.hyperparameters import BOTH, STACKING, GraphLinearSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.tokenizers import TOKENIZERS
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.errors import InputError
from textgraph_tui.features.featurizer import Featurizer
from textgraph_tui.features.views import CHARACTERS
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Contributions, Model, Reading
from textgraph_tui.models.capabilities import OutOfFold
from textgraph_tui.models.graph_linear.both import Both
from textgraph_tui.models.graph_linear.compression import Compressor
from textgraph_tui.models.graph_linear.head import Head
from textgraph_tui.models.graph_linear.label_set_propagation import LabelSetPropagation
from textgraph_tui.models.graph_linear.memory import TextStatistics, training_bytes
from textgraph_tui.models.graph_linear.propagation import Propagation
from textgraph_tui.models.graph_linear.sharing import shareable
from textgraph_tui.models.graph_linear.stacking import Stacking
from textgraph_tui.models.graph_linear.strategy import Strategy, choose_strategy
from textgraph_tui.models.graph_linear.text_scorer import TextScorer
from textgraph_tui.ops.kernel_ridge import KernelRidge
from textgraph_tui.semisupervised.provenance import PoolSummary
from textgraph_tui.stages import Context, EncoderDetails, Stage, Task
from textgraph_tui.utils.arrays import Arrays, Floats

_MAX_BATCH_SIZE, _MAX_BATCH_SCORES = 32_768, 2_000_000


class GraphLinear(Model[GraphLinearSettings]):
    head: Head
    _text_scorer: TextScorer | None = None
    # The rest is for training only.
    _strategy_name: str
    _strategy_of_words = STACKING  # if it turns out that no encoder is used
    _strategy: Strategy | None = None
    _text = TextStatistics(0, 0)  # for the memory estimate
    _labelled = 0

    def __init__(self, settings: GraphLinearSettings, context: Context) -> None:
        super().__init__(settings, context)
        self._featurizer = Featurizer(settings, context)
        self._warm_start: Arrays = {}  # for `refitted`
        # A batch is scored in chunks, on several threads.
        self.batch_size = min(_MAX_BATCH_SIZE, _MAX_BATCH_SCORES // context.classes)

    def check_ready(self, corpus: EncodedCorpus) -> None:
        if corpus.label_space.is_multilabel and corpus.links is not None:
            raise InputError("--links is for documents with one label each. Leave it out.")
        self._strategy_name = choose_strategy(corpus, self.settings, self.context.encoder)
        self._strategy_of_words = choose_strategy(corpus, self.settings, "")
        texts = partial(corpus.texts, corpus.in_graph)
        self._text = TextStatistics.of(corpus.tokens.select(corpus.in_graph), texts, self.settings)
        self._featurizer.load_encoders(texts)
        if choice := self._featurizer.choice:
            self.encoder_details = choice.asked

    def bytes_needed(self, size: GraphSize) -> float:
        return training_bytes(size, self._text, self.settings, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        self._labelled = len(task.training.labels)
        self._strategy = self._start(task)
        yield from self._strategy.stages(self)

    def refit(self, examples: Examples) -> bool:
        assert self._strategy
        self.head = self._strategy.fit(examples, self.head)
        return True

    def refitted(self, task: Task, *, extends: bool) -> Self:
        model = type(self)(self.settings, self.context)
        model._featurizer, model.encoder_details = self._featurizer.unfitted(), self.encoder_details
        model._strategy_name = model._strategy_of_words = self._strategy_name
        is_large = len(task.graph_tokens.ids) >= size_limits.CURRENT.tokens_to_keep_vectors
        vectors = self._featurizer.extractor.word_vectors if extends and is_large else None
        with closing(model._start(task, vectors)) as strategy:
            model.head = strategy.fit_like(self.head, self._warm_start if extends else {})
        return model

    def _start(self, task: Task, word_vectors: Floats | None = None) -> Strategy:
        """Fit the features, and set the strategy up on them."""
        graph = self._featurizer.fit(
            task.graph_tokens,
            task.graph_texts,
            task.report,
            task.copies,
            word_vectors,
            task.training,
            against_words=self._strategy_name != STACKING,
        )
        if not self._featurizer.encoder:
            self._strategy_name = self._strategy_of_words
        if self._strategy_name == STACKING:
            return Stacking(task, self._featurizer, graph)
        if self._strategy_name == BOTH:
            return Both(task, self._featurizer, graph)
        if self.context.label_space.is_multilabel:
            return LabelSetPropagation(task, self._featurizer, graph)
        return Propagation(task, self._featurizer, graph)

    def keep_partial_fit(self) -> bool:
        if self._strategy and (head := self._strategy.partial_head()):
            self.head = head
            return True
        return False

    def end_training(self) -> None:
        self._warm_start = self._strategy.close() if self._strategy else {}
        self._strategy = None
        self._featurizer.release_graph()

    def calibrate(self, validation: Examples) -> None:
        # Either strategy has calibrated the head already, and usually from many more labels.
        if len(validation.labels) > self._labelled:
            logits = self.logits(validation.batch) / self.head.scale
            scale = fitted_scale(logits, validation.labels, self.context.label_space)
            self.head = replace(self.head, scale=scale)

    def logits(self, batch: Batch) -> Floats:
        return self.head.logits(self._featurizer(batch), batch.links)

    def read(self, texts: list[str], vocabulary: Vocabulary, links: csr_array | None) -> Reading:
        parts = self.head.scorer, self._featurizer.extractor, vocabulary
        if not (self._text_scorer and self._text_scorer.is_of(*parts)):
            self._text_scorer = TextScorer(*parts)
        scores, words = self._text_scorer(texts, self.context.threads)
        embeddings = None
        if self._featurizer.encoder:
            embeddings = self.frozen_embeddings(Batch.new(words.tokens, texts))
        scores += self.head.scorer.remainder(scores[:, :0] if embeddings is None else embeddings)
        logits = self.head.calibrated(scores, links)
        return Reading(self.context.label_space.probabilities(logits), words, embeddings)

    def reads_natively(self) -> bool:
        return not self._featurizer.encoder

    def contributions(self, document: Batch) -> Contributions:
        tokenizer = TOKENIZERS[self.context.graph.recipe.tokenizer]
        return self.head.contributions(self._featurizer(document), document.links, tokenizer)

    def propagated_pool(self) -> PoolSummary | None:
        return self.head.pool

    def kernel(self) -> KernelRidge | None:
        return self.head.scorer.kernel

    def out_of_fold(self) -> OutOfFold | None:
        return self._strategy.out_of_fold.predictions if self._strategy else None

    def word_vectors(self) -> Floats | None:
        vectors = self._featurizer.extractor.word_vectors
        return vectors if vectors.size else None

    def document_vectors(self, batch: Batch) -> Floats | None:
        vectors = self._featurizer(batch).vectors
        return vectors if vectors.size else None

    def unsupervised_vectors(self, batch: Batch) -> Floats | None:
        return self.document_vectors(batch)

    def reads_unknown_words(self) -> bool:
        return bool(self._featurizer.encoder) or CHARACTERS in self.head.scorer.coefficients

    def frozen_embeddings(self, batch: Batch) -> Floats | None:
        return self._featurizer(batch).embeddings if self._featurizer.encoder else None

    def shareable_state(self, corpus: EncodedCorpus) -> Arrays:
        extractor, scorer = shareable(
            self._featurizer.extractor, self.head.scorer, corpus, self.context
        )
        head = replace(self.head, scorer=scorer, links=None, pool=None)
        return self._featurizer.state_for_new_texts(extractor) | head.state_dict()

    def compressor(self, sample: Batch) -> Callable[[float], Arrays]:
        compress = Compressor(self.head.scorer, self._featurizer(sample), self.context.seed)

        def state_at(coarseness: float) -> Arrays:
            scorer, vectors = compress(coarseness)
            head = replace(self.head, scorer=scorer)
            return self._featurizer.state_dict(vectors) | head.state_dict()

        return state_at

    def findings(self) -> list[str]:
        choice = self._featurizer.choice
        return self.head.findings() + (choice.remarks if choice else [])

    def encoders_in_use(self) -> tuple[str, EncoderDetails | None]:
        encoder, choice = self._featurizer.encoder, self._featurizer.choice
        return ("+".join(choice.kept), encoder.details) if encoder and choice else ("", None)

    def record_fields(self) -> dict[str, Any]:
        return {"strategy": self._strategy_name}

    def state_dict(self) -> Arrays:
        return self._featurizer.state_dict() | self.head.state_dict()

    def load_state_dict(self, state: Arrays) -> None:
        self._featurizer.load_state_dict(state)
        self.head = Head.restore(state)
        if encoder := self._featurizer.encoder:
            self.encoder_details = encoder.details
