"""A user's regular expression, with limits on what it may cost to compile and to apply."""

import math
import time
from collections.abc import Iterable

import regex

from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

_MAX_LENGTH = 10_000
# Compiling writes out each repeat's least count, which takes about 300 bytes a character.
_MAX_WRITTEN_OUT = 250_000
# A verbose pattern may have spaces and comments anywhere, even within a count.
_GAP = r"(?:\s|#.*)*+"
_REPEAT = regex.compile(rf"(?P<group>\){_GAP})?(?:\+|\{{(?P<count>(?:{_GAP}[0-9])+))")
# Full case folding turns each set of characters into a hundred alternatives.
_FULL_CASE_FOLDING, _FOLDING_FACTOR = regex.compile(r"\(\?[\w\s]*(f|V1)[\w\s-]*[:)]"), 20

# In CPU seconds. A batch of texts has the first, and each text adds its own.
_SECONDS_TO_SPARE = 1.0
_SECONDS_PER_TEXT, _SECONDS_PER_CHARACTER, _MAX_SECONDS_PER_TEXT = 1e-4, 2e-6, 4.0
# A group that calls itself before it consumes a character fills about a gigabyte a second.
_CALL = regex.compile(rf"\({_GAP}\?{_GAP}(?:[R&0-9]|[+-]{_GAP}[0-9]|P{_GAP}[>&])")
_MAX_SECONDS_WITH_CALLS = 0.15


class Pattern:
    """A regular expression in which `^` and `$` match at each line, as headers are lines.

    Raises:
        InputError: It is not valid, matches empty text, or would take much memory to compile.
    """

    def __init__(self, source: str) -> None:
        self.source = source
        if len(source) > _MAX_LENGTH or _written_out(source) > _MAX_WRITTEN_OUT:
            raise InputError(
                f"The pattern {quoted(source)} is too large once its repeats are written out. "
                "Give smaller counts, or several shorter patterns."
            )
        try:
            self._compiled = regex.compile(source, regex.MULTILINE, cache_pattern=False)
        except Exception as error:  # its parser raises half a dozen kinds besides regex.error
            raise InputError(
                f"{quoted(source)} is not a regular expression ({error}). "
                "Put a backslash before a character that is meant literally."
            ) from error
        self._max_seconds = _MAX_SECONDS_WITH_CALLS if _CALL.search(source) else math.inf
        if self.replace([""], "found") != [""]:
            raise InputError(
                f"The pattern {quoted(source)} matches empty text. Make it match a character."
            )

    def replace(self, texts: Iterable[str], replacement: str = " ") -> list[str]:
        """Replace every match in each text, within a time that is linear in their length.

        Raises:
            InputError: The texts so far have taken longer than they may.
        """
        replaced, spare = [], _SECONDS_TO_SPARE
        for text in texts:
            own = _SECONDS_PER_TEXT + _SECONDS_PER_CHARACTER * len(text)
            allowed = spare + min(own, _MAX_SECONDS_PER_TEXT)
            started = time.thread_time()
            replaced.append(self._replace_one(text, replacement, min(allowed, self._max_seconds)))
            # Quick texts save nothing up, or a slow stretch after them would be found late.
            spare = min(allowed - (time.thread_time() - started), _SECONDS_TO_SPARE)
            if spare < 0:
                raise self._too_slow()
        return replaced

    def _replace_one(self, text: str, replacement: str, seconds: float) -> str:
        started = time.thread_time()
        while True:
            try:
                return self._compiled.sub(replacement, text, timeout=seconds)
            except MemoryError as error:
                raise self._too_slow() from error
            except TimeoutError as error:
                # Its timer also runs while the process is suspended, or waits for a core.
                if time.thread_time() - started > seconds / 2:
                    raise self._too_slow() from error

    def _too_slow(self) -> InputError:
        return InputError(
            f"The pattern {quoted(self.source)} takes too long on this text. "
            "Use one with no nested repeats in its place."
        )


def _written_out(source: str) -> int:
    """An upper bound on the pattern's length with its repeats written out.

    It needs no parsing, since it takes every repeated group to lie within every other.
    """
    of_groups, of_characters = list[int](), [1]
    for repeat in _REPEAT.finditer(source):
        digits = regex.sub("[^0-9]", "", repeat["count"] or "1")
        copies = int(digits.lstrip("0")[:12] or 0) + 1
        (of_groups if repeat["group"] else of_characters).append(copies)
    folding = _FOLDING_FACTOR if _FULL_CASE_FOLDING.search(source) else 1
    return len(source) * max(of_characters) * math.prod(of_groups) * folding
