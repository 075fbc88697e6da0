"""Recognising an id column, such as ticket_id, by its name and its distinct values."""

import re
from collections.abc import Collection, Iterable
from itertools import chain

from textgraph_tui.corpus.documents import Document, canonical
from textgraph_tui.corpus.readers.limits import MAX_ID_LENGTH

_ID_NAME = re.compile(r"(?:(.*)_)?(?:id|uid|uuid|guid|idx)")
_DOCUMENT_NOUNS = re.compile(
    "|article|case|comment|complaint|email|example|incident|issue|message|msg|paper|post|question"
    "|record|request|review|row|sample|sentence|text|ticket|tweet"
)
# These can be distinct in a small file, and still do not name a document.
_OTHER_NOUNS = re.compile(
    "account|agent|annotator|author|category|class|client|customer|label|parent|product|project"
    "|session|thread|topic|user"
)


def find_id_column(
    first: Document, rest: Iterable[Document], excluded: Collection[str] = ()
) -> str | None:
    """Return the best other column that is named like an id and is distinct in every row.

    `rest` is read only as long as some column remains a candidate.
    """
    seen: dict[str, set[str]] = {name: set() for name in id_candidates(first.columns, excluded)}
    for document in chain([first], rest):
        for name, ids in list(seen.items()):
            cell = document.columns.get(name, "").strip()
            if cell in ids or not 0 < len(cell) <= MAX_ID_LENGTH:
                del seen[name]
            ids.add(cell)
        if not seen:
            break
    return next(iter(seen), None)


def with_id_from(document: Document, column: str) -> Document:
    """Return the document with that column's cell as its id. The column stays, for exports."""
    return document._replace(id=document.columns[column].strip())


def id_candidates(names: Iterable[str], excluded: Collection[str] = ()) -> list[str]:
    """The names that could be an id column's, the likeliest first."""
    nouns = {}
    for name in names:
        snake_case = canonical(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))
        match = _ID_NAME.fullmatch(snake_case)
        if match and canonical(name) not in map(canonical, excluded):
            nouns[name] = (match[1] or "").rpartition("_")[2]
    fitting = [name for name, noun in nouns.items() if not _OTHER_NOUNS.fullmatch(noun)]
    return sorted(fitting, key=lambda name: not _DOCUMENT_NOUNS.fullmatch(nouns[name]))
