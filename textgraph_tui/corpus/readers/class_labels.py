"""Hugging Face's ClassLabel feature: integers that stand for names, and -1 for no label."""

from collections.abc import Mapping
from typing import Any

from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted


def class_names(features: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the names of each ClassLabel column, or list of them, in `Features.to_dict()`."""
    found = {}
    for column, feature in features.items():
        match feature:
            case {"names": [*names]} | {"feature": {"names": [*names]}} | [{"names": [*names]}]:
                found[column] = list(map(str, names))
    return found


def with_class_names(
    cells: dict[str, Any], classes: Mapping[str, list[str]], place: str
) -> dict[str, Any]:
    """Replace a row's class numbers by their names, in place."""

    def name(column: str, value: object) -> object:
        if hasattr(value, "tolist"):  # a dataset may be formatted as arrays or tensors
            value = value.tolist()
        if isinstance(value, list):
            return [name(column, each) for each in value]
        if not isinstance(value, int):
            return value
        if value >= len(classes[column]):
            raise InputError(
                f"{place}: {quoted(column)} is {value}, but only {len(classes[column])} classes "
                "have names. Correct the value or the dataset's features."
            )
        return None if value < 0 else classes[column][value]

    for column in classes.keys() & cells.keys():
        cells[column] = name(column, cells[column])
    return cells
