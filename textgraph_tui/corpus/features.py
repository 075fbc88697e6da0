"""Categorical features, as reserved tokens at the start of a document's text.

The column `channel` with the value `web` becomes `⟦channel=web⟧`, which the default tokeniser keeps
as the one token `channel=web`. Every model, encoder and explanation therefore sees it.
"""

import re
from collections.abc import Mapping

_OPEN, _CLOSE = "⟦", "⟧"
_PART = rf"[^\s{_OPEN}{_CLOSE}=]+"

_RESERVED = re.compile(rf"[\s{_OPEN}{_CLOSE}=]+")
_PREFIX = re.compile(rf"(?:{_OPEN}{_PART}={_PART}{_CLOSE} )*")
_FLOAT_ZEROS = re.compile(r"^(-?\d+)\.0*$")  # a missing value makes pandas write 3 as 3.0


def feature_prefix(features: Mapping[str, str]) -> str:
    """Return the tokens for these values by column, each followed by a space.

    An empty value has no token.
    """
    return "".join(
        f"{_OPEN}{_word(name.replace('-', ' ')).casefold()}={_word(value)}{_CLOSE} "
        for name, value in features.items()
        if value.strip()
    )


def as_feature_token(word: str) -> str:
    """The word in the brackets within which `name=value` is one token."""
    return f"{_OPEN}{word}{_CLOSE}"


def split_feature_tokens(text: str) -> tuple[str, str]:
    """The feature tokens at the start of a text, and the rest of it."""
    end = match.end() if (match := _PREFIX.match(text)) else 0
    return text[:end], text[end:]


def has_feature_tokens(text: str) -> bool:
    """Whether a text begins with a feature's token."""
    return text.startswith(_OPEN)


def without_feature_tokens(text: str, columns: Mapping[str, str]) -> str:
    """Return the text as it was written, given its row's other columns."""
    if has_feature_tokens(text):
        tokens = {feature_prefix({name: value}) for name, value in columns.items()}
        while (token := text.partition(" ")[0] + " ") in tokens:
            text = text.removeprefix(token)
            tokens.remove(token)
    return text


def _word(cell: str) -> str:
    return _RESERVED.sub("_", _FLOAT_ZEROS.sub(r"\1", cell.strip()))
