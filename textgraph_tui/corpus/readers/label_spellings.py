"""Different spellings of one label: spaces around it, Unicode forms, 1 and 1.0, true and TRUE."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from textgraph_tui.classification.labels import Label, label_set, names_in, normalized
from textgraph_tui.corpus.documents import Document
from textgraph_tui.events import Listener, Notice
from textgraph_tui.utils.display import listing

_INTEGER = re.compile(r"(-?\d+)(?:\.0*)?")
_NUMBER = re.compile(r"-?\d+(\.\d*)?")
_BOOLEAN_SPELLINGS = {"true": "1", "false": "0"}
_YES_OR_NO = {"true", "false", "yes", "no", "y", "n", "t", "f"}
_LITERALLY = "To keep each as it is, give --literal-labels."


def merge_spellings(labels: dict[str, Label], report: Listener) -> dict[str, Label]:
    """Return the labels, by the same keys, with one spelling for each name."""
    names = {name for label in labels.values() for name in names_in(label)}
    composed = {name: normalized(name.strip()) for name in names}
    labels = {cell: _respelled(label, composed) for cell, label in labels.items()}
    names = set(composed.values())
    if not (twins := [group for group in _group_spellings(names).values() if len(group) > 1]):
        return labels
    shown = listing((" / ".join(group) for group in twins), 5)
    report(Notice(f"These spellings are read as one label each: {shown}. {_LITERALLY}"))
    kept = {name: min(group, key=_plainness) for group in twins for name in group}
    return {cell: _respelled(label, kept) for cell, label in labels.items()}


def _plainness(name: str) -> tuple[bool, bool, int]:
    return not name.isalpha(), name != name.lower(), len(name)


def spelled_as(documents: Iterable[Document], classes: Sequence[str]) -> Iterator[Document]:
    """Give each label the spelling that a model has for it, so that 1.0 counts as its class 1."""

    @cache
    def spelling(name: str) -> str:
        if name in classes:
            return name
        group = next(each for each in _group_spellings({name, *classes}).values() if name in each)
        return next((each for each in group if each != name), name)

    for document in documents:
        changed = {
            name: own for name in names_in(document.label) if (own := spelling(name)) != name
        }
        if changed and document.label:
            document = document._replace(label=_respelled(document.label, changed))
        yield document


def _group_spellings(names: set[str]) -> dict[str, list[str]]:
    """Group 1 with 1.0, and true with TRUE, if all the names are numbers or booleans."""
    groups = defaultdict(list)
    is_typed = all(_NUMBER.fullmatch(name) or name.lower() in _YES_OR_NO for name in names)
    for name in sorted(names):
        key = normalized(name.strip())
        if is_typed:
            integer = _INTEGER.fullmatch(name)
            key = integer[1] if integer else _BOOLEAN_SPELLINGS.get(name.lower(), name.lower())
        groups[key].append(name)
    return groups


def _respelled(label: Label, names: Mapping[str, str]) -> Label:
    """Return the label with each name that is a key of `names` replaced by its value."""
    if isinstance(label, str):
        return names.get(label, label)
    return label_set(names.get(name, name) for name in label)
