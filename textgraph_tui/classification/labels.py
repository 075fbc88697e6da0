"""A document's label: one name, or in a multi-label corpus any number of them."""

import re
import unicodedata
from collections.abc import Callable, Iterable

# The names of a set are sorted, so that equal sets are equal.
Label = str | tuple[str, ...]

# The class of texts that belong to no other. They need have nothing in common.
NONE_OF_THESE = "none of these"
# A handful of labels cannot show a catch-all: by chance, some class of many always looks like one.
_CATCH_ALLS = NONE_OF_THESE, "none of the above", "other", "others", "out of scope", "oos"
_LETTERS = re.compile(r"[^\W\d_]+")


def is_none_of_these(name: str) -> bool:
    """Whether a class's name is NONE_OF_THESE, in any case and with any separator of words."""
    return _wording(name) == NONE_OF_THESE


def is_catch_all(name: str) -> bool:
    """Whether a class's name says that it is for the texts that fit no other."""
    return _wording(name) in _CATCH_ALLS


def catch_all_among(classes: Iterable[str]) -> str | None:
    """The class for the texts that fit no other. NONE_OF_THESE goes before any other such name."""
    names = filter(is_catch_all, classes)
    return min(names, key=lambda name: _CATCH_ALLS.index(_wording(name)), default=None)


def _wording(name: str) -> str:
    return " ".join(_LETTERS.findall(name)).casefold()


def normalized(name: str) -> str:
    """The name in Unicode's composed form (NFC), so that café has one spelling."""
    return unicodedata.normalize("NFC", name)


def label_set(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({name for name in names if name.strip()}))


def names_in(label: Label | None) -> tuple[str, ...]:
    if label is None:
        return ()
    return (label,) if isinstance(label, str) else label


def with_names_mapped(label: Label, rename: Callable[[str], str]) -> Label:
    """The label with each of its names replaced by what `rename` gives for it."""
    return rename(label) if isinstance(label, str) else label_set(map(rename, label))


def shown(label: Label) -> str:
    return ", ".join(names_in(label)) or "(none)"


def from_json(stored: str | list[str] | None) -> Label | None:
    return tuple(stored) if isinstance(stored, list) else stored
