"""A folder for each class and a file for each document, perhaps under a folder for each split."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

from textgraph_tui.corpus.documents import SPLIT_NAMES, Split, split_in_name
from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.formats import is_table
from textgraph_tui.corpus.readers.limits import MAX_FIELD_LENGTH
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.corpus.readers.textfile import read_lines
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice
from textgraph_tui.utils.display import listing
from textgraph_tui.utils.permissions import note_input

_NOTE = re.compile(
    r"readme([-_.].*)?|(licen[sc]e|copying|notice|changelog)(\.(txt|md|rst))?"
    r"|(md5|sha\d+)sums(\.txt)?|.*\.(crc|md5|sha\d+)",
    re.IGNORECASE,
)
_SYSTEM_FILES = {"__macosx", "thumbs.db", "desktop.ini"}
_MAIL_SUFFIX = ".eml"
NO_CLASS = {"unlabelled", "unlabeled", "unsup", "unsupervised"}


def read_folders(root: Path, finder: ColumnFinder) -> Items:
    """Read each file as a document whose id is its path and whose label is its folder."""
    splits = _splits(root)
    for parent, split in splits.items():
        classes, _ = _list_folder(parent)
        for folder in classes or [parent]:
            is_class = bool(classes) and folder.name.lower() not in NO_CLASS
            for path in files_under(folder):
                # Some keep the splits within each class.
                own = SPLIT_NAMES.get(path.parent.name.lower()) if path.parent != folder else None
                chosen = own if split is None else split
                row = {
                    "id": str(path.relative_to(root)),
                    "text": _text_of(path, finder.encoding),
                    "label": folder.name if is_class else "",
                    "split": "" if chosen is None else chosen.title,
                }
                yield Row.of(str(path), row)
    if unread := [path for parent in dict.fromkeys([root, *splits]) for path in _unread(parent)]:
        yield Notice(
            "These are hidden or in no class's folder, and so were not read: "
            f"{listing((str(path.relative_to(root)) for path in unread), 5)}."
        )


def is_one_document(path: Path) -> bool:
    """Whether the name is that of an e-mail or a web page, whose lines are not documents."""
    return path.suffix.lower() in (_MAIL_SUFFIX, ".html", ".htm")


def read_one_document(path: Path, finder: ColumnFinder) -> Items:
    """Read a file as a document whose id is its name."""
    yield Row.of(str(path), {"id": path.name, "text": _text_of(path, finder.encoding)})


def is_hidden(path: Path) -> bool:
    """Whether a file manager would hide it."""
    return path.name.startswith(".") or path.name.lower() in _SYSTEM_FILES


def is_note(path: Path) -> bool:
    """Whether it is a read-me, a licence or a checksum, such as lies beside data files."""
    return bool(_NOTE.fullmatch(path.name)) and not (is_table(path) or path.is_dir())


def _splits(root: Path) -> dict[Path, Split | None]:
    """The folders that hold the classes. "stress-test" is a class unless it has folders in it."""
    splits = {folder: split_in_name(folder.name) for folder in _list_folder(root)[0]}
    named = [
        folder for folder, split in splits.items() if split is not None and _list_folder(folder)[0]
    ]
    if not named:
        return {root: None}
    for folder, split in splits.items():
        if split is None and folder.name.lower() not in NO_CLASS:
            raise InputError(
                f"{named[0]} is named as a split, and {folder} beside it is not. Name each train, "
                "val or test, or give them as DATA, --validation-file and --test-file."
            )
    return splits


def _unread(parent: Path) -> list[Path]:
    folders, files = _list_folder(parent)
    beside_classes = files if folders else []
    return beside_classes + sorted(filter(Path.is_dir, parent.glob(".*")))


def _list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its folders and its other files, in the order that a file manager shows: 2 before 10."""
    try:
        paths = [path for path in folder.iterdir() if not is_hidden(path)]
    except PermissionError as error:
        raise InputError(f"You may not read {folder}. Change its permissions.") from error
    for path in (folder, *paths):
        note_input(path)
    paths.sort(key=lambda path: (re.sub(r"\d+", lambda n: n[0].zfill(20), path.name), path.name))
    return [each for each in paths if each.is_dir()], [each for each in paths if not each.is_dir()]


def files_under(folder: Path) -> Iterator[Path]:
    """Yield the files at any depth that are not hidden, following links."""
    if folder.is_symlink() and folder.resolve() in map(Path.resolve, folder.absolute().parents):
        raise InputError(f"{folder} links to a folder that it is in. Delete the link.")
    folders, files = _list_folder(folder)
    yield from files
    for each in folders:
        yield from files_under(each)


def _text_of(path: Path, encoding: str) -> str:
    if not path.is_file():
        raise InputError(f"{path} is not an ordinary file, or links to none. Move it away.")
    try:
        return _decoded(path, encoding)
    except InputError:
        from textgraph_tui.corpus.markup.detection import is_mail

        # Each part of an e-mail names its own charset, so its bytes are kept, a character each.
        source = _decoded(path, "latin-1")
        if path.suffix.lower() == _MAIL_SUFFIX or is_mail(source):
            return source
        raise


def _decoded(path: Path, encoding: str) -> str:
    text = io.StringIO()
    for line in read_lines(path, str(path), encoding):
        text.write(line)
        if text.tell() > MAX_FIELD_LENGTH:
            break  # to be refused, as any field this long is
    return text.getvalue()
