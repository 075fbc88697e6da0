"""Unpacking a zip or tar archive that holds one data file, or folders of classes."""

import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from textgraph_tui.corpus.readers.compression import DECOMPRESSION_ERRORS, inner_name, open_bytes
from textgraph_tui.corpus.readers.formats import is_data_file, is_table
from textgraph_tui.corpus.readers.limits import check_expansion
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import listing

_NOTES = ("readme", "license", "licence", "__macosx", ".")
_ERRORS = (*DECOMPRESSION_ERRORS, zipfile.BadZipFile, tarfile.TarError, RuntimeError, ValueError)


def is_archive(path: Path) -> bool:
    """Whether the name is that of a zip or tar archive."""
    return inner_name(path).suffix in (".zip", ".tar", ".tgz")


def unpack(archive: Path, folder: Path, name: str) -> Path:
    """Unpack into `folder`, and return the one data file or the folder of classes."""
    try:
        for member, content in _members(archive, name):
            parts = [part for part in PurePosixPath(member).parts if part not in ("/", "..")]
            is_note = parts and parts[-1].lower().startswith(_NOTES) and len(parts) < 3
            if parts and not is_note and parts[0] != "__MACOSX":
                (target := folder.joinpath(*parts)).resolve().relative_to(folder.resolve())
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as file:
                    shutil.copyfileobj(content, file)
    except _ERRORS as error:
        raise InputError(f"{name} cannot be unpacked ({error}). Unpack it yourself.") from error
    while len(inside := sorted(folder.iterdir())) == 1 and inside[0].is_dir():
        folder = inside[0]
    if any(map(Path.is_dir, inside)) or not inside:
        return folder
    files = list(filter(is_table, inside)) or list(filter(is_data_file, inside)) or inside
    if len(files) > 1:
        raise InputError(
            f"{name} holds several files: {listing(each.name for each in files)}. Unpack it, give "
            "one of them, and any others with --validation-file and --test-file."
        )
    return files[0]


def _members(archive: Path, name: str) -> Iterator[tuple[str, IO[bytes]]]:
    """The regular files. Links are left out."""
    size = archive.stat().st_size
    if archive.suffix.lower() == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            check_expansion(name, sum(each.file_size for each in zipped.infolist()), size)
            for entry in zipped.infolist():
                if not entry.is_dir():
                    with zipped.open(entry) as content:
                        yield entry.filename, content
        return
    with open_bytes(archive) as stream, tarfile.open(fileobj=stream, mode="r|") as tar:
        unpacked = 0
        for member in tar:
            check_expansion(name, unpacked := unpacked + member.size, size)
            if member.isfile() and (file := tar.extractfile(member)):
                yield member.name, file
