"""Columns that are not one plain cell: paths into objects and lists, chats, and repeated names."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import canonical
from textgraph_tui.corpus.readers.columns import ColumnFinder, is_usual_name
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import counted, listing, quoted

_ABSENT = object()
_DEEPEST_ADVICE = 4
_SPEAKERS = {
    "user": "text",
    "human": "text",
    "assistant": "label",
    "gpt": "label",
    "model": "label",
}


def dotted_names(finder: ColumnFinder) -> list[str]:
    """The columns given by flag, now or in training, that may be paths."""
    groups = filter(None, [finder.settings, finder.trained])
    return [name for settings in groups for name in settings.named_columns if "." in name]


def follow(value: object, path: str) -> object:
    """The value at a path such as a.0.b, or None. A name after a list applies to each item."""
    found = _follow(value, path.split("."))
    return None if found is _ABSENT else found


def _follow(value: object, keys: Sequence[str]) -> object:
    if not keys:
        return value
    if isinstance(value, dict):
        return _follow(value[keys[0]], keys[1:]) if keys[0] in value else _ABSENT
    if not isinstance(value, list | tuple):
        return _ABSENT
    if keys[0].removeprefix("-").isdecimal():
        index = int(keys[0])
        return _follow(value[index], keys[1:]) if -len(value) <= index < len(value) else _ABSENT
    return [each for item in value if (each := _follow(item, keys)) is not _ABSENT] or _ABSENT


def with_paths(items: Items, finder: ColumnFinder) -> Items:
    """Give each row a column for each path that begins in one of its cells."""
    paths = {name: name.split(".") for name in dotted_names(finder)}
    is_found: dict[str, bool] = {}
    first = None
    for item in items:
        if isinstance(item, Row):
            cells, first = item.cells, first or item
            for name, keys in paths.items():
                if keys[0] in cells and canonical(name) not in map(canonical, item.names):
                    value = _follow(cells, keys)
                    cells[name] = None if value is _ABSENT else value
                    is_found[name] = is_found.get(name, False) or value is not _ABSENT
            item = Row.of(item.place, cells) if is_found else item
        yield item
    for name in (*finder.settings.named_columns, *(finder.chosen("feature") or ())):
        if first and not is_found.get(name, True):
            raise InputError(
                f"{finder.source} has nothing at {quoted(name)}. "
                f"Its first row has: {listing(leaves(first.cells))}."
            )


def leaves(cells: Mapping[str, object], depth: int = 0) -> dict[str, str]:
    """A row's plain values and lists of them, by their paths."""
    found = {}
    for name, value in cells.items():
        if isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
            value = {str(at): each for at, each in enumerate(value[:10])}
        if not isinstance(value, dict):
            found[name] = cell_text(value)
        elif depth < _DEEPEST_ADVICE:
            found |= {f"{name}.{path}": cell for path, cell in leaves(value, depth + 1).items()}
    return found


def turns_of(cells: Mapping[str, Any]) -> list[dict[str, Any]] | None:
    """The messages of a chat, as fine-tuning files hold them, or None for any other row."""
    match cells.get("messages") or cells.get("conversations"):
        case [{"role": _, "content": _} | {"from": _, "value": _}, *_] as turns:
            is_plain = not any(is_usual_name(name, ["text"]) for name in cells)
            return [each for each in turns if isinstance(each, dict)] if is_plain else None
    return None


def with_chats(items: Items) -> Items:
    """Take the user's last message for the text, and the assistant's reply to it for the label."""
    for item in items:
        if isinstance(item, Row) and (turns := turns_of(cells := item.cells)):
            said: dict[str, object] = {}
            for turn in turns:
                role = _SPEAKERS.get(cell_text(turn.get("role", turn.get("from"))))
                content = turn.get("content", turn.get("value"))
                if isinstance(content, list):  # of parts, such as a text and a picture
                    content = " ".join(cell_text(follow(part, "text")) for part in content).strip()
                said = {"text": content} if role == "text" else said | {role or "": content}
            rest = {k: v for k, v in cells.items() if k not in ("messages", "conversations")}
            own = {"text": said.get("text")}
            if not any(is_usual_name(name, ["label"]) for name in rest):
                own["label"] = said.get("label")
            item = Row.of(item.place, rest | own)
        yield item


def repeated_columns(names: Sequence[str], finder: ColumnFinder) -> dict[str, list[int]]:
    """The positions of each name that a flag gives and that the header has more than once."""
    given = [name for role in ("text", "label", "feature") for name in finder.chosen(role) or ()]
    if finder.trained:
        given += finder.trained.text_column + finder.trained.label_column
    wanted = set(map(canonical, given))
    return {
        name: [at for at, each in enumerate(names) if each == name]
        for name in dict.fromkeys(names)
        if canonical(name) in wanted and names.count(name) > 1
    }


def with_repeats_merged(items: Items, names: Sequence[str], finder: ColumnFinder) -> Items:
    """Make one column of those that share a name, as Jira's do: a list of labels, or one text."""
    repeated = repeated_columns(names, finder)
    labels = {names[at] for at in finder.find_role("label", names)}
    dropped = {at for positions in repeated.values() for at in positions[1:]}
    merged = tuple("" if at in dropped else name for at, name in enumerate(names))
    for item in items:
        if isinstance(item, Row) and item.names == names:
            values = list(item.values)
            for name, positions in repeated.items():
                cells = [cell for at in positions if (cell := cell_text(values[at])).strip()]
                values[positions[0]] = (cells or None) if name in labels else " ".join(cells)
            item = Row(item.place, merged, values)
        elif isinstance(item, Row):  # of another shard, with another number of them
            yield from with_repeats_merged(iter([item]), item.names, finder)
            continue
        yield item


def row_for_each_text(row: Row, text: int, label: int | None, id_at: int | None) -> Iterator[Row]:
    """Split a row whose text is a list. They share its label, unless it has one for each."""
    texts: Any = row.values[text]
    labels = None if label is None else row.values[label]
    if isinstance(labels, list | tuple) and len(labels) > 1 and len(labels) != len(texts):
        raise InputError(
            f"{row.place} has {counted(len(texts), 'text')} and {len(labels)} labels. "
            "Give one label for them all, or one for each."
        )
    for number, each in enumerate(texts):
        values = list(row.values)
        values[text] = each
        if label is not None and isinstance(labels, list | tuple) and len(labels) > 1:
            values[label] = labels[number]
        if id_at is not None and (identifier := cell_text(values[id_at]).strip()):
            values[id_at] = f"{identifier}.{number}"
        yield Row(row.place, row.names, values)
