"""The baseline: TF-IDF and a one-vs-rest linear SVM.

    x_w ∝ (1 + ln tf) (1 + ln((1 + N) / (1 + df))), at unit length        z = s (x W + b)

    x   documents by words        W   words by classes

N and df count only the documents that it is fitted on. The scale s turns margins into probabilities
and is fitted on validation. The SVM is then refitted with the validation labels added. A new text's
rare and unknown words add to z through their character n-grams.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.classification.calibration import fitted_scale
from textgraph_tui.config.hyperparameters import LinearSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.ngrams import tf_idf
from textgraph_tui.events import OnProgress
from textgraph_tui.features.unknown_words import UnknownWords, new_texts
from textgraph_tui.graphs.builder import document_frequency, smoothed_idf
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.ops.matrices import without_rows
from textgraph_tui.ops.svm import DesignMatrix
from textgraph_tui.stages import Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import Arrays, Floats

# Margins lie near ±1, which unscaled would make every answer look like a guess.
_SCALE_WITHOUT_VALIDATION = 3.0
# A class that no example has, or that all have, gets the margin of an SVM that is sure.
_SURE_MARGIN = 1.0
_TOLERANCE = 1e-5  # a looser one leaves rare classes short of their optimum


class Linear(Model[LinearSettings]):
    _idf: NDArray[np.float32]
    _weights: NDArray[np.float32]  # words by classes
    _bias: NDArray[np.float32]
    _scale = _SCALE_WITHOUT_VALIDATION
    _unknown: UnknownWords | None = None
    _ngram_weights: NDArray[np.float32]  # by which `_unknown` reads

    def bytes_needed(self, size: GraphSize) -> float:
        return 30 * size.document_edges + 12 * self.context.classes * size.words

    def stages(self, task: Task) -> Iterator[Stage]:
        self._find_known_words(task)

        def epoch(progress: OnProgress) -> TrainingScore:
            self.refit(task.training)
            return TrainingScore.of(self, task.training)

        yield Stage("fitting", epoch)

    def refit(self, examples: Examples) -> bool:
        df = document_frequency(examples.batch.tokens)
        self._idf = smoothed_idf(len(examples.labels), df) * (df > 0)
        self._weights, self._bias = self._fit_svms(examples)
        if self._unknown:
            self._ngram_weights = self._unknown.weights(self._weights)
        return True

    def refitted(self, task: Task, *, extends: bool) -> Self:
        model = type(self)(self.settings, self.context)
        model._scale = self._scale
        model._find_known_words(task)
        model.refit(task.training)
        return model

    def _find_known_words(self, task: Task) -> None:
        frequency = document_frequency(task.graph_tokens)
        self._unknown = UnknownWords.fit(self.context.vocabulary, frequency, self.context.classes)

    def _fit_svms(self, examples: Examples) -> tuple[Floats, Floats]:
        """Return the weights and the biases."""
        context, size = self.context, len(examples.labels)
        targets = context.label_space.targets(examples.labels, context.classes)
        costs = self.settings.c * (np.ones(size) if examples.weights is None else examples.weights)
        solution = DesignMatrix([self._features(examples.batch)]).fit_svms(
            np.arange(size),
            np.ascontiguousarray(targets),
            costs.astype(np.float32),
            tolerance=_TOLERANCE,
            seed=context.seed,
            threads=context.threads,
        )
        is_constant = targets.all(axis=0) | ~targets.any(axis=0)
        solution[:, is_constant] = 0
        solution[-1, is_constant] = np.where(targets.any(axis=0), 1, -1)[is_constant] * _SURE_MARGIN
        return solution[:-1], solution[-1]

    def calibrate(self, validation: Examples) -> None:
        margins = self.logits(validation.batch) / self._scale
        self._scale = fitted_scale(margins, validation.labels, self.context.label_space)

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        margins = self._features(batch) @ self._weights + self._bias
        if self._unknown:
            ngrams = self._unknown.features(batch.raw or new_texts(batch), self._idf)
            margins += ngrams @ self._ngram_weights
        return np.asarray(self._scale * margins)

    def contributions(self, document: Batch) -> Contributions:
        features = self._features(document)
        values = self._scale * features.data[:, None] * self._weights[features.indices]
        by_token = {}
        if self._unknown:
            words, ngrams = self._unknown.by_word(new_texts(document)[0], self._idf)
            by_token = dict(zip(words, self._scale * (ngrams @ self._ngram_weights), strict=True))
        bias = self._scale * self._bias
        return Contributions(features.indices, values, bias, "the class's bias", by_token)

    def shareable_state(self, corpus: EncodedCorpus) -> Arrays:
        withheld = corpus.vocabulary.withheld
        assert withheld is not None
        return self.state_dict() | {"weights": without_rows(self._weights, withheld)}

    def state_dict(self) -> Arrays:
        scale = np.array([self._scale])
        state = {"idf": self._idf, "weights": self._weights, "bias": self._bias, "scale": scale}
        if self._unknown:
            state |= self._unknown.state_dict() | {"ngram_weights": self._ngram_weights}
        return state

    def load_state_dict(self, state: Arrays) -> None:
        self._idf, self._weights, self._bias = state["idf"], state["weights"], state["bias"]
        self._scale = state["scale"].item()
        self._unknown = UnknownWords.restore(self.context.vocabulary, state)
        if self._unknown:
            self._ngram_weights = state["ngram_weights"]

    def _features(self, batch: Batch) -> csr_array:
        if self._unknown:
            batch = self._unknown.removed_from(batch)
        return tf_idf(batch.tokens, self._idf, self.context.threads).sorted_indices()
