"""Rows from pandas, Polars and PyArrow frames, and from Hugging Face datasets."""

from collections.abc import Iterator, Mapping
from typing import Any

import narwhals as nw

from textgraph_tui.corpus.documents import split_in_name
from textgraph_tui.corpus.readers.arrow import with_class_label_names
from textgraph_tui.corpus.readers.columns import is_usual_name
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted


def frame_rows(data: object) -> Rows | None:
    """Return the rows of a frame, a Dataset or a DatasetDict, or None for anything else.

    A ClassLabel becomes its name. A frame's only column is its text, whatever it is called.
    """
    if _is_dataset(data):
        return _dataset_rows(data)
    if isinstance(data, Mapping) and data and all(map(_is_dataset, data.values())):
        return (row for name, part in data.items() for row in _split_rows(str(name), part))
    try:
        frame = nw.from_native(_with_named_index(data), pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError("The frame has columns that share a name. Rename them.") from error
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return _rows(frame) if isinstance(frame, nw.DataFrame) else None


def _with_named_index(data: Any) -> Any:
    if nw.dependencies.is_pandas_dataframe(data):
        names = [name for name in data.index.names if name is not None and name not in data]
        return data.reset_index(names) if names else data
    return data


def _rows(frame: nw.DataFrame[Any]) -> Iterator[dict[str, object]]:
    columns = {str(column.name): column.to_list() for column in frame.iter_columns()}
    if len(columns) == 1:
        columns = {"text": next(iter(columns.values()))} | columns
    for cells in zip(*columns.values(), strict=True):
        yield dict(zip(columns, cells, strict=True))


def _is_dataset(data: object) -> bool:
    return isinstance(getattr(data, "features", None), Mapping)


def _dataset_rows(dataset: Any) -> Iterator[dict[str, object]]:
    # A list of classes has its ClassLabel as `feature`.
    features = {name: getattr(each, "feature", each) for name, each in dataset.features.items()}
    classes = {name: each.names for name, each in features.items() if hasattr(each, "names")}
    for number, row in enumerate(dataset):
        yield with_class_label_names(dict(row), classes, f"Item {number}")


def _split_rows(name: str, dataset: Any) -> Iterator[dict[str, object]]:
    is_pool = name.lower() in ("unsupervised", "unlabelled", "unlabeled")
    if (split := split_in_name(name)) is None and not is_pool:
        raise InputError(
            f"The dataset has a split {quoted(name)}. Name each train, validation, test or "
            "unlabelled, or give one of them."
        )
    for row in _dataset_rows(dataset):
        own = {key: cell for key, cell in row.items() if not is_usual_name(key, ["split"])}
        yield own | {"split": None if split is None else split.title}
