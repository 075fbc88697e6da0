"""A column of numbers, as spreadsheets format them."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray

_MISSING = {"", "-", "na", "n/a", "nan", "nat", "none", "null"}
_SPREADSHEET_ERROR = regex.compile(r"#(n/a|[a-z/0]+[!?])")
_DECORATION = regex.compile(r"[\p{Sc}%]|(?<=\d)[ '’](?=\d{3}(?!\d))")
_POINT = regex.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?")
_COMMA = regex.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d*)(,\d*)?")


def spells_missing(cell: str) -> bool:
    """Whether a cell is one of the usual spellings of a missing date or number."""
    folded = cell.strip().casefold()
    return folded in _MISSING or bool(_SPREADSHEET_ERROR.fullmatch(folded))


def parse_numbers(cells: Sequence[str]) -> NDArray[np.float64] | None:
    """Read cells such as 1234.5, $1,234.50 or 1.234,5 €.

    The decimal mark is the comma only if the column cannot be read with a point.

    Returns:
        The numbers, with NaN for missing ones, or None if any cell is something else.
    """
    bare = {
        cell: _DECORATION.sub("", unicodedata.normalize("NFKC", cell)).strip()
        for cell in set(cells)
        if not spells_missing(cell)
    }
    for form, thousands in (_POINT, ","), (_COMMA, "."):
        if all(map(form.fullmatch, bare.values())):
            try:
                numbers = {
                    cell: float(text.replace(thousands, "").replace(",", "."))
                    for cell, text in bare.items()
                }
            except ValueError:  # a sign or a mark with no digit
                return None
            return np.array([numbers.get(cell, np.nan) for cell in cells])
    return None
