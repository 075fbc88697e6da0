"""graph-linear: stacked linear classifiers over words, bigrams and the word-document graph.

    logits = Σ_k weight_k × base_learner_k(x)          (stacked generalisation, Wolpert 1992)

The supervised base learners are linear SVMs, complement naive Bayes and linear discriminant
analysis. They read a text's words, its bigrams, and the sum of its words' vectors from the PMI
graph. The semi-supervised ones propagate labels and pseudo-labels over the word-document graph.
Cross-validation sets the stacking weights, drops the learners that do not help, and calibrates the
probabilities.

Every base learner is linear in the text's words and bigrams, so the ensemble collapses into one
`Scorer`, and a word's contribution is exact. See docs/graph-linear.md.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.events import OnProgress, Progress, Report, ignore
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.labels.calibration import fitted_scale
from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.models.graph_linear.extractor import FeatureExtractor
from textgraph_tui.models.graph_linear.scorer import Documents, Scorer
from textgraph_tui.models.graph_linear.stacking import StackingEnsemble, StackingWeights
from textgraph_tui.models.graph_linear.svm_learners import TrainingFeatures, subwords
from textgraph_tui.models.graph_linear.views import Views
from textgraph_tui.nn.stages import Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import (
    Arrays,
    Floats,
    Indices,
    array_of_text,
    prefixed,
    text_of_array,
    under,
)
from textgraph_tui.utils.display import percent

if TYPE_CHECKING:
    from textgraph_tui.nn.encoder.encoder import Encoder


class GraphLinear(Model[GraphLinearSettings]):
    _extractor: FeatureExtractor
    _scorer: Scorer
    _stacking: StackingWeights
    _ensemble: StackingEnsemble
    _embeddings: Floats  # of the graph's documents
    _encoder: "Encoder | None" = None
    _scale = 1.0
    _labelled = 0

    def check_ready(self, corpus: EncodedCorpus) -> None:
        if self.context.encoder:
            from textgraph_tui.nn.encoder.encoder import Encoder

            name, settings = self.context.encoder, self.settings
            self._adopt(
                Encoder.pretrained(name, settings.max_tokens, settings.pooling, settings.prefix)
            )

    def bytes_needed(self, size: GraphSize) -> float:
        """The sparse features and their copies, the document vectors, and the coefficients."""
        dense = 4 * 4 * self.settings.width * self.settings.graph * size.documents
        coefficients = 4 * 10 * self.context.classes * (size.words + size.documents)
        return 70 * size.document_edges + dense + coefficients

    def stages(self, task: Task) -> Iterator[Stage]:
        tokens, context = task.graph_tokens, self.context
        self._labelled = len(task.training.labels)
        self._extractor = FeatureExtractor.fit(tokens, self.settings, context, task.report)
        self._embeddings = np.empty((len(tokens), 0), np.float32)
        if self._encoder:
            self._embeddings = _embed(self._encoder, task.graph_texts(), task.report)
        graph = Documents(
            Views(tokens, self._extractor, context.threads),
            np.arange(len(tokens)),
            self._embeddings,
        )
        subword_matrix = cache(partial(subwords, task.vocabulary.words))
        features = TrainingFeatures(
            graph, self._extractor.word_vectors, subword_matrix, context.seed
        )
        self._ensemble = StackingEnsemble(features, self.settings, context.label_space, task.report)

        def epoch(progress: OnProgress) -> TrainingScore:
            self._stacking = self._ensemble.cross_validate(*self._nodes_and_targets(task.training))
            self.refit(task.training)
            return TrainingScore.of(self, task.training)

        yield Stage("fitting", epoch)

    def refit(self, examples: Examples) -> bool:
        fitted = self._ensemble.fit(self._stacking, *self._nodes_and_targets(examples))
        self._scorer = Scorer.restore(fitted.state_dict())  # rounded as a run stores it
        return True

    def calibrate(self, validation: Examples) -> None:
        # The stacking weights are a calibration already, and usually from many more labels.
        if len(validation.labels) > self._labelled:
            logits = self.logits(validation.batch) / self._scale
            self._scale = fitted_scale(logits, validation.labels, self.context.label_space)

    def logits(self, batch: Batch) -> Floats:
        scores = self._scorer(self._documents(batch))
        return self._scale * self._stacking.temperature.factors(scores) * scores

    def contributions(self, document: Batch) -> Contributions:
        documents = self._documents(document)
        words, values = self._scorer.contributions(documents)
        remainder = self._scorer.remainder(documents)[0]
        scale = self._scale * self._stacking.temperature.factors(self._scorer(documents)).item()
        rest = "the encoder" if self._encoder else "the class's bias"
        return Contributions(words, scale * values, scale * remainder, rest)

    def word_vectors(self) -> Floats | None:
        return self._extractor.word_vectors if self._extractor.word_vectors.size else None

    def document_vectors(self, batch: Batch) -> Floats | None:
        documents = self._documents(batch)
        vectors = np.hstack([documents.views.vectors("words"), documents.embeddings])
        return vectors if vectors.size else None

    def findings(self) -> list[str]:
        ranked = sorted(self._stacking.importances.items(), key=lambda item: -item[1])
        listed = ", ".join(f"{name} {percent(share, 0)}" for name, share in ranked)
        return [f"Base learners: {listed}."]

    def state_dict(self) -> Arrays:
        return {
            **prefixed("lexicon", self._extractor.state_dict()),
            **prefixed("scorer", self._scorer.state_dict()),
            **prefixed("encoder", self._encoder.to_arrays() if self._encoder else {}),
            "embeddings": self._embeddings,
            "weighing": array_of_text(self._stacking.to_json()),
            "scale": np.array([self._scale]),
        }

    def load_state_dict(self, state: Arrays) -> None:
        self._extractor = FeatureExtractor.restore(self.context, under("lexicon", state))
        self._scorer = Scorer.restore(under("scorer", state))
        self._embeddings, self._scale = state["embeddings"], state["scale"].item()
        self._stacking = StackingWeights.from_json(text_of_array(state["weighing"]))
        if self.context.encoder and self._encoder is None:
            from textgraph_tui.nn.encoder.encoder import Encoder

            self._adopt(Encoder.restore(under("encoder", state)))

    def _adopt(self, encoder: "Encoder") -> None:
        from textgraph_tui.nn.gradient import start_torch

        start_torch(self.context)
        self._encoder = encoder.to(self.context.device)
        self.encoder_details = encoder.details

    def _nodes_and_targets(self, examples: Examples) -> tuple[Indices, Chosen]:
        targets = self.context.label_space.targets(examples.labels, self.context.classes)
        return examples.batch.nodes, targets

    def _documents(self, batch: Batch) -> Documents:
        embeddings = self._embeddings[batch.nodes]
        if self._encoder and len(new := np.flatnonzero(batch.nodes == NO_NODE)):
            texts = batch.texts()
            embeddings[new] = _embed(self._encoder, [texts[at] for at in new])
        views = Views(batch.tokens, self._extractor, self.context.threads)
        return Documents(views, batch.nodes, embeddings)


def _embed(encoder: "Encoder", texts: list[str], report: Report = ignore) -> Floats:
    vectors = encoder.vectors(
        encoder.pieces(texts), lambda share: report(Progress("Encoding every document", share))
    )
    return np.asarray((vectors / vectors.norm(dim=1, keepdim=True)).cpu().numpy())
