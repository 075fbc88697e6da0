"""Labels that were given in a table, such as the one that `suggest -o` writes."""

from collections.abc import Callable
from pathlib import Path

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.readers.label_spellings import spelled_as
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, Report
from textgraph_tui.labelling.pool import NONE, Pool, PoolLabels
from textgraph_tui.labels.names import names_in
from textgraph_tui.utils.display import counted, listing, one_line, quoted

_NO_FLAGS = "Flags for reading apply to DATA alone: --from needs UTF-8, and columns text and label."


def new_labels(
    path: Path, pool: Pool, present: PoolLabels, node_of_id: Callable[[str], int], report: Report
) -> dict[int, str]:
    """The table's label for each node that does not have that label yet.

    A row is found by its text, or else by its id, since a spreadsheet may have changed the text.
    A label that differs from a class only in case is that class.
    """
    source = Source(str(path), ReadSettings(), report, required=("text", "label"))
    try:
        rows = [each for each in source.read() if each.label and each.split is not Split.TEST]
    except InputError as error:  # its remedy may be a flag
        raise InputError(f"{error}\n{_NO_FLAGS}") from error
    spellings = {name.casefold(): name for name in present.classes}
    labels, changed = dict[int, str](), list[tuple[Document, int]]()
    for row in spelled_as(rows, present.classes):
        if (node := pool.node_of(row.plain_text)) == NONE:
            if "id" not in source.header.roles:
                raise InputError(f"The corpus lacks the text {_shown(row)} of {path}. Remove it.")
            changed.append((row, node := node_of_id(row.id)))
        for name in names_in(row.label):
            known = name if name in present.classes else spellings.get(name.casefold(), name)
            if labels.setdefault(node, known) != known:
                both = f"{quoted(labels[node])} and {quoted(known)}"
                raise InputError(f"{path} gives {_shown(row)} the labels {both}. Keep one.")

    for row, node in changed[:1]:
        report(
            Notice(
                f"{counted(len(changed), 'row was', 'rows were')} found by id alone: {path} has "
                f"{_shown(row)} for {_shown(pool.document(node))}. If that is wrong, give --undo."
            )
        )
    if present.classes and (new := sorted(set(labels.values()) - set(present.classes))):
        report(Notice(f"{path} adds {counted(len(new), 'class', 'classes')}: {listing(new)}."))
    names = [*present.classes, None]  # NONE indexes the last
    return {node: name for node, name in labels.items() if names[present.labels[node]] != name}


def _shown(document: Document) -> str:
    return quoted(one_line(document.plain_text))
