"""Parsing a column of numbers or of dates, in any of the usual spellings."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import regex
from dateutil import parser
from numpy.typing import NDArray

from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

_MISSING = {"", "-", "na", "n/a", "nan", "nat", "none", "null"}
_SPREADSHEET_ERROR = regex.compile(r"#(n/a|[a-z/0]+[!?])")
_DECORATION = regex.compile(r"[\p{Sc}%]|(?<=\d)[ '’](?=\d{3}(?!\d))")
_POINT = regex.compile(r"[-+]?(\d{1,3}(,\d{3})+|\d*)(\.\d*)?([eE][-+]?\d+)?")
_COMMA = regex.compile(r"[-+]?(\d{1,3}(\.\d{3})+|\d*)(,\d*)?")

Dates = NDArray[np.datetime64]

_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?!\d)")
_UNIX_TIME = re.compile(r"\d{10}(?:(\d{3})|\.\d+)?")  # in seconds or milliseconds
_EAST_ASIAN = re.compile(r"(\d{4})\s*[年년]\s*(\d\d?)\s*[月월]\s*(\d\d?)\s*[日일]?")
# The time zones that email's dates may name, as seconds from UTC. dateutil knows only UTC's names.
_ZONES = {
    f"{zone}{season}T": 3600 * (hours + (season == "D"))
    for zone, hours in {"E": -5, "C": -6, "M": -7, "P": -8}.items()
    for season in "SD"
} | {"UTC": 0, "GMT": 0, "Z": 0, "BST": 3600, "CET": 3600, "CEST": 7200, "IST": 19800, "JST": 32400}
_TIME_CODES = {
    r"(?<=\d)(Z|[+-]\d\d:?\d\d)$": "%z",
    r"\d\d?:\d\d": "%H:%M",
    r":\d\d": ":%S",
    r"\.\d+": ".%f",
    r"(?i)(?<!%)[AP]M": "%p",
}
_CELLS_TO_TRY = 50
_NO_YEAR = datetime(4, 1, 1)  # fills what a cell leaves out; a leap year, so any day is valid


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


class NotADateError(InputError):
    """A cell is no date in any spelling."""


def parse_dates(cells: Sequence[str], column: str, date_format: str | None = None) -> Dates:
    """Read a column of dates or timestamps.

    Whether 03/04/2024 has its day first is decided for the whole column, by its other cells.

    Args:
        cells: The column's cells.
        column: Its name, for messages.
        date_format: A `strptime` format that all the cells have, if it is known.

    Returns:
        The times in UTC, with NaT for missing ones. A time without a zone is taken as UTC.

    Raises:
        InputError: If a cell is not a date, or the order of day and month cannot be told.
    """
    distinct = [cell for cell in dict.fromkeys(cells) if not spells_missing(cell)]
    # Prose may mention dates in both orders, and is no column of dates for that.
    _parse_all(distinct[:_CELLS_TO_TRY], column, date_format, day_first=False)
    day_first = date_format is None and _is_day_first(distinct, column)
    times = _parse_all(distinct, column, date_format, day_first)
    return np.array([times.get(cell) for cell in cells], "datetime64[us]")


def _parse_all(
    cells: Sequence[str], column: str, date_format: str | None, day_first: bool
) -> dict[str, datetime]:
    times = {}
    for cell in cells:
        try:
            time = _parse(cell.strip(), date_format, day_first)
        except (ValueError, OverflowError) as error:
            wanted = f"a date of the form {date_format}" if date_format else "a date"
            raise NotADateError(
                f"The column {quoted(column)} has {quoted(cell)}, which is not {wanted}. "
                "Correct it, or give the dates' form, as in --date-format '%d/%m/%Y %H:%M'."
            ) from error
        times[cell] = time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    return times


def _parse(cell: str, date_format: str | None, day_first: bool) -> datetime:
    if date_format:
        return datetime.strptime(cell, date_format)
    if unix := _UNIX_TIME.fullmatch(cell):
        return datetime.fromtimestamp(float(cell) / (1000 if unix[1] else 1), UTC)
    with suppress(ValueError):
        return datetime.fromisoformat(cell)  # many times faster
    cell = _EAST_ASIAN.sub(r"\1-\2-\3 ", cell)
    # dateutil would apply `dayfirst` to 2024/03/04 too.
    day_first &= bool(_DAY_AND_MONTH.search(cell))
    time = parser.parse(cell, default=_NO_YEAR, dayfirst=day_first, tzinfos=_zone_offset)
    if time.year == _NO_YEAR.year:
        raise ValueError("it has no year")
    return time


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    return offset if offset is not None else _ZONES.get(name or "")


def _is_day_first(cells: Collection[str], column: str) -> bool:
    matches = [match for cell in cells if (match := _DAY_AND_MONTH.search(cell))]
    day_first = next((match[0] for match in matches if int(match[1]) > 12), None)
    month_first = next((match[0] for match in matches if int(match[3]) > 12), None)
    if day_first and month_first:
        raise InputError(
            f"The column {quoted(column)} mixes dates with the day first ({day_first}) and with "
            f"the month first ({month_first}). Write them all one way, such as 2024-12-31."
        )
    if day_first or month_first:
        return bool(day_first)
    # Wherever dates are written with full stops, the day comes first.
    unclear = (match for match in matches if match[2] != "." and int(match[1]) != int(match[3]))
    if match := next(unclear, None):
        raise InputError(
            f"The dates in the column {quoted(column)} are ambiguous: {match[0]} could have the "
            "day or the month first, and no other date settles it. "
            + _advice_on_order(match, cells)
        )
    return True


def _advice_on_order(match: re.Match[str], cells: Collection[str]) -> str:
    """The --date-format for each order, if all the cells have the form of this one."""
    before, after = match.string[: match.start()].lstrip(), match.string[match.end() :].rstrip()
    year = "%Y" if match[0][-4:].isdigit() else "%y"
    hour = "%I" if re.search("[AP]M", after, re.IGNORECASE) else "%H"
    for pattern, code in _TIME_CODES.items():
        after = re.sub(pattern, code.replace("%H", hour), after, count=1)
    forms = [
        before + match[2].join([*order, year]) + after for order in (("%d", "%m"), ("%m", "%d"))
    ]
    try:
        for cell in cells:
            _parse(cell.strip(), forms[0], day_first=True)
    except (ValueError, re.error):
        return "Write them as 2024-12-31."
    day, month = map(shlex.quote, forms)
    return f"If the day is first, give --date-format {day}. If not, give --date-format {month}."
