"""The yardstick: TF-IDF and a linear SVM, one class against the rest.

    x_w ∝ (1 + ln tf) (1 + ln((1 + N) / (1 + df))), at unit length;   z = s (x W + b)

N and df count only the documents that it is fitted on, and other words are ignored. The scale s
turns margins into probabilities and is fitted on validation. The SVM is then fitted again with the
validation labels added, as it would be by anyone who used it alone.
"""

import warnings
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import log_softmax

from textgraph_tui.graphs.builder import term_counts
from textgraph_tui.graphs.matrices import unit_rows
from textgraph_tui.hyperparameters import LinearSettings
from textgraph_tui.models.base import Batch, Contributions, Examples, Model, Stage, Step, Task
from textgraph_tui.runs.arrays import Arrays

# Margins lie near ±1, which unscaled would make every answer look like a guess.
_SCALE_WITHOUT_VALIDATION = 3.0
# A class that the examples lack gets the margin that an SVM gives a sure "no".
_ABSENT_MARGIN = -1.0


class Linear(Model[LinearSettings]):
    _idf: NDArray[np.float32]
    _weights: NDArray[np.float32]  # words by classes
    _bias: NDArray[np.float32]
    _scale = _SCALE_WITHOUT_VALIDATION

    def stages(self, task: Task) -> Iterator[Stage]:
        def epoch() -> Iterator[Step]:
            self.refit(task.training)
            yield Step.scoring(self, task.training)

        yield Stage("fitting", epoch)

    def refit(self, examples: Examples) -> bool:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.svm import LinearSVC

        counts = term_counts(examples.batch.tokens, self.context.threads)
        frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + frequencies))
        self._idf = np.where(frequencies > 0, idf, 0).astype(np.float32)
        self._weights = np.zeros((counts.shape[1], self.context.classes), np.float32)
        self._bias = np.full(self.context.classes, _ABSENT_MARGIN, np.float32)
        present = np.unique(examples.labels)
        if len(present) == 1:
            self._bias[present] = -_ABSENT_MARGIN
            return True

        svm = LinearSVC(C=self.settings.c, dual=True, random_state=self.context.seed)
        with warnings.catch_warnings():
            # The first names a setting that we do not offer, and `check` covers the second.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            svm.fit(self._features(examples.batch), examples.labels)
        signs = [-1, 1] if len(present) == 2 else 1  # two classes share one margin
        self._weights[:, present] = svm.coef_.T * signs
        self._bias[present] = svm.intercept_ * signs
        return True

    def calibrate(self, validation: Examples) -> None:
        from scipy.optimize import minimize_scalar

        margins = self.logits(validation.batch) / self._scale
        count, classes = margins.shape
        # Platt's softened targets keep the scale finite when every answer is right.
        targets = np.full(margins.shape, 1 / (count + 2) / (classes - 1))
        targets[np.arange(count), validation.labels] = (count + 1) / (count + 2)
        self._scale = minimize_scalar(
            lambda scale: -np.sum(targets * log_softmax(scale * margins, axis=1)), bounds=(0.1, 50)
        ).x.item()

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        return np.asarray(self._scale * (self._features(batch) @ self._weights + self._bias))

    def contributions(self, document: Batch) -> Contributions:
        features = self._features(document)
        values = self._scale * features.data[:, None] * self._weights[features.indices]
        return Contributions(features.indices, values, self._scale * self._bias, "the class's bias")

    def state(self) -> Arrays:
        scale = np.array([self._scale])
        return {"idf": self._idf, "weights": self._weights, "bias": self._bias, "scale": scale}

    def load_state(self, state: Arrays) -> None:
        self._idf, self._weights, self._bias = state["idf"], state["weights"], state["bias"]
        self._scale = state["scale"].item()

    def _features(self, batch: Batch) -> csr_array:
        features = term_counts(batch.tokens, self.context.threads)
        features.data = (1 + np.log(features.data)) * self._idf[features.indices]
        features.eliminate_zeros()
        return unit_rows(features)
