"""From a request's texts or rows to the texts that the model is given."""

from textgraph_tui.config.options import as_tuple
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, canonical
from textgraph_tui.corpus.in_memory import documents_to_predict
from textgraph_tui.errors import InputError
from textgraph_tui.events import silent
from textgraph_tui.server.schemas import Row
from textgraph_tui.utils.display import listing


def texts_of_rows(rows: list[Row], trained: ReadSettings) -> tuple[list[str], list[str]]:
    """Each row's text, read as a file's row is, and a warning for each column that none has."""
    text_columns = as_tuple(trained.text_column) or ("text",)
    names = (*text_columns, *as_tuple(trained.feature_column))
    cells = [{canonical(name): cell for name, cell in row.items()} for row in rows]
    for number, row in enumerate(cells):
        if row.keys().isdisjoint(map(canonical, text_columns)):
            raise InputError(
                f"Row {number} has no text. Give {listing(text_columns)}, which the model was "
                'trained on, or give plain "texts".'
            )
    table = [{name: row.get(canonical(name)) for name in names} for row in cells]
    reading = ReadSettings(text_columns, id_column="")
    texts = [each.text for each in documents_to_predict(table, trained, reading, silent)]
    return texts, _missing(names, rows, "each row") if rows else []


def with_features(
    texts: list[str], rows: list[Row] | None, trained: ReadSettings
) -> tuple[list[str], list[str]]:
    """The texts with their feature tokens, and a warning for each feature that none of them has."""
    if not (names := as_tuple(trained.feature_column)):
        return texts, []
    rows = rows or [{}] * len(texts)
    documents = (
        Document("", text).with_columns({name: cell_text(cell) for name, cell in row.items()})
        for text, row in zip(texts, rows, strict=True)
    )
    texts = [each.with_features(names).text for each in documents]
    return texts, _missing(names, rows, '"features"')


def _missing(names: tuple[str, ...], rows: list[Row], place: str) -> list[str]:
    given = {canonical(name) for row in rows for name in row}
    lacking = [name for name in names if canonical(name) not in given]
    return [f"The model also uses {name}. Give it in {place}." for name in lacking]
