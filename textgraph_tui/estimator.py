"""Any of the models as a scikit-learn classifier of texts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import logit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from textgraph_tui.api.estimator_inputs import (
    check_labels,
    check_rows,
    check_weights,
    class_name,
    without_missing,
)
from textgraph_tui.api.inputs import StrPath, named_inputs
from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.options import Value
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import (
    IN_MEMORY,
    ComputeSettings,
    GraphSettings,
    ProtocolSettings,
    ReadSettings,
)
from textgraph_tui.corpus.in_memory import InMemory, are_plain_texts, documents_to_predict
from textgraph_tui.nn.devices import is_usable
from textgraph_tui.pipeline.train import train_in_memory
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.runs.in_memory import UnsavedRun, contents_of_files
from textgraph_tui.runs.journal import curves_in
from textgraph_tui.runs.model_file import ModelContents
from textgraph_tui.training.fitted import BATCH_SIZE, FittedModel
from textgraph_tui.utils.arrays import Floats
from textgraph_tui.utils.paths import user_path

_WEIGHT = "sample_weight"
_GRAPH = ("preset", "min_count", "max_words", "window", "counting", "min_pmi", "top_k", "weighting")


class TextGraphClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """The parameters are the flags of `textgraph train`, and `settings` are those of `--set`.

    A search reaches one of the settings as `settings__NAME`. `fit` validates on a tenth of its
    texts, and those that it labels later are folded into the graph, so scores are inductive.

    `X` is a sequence of texts, or a data frame whose columns are found as a file's are.
    """

    _loaded: FittedModel | None = None
    _run: UnsavedRun | None = None  # with the documents, which a pickle leaves out

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        settings: Mapping[str, Value] | None = None,
        preset: str | None = None,
        min_count: int | None = None,
        max_words: int | None = None,
        window: int = GraphSettings.window,
        counting: str | None = None,
        min_pmi: float = GraphSettings.min_pmi,
        top_k: int | None = None,
        weighting: str | None = None,
        vectors: str | None = None,
        encoder: str | None = None,
        threads: int | None = None,
        device: str = ComputeSettings.device,
        random_state: int | np.random.RandomState | None = 0,
        text_column: str | Sequence[str] | None = None,
        feature_column: str | Sequence[str] | None = None,
        raw_text: bool = False,
    ) -> None:
        self.model, self.settings = model, settings
        self.preset, self.min_count, self.max_words = preset, min_count, max_words
        self.window, self.counting, self.weighting = window, counting, weighting
        self.min_pmi, self.top_k = min_pmi, top_k
        self.vectors, self.encoder = vectors, encoder
        self.threads, self.device, self.random_state = threads, device, random_state
        self.text_column, self.feature_column = text_column, feature_column
        self.raw_text = raw_text

    def set_params(self, **params: Any) -> Self:
        own = {key: params.pop(key) for key in list(params) if key.startswith("settings__")}
        super().set_params(**params)
        if own:
            named = {key.removeprefix("settings__"): value for key, value in own.items()}
            self.settings = {**(self.settings or {}), **named}
        return self

    def fit(self, X: InMemory, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the model.

        Args:
            X: The texts, or a table that has them.
            y: A label for each text, or a row of zeros and ones. A text whose label is None or
                NaN is unlabelled, and a semi-supervised model still learns from it.
            sample_weight: Scales each text's term in the training loss. Only the ratios count.
        """
        rows = check_rows(X, self.text_column, self.feature_column)
        classes, labels = check_labels(y)
        check_consistent_length(rows, labels)
        for row, label in zip(rows, labels, strict=True):
            row.update(label=label, split=None if label is None else "train")
        if sample_weight is not None:
            for row, weight in zip(rows, check_weights(sample_weight, len(rows)), strict=True):
                row[_WEIGHT] = weight
        request = TrainRequest.of(
            IN_MEMORY,
            ReadSettings(
                self.text_column,
                feature_column=self.feature_column,
                id_column="",
                weight_column=None if sample_weight is None else _WEIGHT,
                multi_label=any(isinstance(label, tuple) for label in labels),
                literal_labels=True,
                raw_text=self.raw_text,
            ),
            GraphSettings(**{name: getattr(self, name) for name in _GRAPH}),
            ProtocolSettings(seed=self._seed()),
            self._compute,
            *named_inputs(self.vectors, self.encoder),
            model=self.model,
            settings=self.settings,
        )
        run = train_in_memory(request, rows)
        if not run.result.completed:
            raise KeyboardInterrupt
        self.model_file_, self.curves_ = run.contents().to_bytes(), run.curves()
        self.classes_, self._loaded, self._run = classes, None, run.unsaved()
        return self

    def predict_proba(self, X: InMemory) -> Floats:
        """Each class's probability, of shape (texts, `classes_`)."""
        return self._by_class(self._probabilities(X))

    def predict_log_proba(self, X: InMemory) -> Floats:
        """The logarithm of `predict_proba`, which is finite even where that is zero."""
        return np.log(np.maximum(self.predict_proba(X), np.finfo(np.float32).tiny))

    def decision_function(self, X: InMemory) -> Floats:
        """`predict_log_proba`, but log odds for several labels or the second of two classes."""
        # scikit-learn's scorers would take two labels' `predict_proba` for that of two classes.
        if self._fitted().thresholds:
            tiny = np.finfo(np.float32)
            return np.asarray(logit(self.predict_proba(X).clip(tiny.tiny, 1 - tiny.epsneg)))
        scores = self.predict_log_proba(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: InMemory) -> NDArray[Any]:
        probabilities = self._probabilities(X)
        if thresholds := self._fitted().thresholds:
            return self._by_class(thresholds.choose(probabilities)).astype(np.int64)
        return np.asarray(self.classes_[self._by_class(probabilities).argmax(axis=1)])

    def score(self, X: InMemory, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the texts that have a label."""
        labelled, known = without_missing(y)
        weights = None if sample_weight is None else np.asarray(sample_weight)[labelled]
        return float(accuracy_score(known, self.predict(X)[labelled], sample_weight=weights))

    def save(self, folder: StrPath) -> None:
        """Write a run, which the commands and the app can open.

        A pickle holds no training text, so after unpickling the run has no documents.
        """
        run = self._run or UnsavedRun.without_documents(self._contents(), self.curves_)
        run.save(user_path(Path(folder)))

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()
        return {key: state[key] for key in state if key not in ("_loaded", "_run")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state, files = migrations.estimator(state)
        super().__setstate__(state)
        if files:
            self.model_file_ = contents_of_files(files).to_bytes()
            self.curves_ = curves_in(files[layout.EVENTS])
            self._run = UnsavedRun(files) if layout.DOCUMENTS in files else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def _compute(self) -> ComputeSettings:
        return ComputeSettings(self.threads, self.device)

    @property
    def _compute_to_predict(self) -> ComputeSettings:
        """The hardware for prediction.

        The GPU that it was fitted on may be missing or busy by now.
        """
        if self.device.startswith("cuda") and not is_usable(self.device):
            return ComputeSettings(self.threads, "auto")
        return self._compute

    def _seed(self) -> int:
        """An integer is the seed itself. Otherwise it is drawn, for None from NumPy's generator."""
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _contents(self) -> ModelContents:
        check_is_fitted(self, "model_file_")
        return ModelContents.from_bytes(self.model_file_, "The pickled estimator")

    def _fitted(self) -> FittedModel:
        if self._loaded is None:
            self._loaded = StoredModel(self._contents(), self._compute_to_predict)
        return self._loaded

    def _probabilities(self, X: InMemory) -> Floats:
        fitted, numbered = self._fitted(), ReadSettings(id_column="")
        texts = X.tolist() if getattr(X, "ndim", None) == 1 and hasattr(X, "tolist") else X
        if not (are_plain_texts(texts, fitted.pipeline.reading) and texts):
            rows = check_rows(X, self.text_column, self.feature_column)
            documents = documents_to_predict(rows, fitted.pipeline.reading, numbered)
            texts = [each.text for each in documents]
        starts = range(0, max(1, len(texts)), BATCH_SIZE)
        return np.vstack([fitted.probabilities(texts[at : at + BATCH_SIZE]) for at in starts])

    def _by_class(self, values: NDArray[Any]) -> NDArray[Any]:
        columns = {name: column for column, name in enumerate(map(class_name, self.classes_))}
        placed = np.zeros((len(values), len(columns)), values.dtype)
        placed[:, [columns[name] for name in self._fitted().classes]] = values
        return placed
