"""Parsing one label cell that holds a list, a vector or an object."""

import ast
import re
import warnings
from collections.abc import Mapping
from contextlib import suppress

from textgraph_tui.corpus.cells import JSON_DECODER, cell_text

# A list keeps the cell's order, since it may be a vector. A set holds names for certain.
Parsed = list[str] | frozenset[str]

_ATOM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[-+]?\d[\d.e+-]*|True|False|TRUE|FALSE"""
_ITEM = re.compile(rf"np\.\w+\(({_ATOM})\)|({_ATOM})")
_BRACKETS = re.compile(r"\[(.*)\]|\{(.*)\}|c\((.*)\)|\((.*[,'].*)\)|(?:set|character)\(0?\)", re.S)
_BITS = re.compile(r"[01](?:\.0*)?(?:[,; ] ?[01](?:\.0*)?){2,}")
_PARSE_ERRORS = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
_BOOLEANS = {"true": 1.0, "false": 0.0}


def complement(name: str) -> str:
    """The negative class of a task that has a single label."""
    return f"not {name}"


def parse_cell(cell: str) -> Parsed | None:
    """Return the items of a cell as JSON, Python, NumPy or R writes them, or None if it has none.

    An object is Label Studio's `{"choices": [...]}`, or a score for each name as in spaCy's `cats`.
    """
    cell = cell.strip()
    if _BITS.fullmatch(cell):
        return re.split("[,; ]+", cell)
    if not (match := _BRACKETS.fullmatch(cell)):
        return None
    body = next(filter(None, match.groups()), "")
    with suppress(*_PARSE_ERRORS):
        return _items(JSON_DECODER.decode(cell))
    with suppress(*_PARSE_ERRORS), warnings.catch_warnings(action="ignore"):
        # NumPy writes no commas, and Python would join ['a' 'b'] into one string.
        if not _ITEM.sub("", body).strip(", \n"):
            return [_unquoted(wrapped or bare) for wrapped, bare in _ITEM.findall(body)]
        return _items(ast.literal_eval(cell))
    return None


def parse_unquoted(cell: str) -> list[str] | None:
    """Return the items of `[a, b]` or `{a,b}`, as Spark and PostgreSQL write them."""
    if match := re.fullmatch(r"\[([^][{}]*)\]|\{([^][{}:]*)\}", cell.strip()):
        items = (match[1] or match[2] or "").split(",")
        return [item.strip().strip('"') for item in items if item.strip()]
    return None


def label_studio_names(value: Mapping[str, object]) -> list[str] | None:
    """Return the answer to a Choices, Taxonomy or Rating control. A path is joined with " > "."""
    answer = value.get("choices") or value.get("taxonomy") or value.get("rating")
    if answer is None or (not isinstance(answer, list) and "rating" not in value):
        return None
    return [
        " > ".join(map(cell_text, each)) if isinstance(each, list) else str(cell_text(each))
        for each in (answer if isinstance(answer, list) else [answer])
    ]


def score(cell: str) -> float | None:
    """Return a number from 0 to 1, or a boolean as one, or else None."""
    try:
        value = _BOOLEANS[cell.lower()] if cell.isalpha() else float(cell)
    except (KeyError, ValueError):
        return None
    return value if 0 <= value <= 1 else None


def positive_names(scores: Mapping[str, float]) -> frozenset[str]:
    """The best name of a probability distribution, or else each that scores 0.5 or more."""
    if len(scores) > 1 and abs(sum(scores.values()) - 1) < 0.02:
        return frozenset([max(scores, key=scores.__getitem__)])
    return frozenset(name for name, value in scores.items() if value >= 0.5)


def _items(value: object) -> Parsed | None:
    if isinstance(value, dict):
        return _items_of_object(value)
    if not isinstance(value, list | tuple):
        return None
    if not any(isinstance(each, list | tuple | dict) for each in value):
        return [str(cell_text(each)) for each in value]
    parts = [_items_of_object(each) if isinstance(each, dict) else None for each in value]
    return None if None in parts else frozenset(name for part in parts for name in part or ())


def _items_of_object(value: dict[str, object]) -> Parsed | None:
    if not value or value.get("choices") == []:
        return []
    if names := label_studio_names(value):
        return frozenset(names)
    if name := cell_text(value.get("label", value.get("name"))):  # as in {"label": "a", "value": 1}
        weight = score(cell_text(value.get("value", 1)))
        return None if weight is None else frozenset([str(name)] if weight >= 0.5 else [])
    # Arrow gives every row all of a struct's keys, with null for those that it lacked.
    scores = {str(k): score(cell_text(v)) for k, v in value.items() if v is not None}
    known = {name: each for name, each in scores.items() if each is not None}
    return None if len(known) < len(scores) else positive_names(known) if known else []


def _unquoted(atom: str) -> str:
    return str(ast.literal_eval(atom)) if atom[0] in "'\"" else atom
