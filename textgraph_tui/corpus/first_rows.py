"""The first rows of a corpus as they are in its file, for choosing the columns."""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from textgraph_tui.classification.labels import shown
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.corpus_reader import read_items
from textgraph_tui.corpus.readers.records import Row, row_by_row
from textgraph_tui.corpus.readers.unpacking import on_disk
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError


@dataclass(frozen=True)
class FirstRows:
    names: list[str]
    rows: list[dict[str, str]]
    roles: dict[str, str]  # by column: "text", "label" and so on, for those that have one


def first_rows(data: str, settings: ReadSettings, count: int) -> FirstRows:
    """Read at most `count` rows, even if no column can be taken for the text.

    A known corpus that has not been downloaded has none.
    """
    if known := known_corpora().get(data.lower()):
        documents = islice(Source(data, settings), count) if known.available else ()
        rows = [{"label": shown(each.label or ()), "text": each.text} for each in documents]
        return FirstRows(["label", "text"], rows, {})
    finder = ColumnFinder(data, settings, required=())
    with on_disk(data) as path:
        try:
            rows = _rows(path, finder, count)
        except InputError:
            rows = _rows(path, replace(finder, roles=()), count)
    names, roles = list(dict.fromkeys(name for row in rows for name in row)), {}
    with suppress(InputError):  # an ambiguity, which the check of the whole corpus reports
        roles = {names[at]: role for role, indices in finder.find(names).items() for at in indices}
    return FirstRows(names, rows, roles)


def _rows(path: Path, finder: ColumnFinder, count: int) -> list[dict[str, str]]:
    items = row_by_row(read_items(path, finder))
    found = islice((item for item in items if isinstance(item, Row)), count)
    return [
        {name: "" if value is None else str(value) for name, value in row.cells.items()}
        for row in found
    ]
