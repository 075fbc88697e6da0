"""A document's label: one name, or in a multi-label corpus any number of them."""

import unicodedata
from collections.abc import Callable, Iterable

# The names of a set are sorted, so that equal sets are equal.
Label = str | tuple[str, ...]

# The class of texts that belong to no other. They need have nothing in common.
NONE_OF_THESE = "none of these"


def is_none_of_these(name: str) -> bool:
    """Whether a class's name is NONE_OF_THESE, in any case and with any separator of words."""
    return name.casefold().replace("_", " ").replace("-", " ").split() == NONE_OF_THESE.split()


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
