"""Warnings about tables that were read as asked, but probably not as meant."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Document, canonical, column_names
from textgraph_tui.corpus.readers.columns import TITLE_NAMES, Schema
from textgraph_tui.utils.display import listing, quoted

_SAMPLE = 200
_DELIMITER = re.compile("[,;\t|]")


def repeated_flag(role: str, names: Iterable[str]) -> str:
    """The flags that give these columns for a role."""
    return " ".join(f"--{role}-column {shlex.quote(name)}" for name in names)


def unread_title(documents: Sequence[Document], schema: Schema) -> Iterator[str]:
    """Warn of a title column whose words are not in the text that was read."""
    sample, read = documents[:_SAMPLE], schema.columns.get("text", ())
    for name in column_names(sample):
        if canonical(name) in TITLE_NAMES.split() and name not in schema.columns.get("feature", ()):
            titles = [(each.columns.get(name, "").strip(), each.text) for each in sample]
            if 2 * sum(title not in text for title, text in titles) > len(titles):
                yield (
                    f"The column {quoted(name)} is not read as text. To join it with "
                    f"{listing(map(quoted, read))}, give {repeated_flag('text', [name, *read])}."
                )
                return


def partial_text(schema: Schema, trained: ReadSettings) -> Iterator[str]:
    """Warn of new rows that have only one of the columns that were joined in training."""
    joined, read = trained.text_column, schema.columns.get("text", ())
    if len(joined) > len(read) == 1 and canonical(read[0]) in map(canonical, joined):
        yield f"The model was trained on {listing(joined)}, and only {quoted(read[0])} was read."


def swallowed_rows(documents: Sequence[Document]) -> Iterator[str]:
    """Warn of a text whose lines are rows: two stray quotes in a CSV file make it one cell."""
    labels = {each.label for each in documents if isinstance(each.label, str)}
    for document in documents:
        if "\n" in document.text and _are_rows(lines := document.text.splitlines(), labels):
            yield (
                f"The text of document {quoted(document.id)} looks like {len(lines)} rows, "
                'joined by a stray quote. Quote each cell that holds one, and double it ("").'
            )
            return


def _are_rows(lines: list[str], labels: set[str]) -> bool:
    """Whether a label follows a delimiter before each line break, or precedes one after each."""
    return len(lines) > 1 and not (
        any(labels.isdisjoint(_DELIMITER.split(line)[1:]) for line in lines[:-1])
        and any(labels.isdisjoint(_DELIMITER.split(line)[:-1]) for line in lines[1:])
    )
