"""A folder of tables as one corpus: shards, a file for each split, or a Hugging Face dataset."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

from textgraph_tui.corpus.documents import Split, split_in_name
from textgraph_tui.corpus.readers.annotation_tools import is_doccano, merge_members
from textgraph_tui.corpus.readers.columns import ColumnFinder, is_usual_name
from textgraph_tui.corpus.readers.compression import inner_name
from textgraph_tui.corpus.readers.fasttext import PREFIX, is_from_doccano
from textgraph_tui.corpus.readers.folders import NO_CLASS, files_under, is_note
from textgraph_tui.corpus.readers.formats import READERS, format_of, is_table
from textgraph_tui.corpus.readers.records import Block, Items, Row, first_row, row_by_row
from textgraph_tui.corpus.readers.textfile import first_lines
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import listing

# What Hugging Face keeps beside a dataset's tables.
_METADATA = re.compile(r"(dataset_(dict|infos?)|state)\.json|cache-\w+\.arrow")
_SHARD_NUMBER = re.compile(r"[-_.]\d+(?:-of-(\d+)(?:-[0-9a-f]+)?)?$")


def data_files(folder: Path) -> Iterator[Path]:
    """The files under a folder, less its notes and metadata.

    Names that begin with an underscore are skipped, as Spark and Arrow skip them.
    """
    for path in files_under(folder):
        is_skipped = any(part.startswith("_") for part in path.relative_to(folder).parts)
        if not (is_skipped or is_note(path) or _METADATA.fullmatch(path.name)):
            yield path


def tables_in(folder: Path, finder: ColumnFinder) -> list[Path]:
    """The tables that make up a folder, or none if its files are documents."""
    files = []
    for path in data_files(folder):
        if (folders := path.parent.relative_to(folder).parts) and not is_shard(path, folders):
            return []
        files.append(path)
    if tables := list(filter(is_table, files)):
        return tables
    return files if all(_is_fasttext(path, finder) for path in files) else []


def is_shard(path: Path, folders: Sequence[str]) -> bool:
    """Whether a file within these folders is a table. In a class's folder, JSON is a document."""
    if inner_name(path).suffix == ".json":
        return all(e == "data" or "=" in e or _named_split(e) is not None for e in folders)
    return is_table(path)


def _is_fasttext(path: Path, finder: ColumnFinder) -> bool:
    if path.suffix != ".txt" or not path.is_file():
        return False
    top = first_lines(path, str(path), finder.encoding)
    return is_from_doccano(top) or any(line.startswith(PREFIX) for line in top[:1])


def read_tables(folder: Path, tables: list[Path], finder: ColumnFinder) -> Items:
    """Read the tables in turn."""
    tables = in_reading_order(folder, tables, finder.source)
    read = set(tables)
    if unread := [path.name for path in data_files(folder) if path not in read]:
        names = listing(unread, 5)
        yield Notice(f"In {finder.source}, these are not tables, and so were not read: {names}.")
    yield from missing_shards(folder, tables, finder.source)
    files = [read_table(folder, path, finder) for path in tables]
    for first in files[0]:
        if isinstance(first, Row | Block):
            files[0] = chain([first], files[0])
            if (
                is_doccano(first_row(first).cells)
                and split_of(tables[0].relative_to(folder)) is None
            ):
                members = [list(row_by_row(each)) for each in files]
                yield from (item for each in members for item in each if not isinstance(item, Row))
                rows = [[item for item in each if isinstance(item, Row)] for each in members]
                files = [merge_members(rows, finder.source)]
            break
        yield first
    yield from chain.from_iterable(files)


def in_reading_order(folder: Path, tables: list[Path], name: str) -> list[Path]:
    """The tables by their splits, if they are the parts of one corpus."""
    splits = {path: split_of(path.relative_to(folder)) for path in tables}
    _check_is_one_corpus(folder, splits, name)
    order = [Split.TRAIN, Split.VALIDATION, Split.TEST, Split.UNLABELLED, None]
    return sorted(tables, key=lambda path: order.index(splits[path]))


def read_table(folder: Path, path: Path, finder: ColumnFinder) -> Items:
    """Read one of a folder's tables for training, in which a test file may lack the labels."""
    relative = path.relative_to(folder)
    finder = replace(finder, source=str(Path(finder.source, relative)))
    may_lack_labels = split_of(relative) in (Split.TEST, Split.UNLABELLED)
    return read_shard(path, relative, finder, finder.chosen("label") if may_lack_labels else None)


def read_shard(
    path: Path, relative: Path, finder: ColumnFinder, optional: Sequence[str] | None = None
) -> Items:
    """Read a table whose rows take the split and each `column=value` in its `relative` path.

    The `optional` columns are empty if it lacks them.
    """
    split = split_of(relative) if "split" in finder.roles else None
    added: dict[str, object] = dict.fromkeys(optional or ()) | {
        name: None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for name, sign, value in (part.partition("=") for part in relative.parent.parts)
        if sign
    }
    finder = replace(finder, may_lack=("label", "split", "feature") if added else ())
    kind = format_of(path, finder) if is_table(relative) else "fasttext"
    names: tuple[str, ...] | None = None
    for item in READERS[kind or "csv"](path, finder):
        if isinstance(item, Row | Block):
            if item.names != names:
                names = item.names
                cells = _missing_cells(names, added, split)
                extra, values = tuple(cells), tuple(cells.values())
            if extra and isinstance(item, Block):
                more = [[value] * len(item.columns[0]) for value in values]
                item = Block(item.place, names + extra, [*item.columns, *more])
            elif extra and isinstance(item, Row):
                own = [*item.values, *[""] * len(names)][: len(names)]
                item = Row(item.place, names + extra, (*own, *values))
        yield item


def _missing_cells(
    names: tuple[str, ...], added: dict[str, object], split: Split | None
) -> dict[str, object]:
    cells = {name: value for name, value in added.items() if name not in names}
    if split is not None and not any(is_usual_name(name, ["split"]) for name in (*names, *cells)):
        cells["split"] = split.title
    return cells


def split_of(relative: Path) -> Split | None:
    """The split that a file's name or its folders name, as in train-00000-of-00002.parquet."""
    stem = _SHARD_NUMBER.sub("", inner_name(relative).stem)
    for name in (stem, *reversed(relative.parent.parts)):
        if (split := _named_split(name)) is not None:
            return split
    return None


def _named_split(name: str) -> Split | None:
    if name.lower() in NO_CLASS:
        return Split.UNLABELLED
    splits = map(split_in_name, (name, name.partition("_")[0], name.rpartition(".")[2]))
    return next((split for split in splits if split is not None), None)


def _check_is_one_corpus(folder: Path, splits: dict[Path, Split | None], name: str) -> None:
    named = [path.relative_to(folder) for path, split in splits.items() if split is not None]
    others = [path.relative_to(folder) for path, split in splits.items() if split is None]
    homes = {
        "/".join(part for part in path.parent.parts if _named_split(part) is None)
        for path in named
        if "=" not in str(path.parent)
    }
    if len(homes) > 1:
        raise InputError(
            f"{name} holds several datasets: {listing(sorted(home or '.' for home in homes))}. "
            "Give the folder of one."
        )
    stems = {(path.parent, inner_name(path).stem) for path in splits}
    if (named and others) or len(stems) < len(splits):
        raise InputError(
            f"{name} has tables that are not plainly the parts of one corpus: "
            f"{listing(map(str, named + others))}. Give one of those, and any others with "
            "--validation-file and --test-file."
        )


def missing_shards(folder: Path, tables: list[Path], name: str) -> Iterator[Notice]:
    """Warn of shards that the others' names, such as train-00000-of-00003, say are missing."""
    series: dict[tuple[Path, int], int] = {}
    for path in tables:
        if (match := _SHARD_NUMBER.search(stem := inner_name(path).stem)) and match[1]:
            key = path.relative_to(folder).with_name(stem[: match.start()] or stem), int(match[1])
            series[key] = series.get(key, 0) + 1
    for (prefix, total), count in series.items():
        if count < total:
            yield Notice(f"{name} has only {count:,} of the {total:,} shards of {prefix}.")
