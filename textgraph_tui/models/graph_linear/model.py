"""graph-linear: a blend of linear models over words, word pairs and the graph.

    z = Σ_parts weight × part(x)

Some parts learn from the labels: SVMs, naive Bayes and class centres. They read a text's words, its
pairs of words, and the sum of its words' vectors from the PMI graph. The others spread those parts'
guesses over the word-document graph. Cross-validation on the training labels sets the weights,
which drops the parts that do not help, and calibrates the probabilities.

Every part is a sum over the text's words and pairs, so the blend is too, and a word's contribution
is exact. A pair's is shared equally between its words. docs/graph-linear.md has each part.
"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.events import OnProgress, Progress, Report, ignore
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.labels.calibration import TemperatureScaling, fitted_scale
from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.extractor import FeatureExtractor
from textgraph_tui.models.graph_linear.scorer import Documents, Scorer
from textgraph_tui.models.graph_linear.stacking import StackingEnsemble, StackingWeights
from textgraph_tui.models.graph_linear.svm_learners import TrainingFeatures, word_pieces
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
    _lexicon: FeatureExtractor
    _scorer: Scorer
    _weighing: StackingWeights
    _committee: StackingEnsemble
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
        """The views and the SVMs' copies of them, the documents' vectors, and the tables."""
        dense = 4 * 4 * self.settings.width * self.settings.graph * size.documents
        tables = 4 * 10 * self.context.classes * (size.words + size.documents)
        return 70 * size.document_edges + dense + tables

    def stages(self, task: Task) -> Iterator[Stage]:
        tokens, context = task.graph_tokens, self.context
        self._labelled = len(task.training.labels)
        self._lexicon = FeatureExtractor.fit(tokens, self.settings, context, task.report)
        self._embeddings = np.empty((len(tokens), 0), np.float32)
        if self._encoder:
            self._embeddings = _embed(self._encoder, task.graph_texts(), task.report)
        graph = Documents(
            Views(tokens, self._lexicon, context.threads), np.arange(len(tokens)), self._embeddings
        )
        pieces = cache(partial(word_pieces, task.vocabulary.words))
        material = TrainingFeatures(graph, self._lexicon.word_vectors, pieces, context.seed)
        self._committee = StackingEnsemble(
            material, self.settings, context.label_space, task.report
        )

        def epoch(progress: OnProgress) -> TrainingScore:
            self._weighing = self._committee.weigh(*self._lesson(task.training))
            self.refit(task.training)
            return TrainingScore.of(self, task.training)

        yield Stage("fitting", epoch)

    def refit(self, examples: Examples) -> bool:
        fitted = self._committee.fit(self._weighing, *self._lesson(examples))
        self._scorer = Scorer.restore(fitted.state_dict())  # rounded as a run stores it
        return True

    def calibrate(self, validation: Examples) -> None:
        # The blend's weights are a calibration already, and usually from many more labels.
        if len(validation.labels) > self._labelled:
            logits = self.logits(validation.batch) / self._scale
            self._scale = fitted_scale(logits, validation.labels, self.context.label_space)

    def logits(self, batch: Batch) -> Floats:
        scores = self._scorer(self._documents(batch))
        return self._scale * self._weighing.tempering.factors(scores) * scores

    def contributions(self, document: Batch) -> Contributions:
        read, words = self._documents(document), np.unique(document.tokens.ids)
        values = np.zeros((len(words), self.context.classes), np.float32)
        for view, columns, terms in self._scorer.terms(read):
            ends = [columns]
            if view.endswith("pairs"):
                keys = self._lexicon.pair_keys[columns]
                ends = list(np.divmod(keys, document.tokens.vocabulary_size))
            for end in ends:
                np.add.at(values, np.searchsorted(words, end), terms / len(ends))
        rest = "the encoder" if self._encoder else "the class's bias"
        remainder = self._scorer.remainder(read)[0]
        scale = self._scale * self._weighing.tempering.factors(self._scorer(read)).item()
        return Contributions(words, scale * values, scale * remainder, rest)

    def word_vectors(self) -> Floats | None:
        return self._lexicon.word_vectors if self._lexicon.word_vectors.size else None

    def document_vectors(self, batch: Batch) -> Floats | None:
        read = self._documents(batch)
        vectors = np.hstack([read.views.vectors("words"), read.embeddings])
        return vectors if vectors.size else None

    def findings(self) -> list[str]:
        ranked = sorted(self._weighing.shares.items(), key=lambda item: -item[1])
        return [f"Parts: {', '.join(f'{name} {percent(share, 0)}' for name, share in ranked)}."]

    def state_dict(self) -> Arrays:
        return {
            **prefixed("lexicon", self._lexicon.state_dict()),
            **prefixed("scorer", self._scorer.state_dict()),
            **prefixed("encoder", self._encoder.to_arrays() if self._encoder else {}),
            "embeddings": self._embeddings,
            "weighing": array_of_text(json.dumps(asdict(self._weighing))),
            "scale": np.array([self._scale]),
        }

    def load_state_dict(self, state: Arrays) -> None:
        self._lexicon = FeatureExtractor.restore(self.context, under("lexicon", state))
        self._scorer = Scorer.restore(under("scorer", state))
        self._embeddings, self._scale = state["embeddings"], state["scale"].item()
        stored = json.loads(text_of_array(state["weighing"]))
        blends = Blend(**stored["guessing"]), Blend(**stored["final"])
        self._weighing = StackingWeights(
            *blends, stored["shares"], TemperatureScaling(**stored["tempering"])
        )
        if self.context.encoder and self._encoder is None:
            from textgraph_tui.nn.encoder.encoder import Encoder

            self._adopt(Encoder.restore(under("encoder", state)))

    def _adopt(self, encoder: "Encoder") -> None:
        from textgraph_tui.nn.gradient import start_torch

        start_torch(self.context)
        self._encoder = encoder.to(self.context.device)
        self.encoder_details = encoder.details

    def _lesson(self, examples: Examples) -> tuple[Indices, Chosen]:
        targets = self.context.label_space.targets(examples.labels, self.context.classes)
        return examples.batch.nodes, targets

    def _documents(self, batch: Batch) -> Documents:
        embeddings = self._embeddings[batch.nodes]
        if self._encoder and len(new := np.flatnonzero(batch.nodes == NO_NODE)):
            texts = batch.texts()
            embeddings[new] = _embed(self._encoder, [texts[at] for at in new])
        views = Views(batch.tokens, self._lexicon, self.context.threads)
        return Documents(views, batch.nodes, embeddings)


def _embed(encoder: "Encoder", texts: list[str], report: Report = ignore) -> Floats:
    vectors = encoder.vectors(
        encoder.pieces(texts), lambda share: report(Progress("Encoding every document", share))
    )
    return np.asarray((vectors / vectors.norm(dim=1, keepdim=True)).cpu().numpy())
