"""Validating and converting the estimator's X, y and sample_weight."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from textgraph_tui.classification.labels import Label
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.cells import is_missing
from textgraph_tui.corpus.in_memory import InMemory, as_rows
from textgraph_tui.corpus.readers.columns import ColumnFinder, is_usual_name
from textgraph_tui.errors import InputError


def check_rows(
    X: InMemory, text_column: str | Sequence[str] | None, feature_column: str | Sequence[str] | None
) -> list[dict[str, object]]:
    """X as rows, without any column that would be taken for the label or the split."""
    reading = ReadSettings(text_column, feature_column=feature_column)
    width = len(getattr(X, "column_names", getattr(X, "columns", ())))
    is_records = isinstance(X, list) and bool(X) and isinstance(X[0], dict)
    if width < 2 and not (is_records or hasattr(X, "features")):
        name = next(iter(reading.text_column), "text")
        return [{name: text} for text in _texts(X)]
    rows = list(as_rows(X))
    try:
        ColumnFinder("X", reading, ("text",)).positions(list(rows[0] if rows else ["text"]))
    except InputError as error:
        raise ValueError(
            f"X should have one column of texts, or those that text_column names. {error}"
        ) from error
    return [
        {
            name: cell
            for name, cell in row.items()
            if name in reading.named_columns or not is_usual_name(name, ["label", "split"])
        }
        for row in rows
    ]


def _texts(given: Iterable[str]) -> list[str]:
    if isinstance(given, str):
        raise ValueError("X should be several texts. Put this one in a list.")
    texts = list(given)
    if len(shape := getattr(given, "shape", ())) > 1:  # iterating over a table gives its names
        if shape[1:] != (1,):
            raise ValueError(f"X should have one column of texts, and has the shape {shape}.")
        texts = list(np.asarray(given, dtype=object).ravel())
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(f"Item {number} of X is a {type(text).__name__}, not a text.")
    return texts


def without_missing(y: Any) -> tuple[Any, Any]:
    """An index of the texts that have a label, and their labels."""
    given = np.asarray(y, dtype=object)
    if given.ndim == 0 or given.shape[1:] not in ((), (1,)):  # sparse, or an indicator matrix
        return slice(None), y
    labelled = [at for at, label in enumerate(given.ravel()) if not is_missing(label)]
    if not labelled:
        raise ValueError("Every label in y is missing. Give some of the texts a label.")
    return (slice(None), y) if len(labelled) == len(given) else (labelled, given[labelled].tolist())


def check_labels(y: ArrayLike) -> tuple[NDArray[Any], list[Label | None]]:
    """The classes, and each text's label as the run has it."""
    labelled, known = without_missing(y)
    if type_of_target(known) == "multilabel-indicator":
        rows = csr_array(check_array(y, accept_sparse=True) > 0).toarray()
        return np.arange(rows.shape[1]), [tuple(map(str, np.flatnonzero(row))) for row in rows]
    check_classification_targets(known)
    classes, inverse = np.unique(column_or_1d(known, warn=True), return_inverse=True)
    labels = np.full(len(np.asarray(y, dtype=object)), None)
    labels[labelled] = np.array(list(map(class_name, classes)), dtype=object)[inverse]
    return classes, labels.tolist()


def check_weights(given: ArrayLike, count: int) -> list[float]:
    """A weight for each of `count` texts, or a ValueError."""
    weights = np.full(count, given, float) if np.ndim(given) == 0 else np.asarray(given, float)
    if weights.shape != (count,):
        raise ValueError(f"sample_weight has the shape {weights.shape}, and X has {count} texts.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("sample_weight should be finite and not negative, and not all zero.")
    return list(weights.tolist())


def class_name(label: object) -> str:
    """In a run, a blank label would be none."""
    return str(label) if str(label).strip() else repr(str(label))
