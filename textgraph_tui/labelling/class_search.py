"""Finding a class among many from a few typed letters."""

from collections.abc import Iterable

import regex

_WORD = regex.compile(r"\p{Lu}?[\p{Ll}\p{M}]+|\p{Lu}+(?!\p{Ll})|[\p{L}\p{M}]+|\p{N}+")


def matching_classes(typed: str, classes: Iterable[str]) -> list[str]:
    """The classes that match, the closest first, and in their given order among equals.

    The name itself comes first, then names with a word that starts with each typed word (so that
    "ca ar" finds card_arrival), then names that contain what was typed. Case is ignored.
    """
    folded, prefixes = typed.casefold(), _words(typed)

    def rank(name: str) -> int | None:
        words = _words(name)
        tests = (
            name == typed,
            name.casefold() == folded,
            bool(prefixes) and prefixes == words,
            bool(prefixes) and all(any(w.startswith(each) for w in words) for each in prefixes),
            folded in name.casefold(),
        )
        return tests.index(True) if any(tests) else None

    ranks = {name: found for name in classes if (found := rank(name)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def _words(name: str) -> list[str]:
    """Split at spaces, punctuation and the humps of camelCase."""
    return [word.casefold() for word in _WORD.findall(name)]
