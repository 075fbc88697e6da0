"""Making any input a path on disk: standard input, a named pipe, or a zip or tar archive."""

import posixpath
import shutil
import stat
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import IO

from textgraph_tui.config.settings import STANDARD_INPUT
from textgraph_tui.corpus.documents import split_in_name
from textgraph_tui.corpus.readers.compression import (
    DECOMPRESSION_ERRORS,
    SUFFIXES,
    inner_name,
    open_bytes,
)
from textgraph_tui.corpus.readers.folders import is_hidden, is_note
from textgraph_tui.corpus.readers.formats import is_table, needs_seeking
from textgraph_tui.corpus.readers.limits import check_expansion
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import listing, quoted
from textgraph_tui.utils.paths import user_path
from textgraph_tui.utils.permissions import note_input

# A file's name, with its content or else the name that it links to.
_Member = tuple[str, IO[bytes] | str]

_ERRORS = (*DECOMPRESSION_ERRORS, zipfile.BadZipFile, tarfile.TarError, RuntimeError, ValueError)
_MAX_LINK_LENGTH = 4096
_MAX_LINKS_IN_CHAIN = 40
_UTF8_NAME_FLAG = 0x800


@contextmanager
def on_disk(name: str) -> Iterator[Path]:
    """Yield a path that can be read more than once, which may be a temporary copy."""
    is_standard, path = name == STANDARD_INPUT, user_path(name)
    note_input(0 if is_standard else path)
    is_packed = is_archive(path) or (path.suffix.lower() in SUFFIXES and needs_seeking(path))
    if not is_standard and (path.is_dir() or (path.is_file() and not is_packed)):
        yield path
        return
    if not (is_standard or path.is_fifo() or path.is_file()):
        raise InputError(f"There is no file {name}. Give a file's path, or - for standard input.")
    # Windows would not let a reader open a NamedTemporaryFile.
    with tempfile.TemporaryDirectory(prefix="textgraph-", ignore_cleanup_errors=True) as folder:
        if is_archive(path):
            # A folder within, since the temporary one would pass for a private input.
            (inside := Path(folder, "unpacked")).mkdir()
            yield unpack(path, inside, name)
            return
        copy = Path(folder, "copy" + "".join(inner_name(path).suffixes))
        with (
            nullcontext(sys.stdin.buffer) if is_standard else open_bytes(path) as content,
            copy.open("wb") as file,
        ):
            shutil.copyfileobj(content, file)
        yield copy


def title_of(name: str) -> str:
    """How messages name an input."""
    return "Standard input" if name == STANDARD_INPUT else name


def is_archive(path: Path) -> bool:
    """Whether the name is that of a zip or tar archive."""
    return inner_name(path).suffix in (".zip", ".tar", ".tgz")


def unpack(archive: Path, folder: Path, name: str) -> Path:
    """Unpack into `folder`, and return the one data file or the folder of documents."""
    try:
        _extract(archive, folder, name)
    except InputError:
        raise
    except _ERRORS as error:
        raise InputError(f"{name} cannot be unpacked ({error}). Unpack it yourself.") from error
    while len(inside := _contents(folder)) == 1 and inside[0].is_dir():
        folder = inside[0]
    if any(map(Path.is_dir, inside)) or not inside:
        return folder
    if len(inside) == 1:
        return inside[0]
    are_splits = any(split_in_name(inner_name(each).stem) is not None for each in inside)
    if are_splits and not any(map(is_table, inside)):
        raise InputError(
            f"{name} holds several files: {listing(each.name for each in inside)}. Unpack it, give "
            "one of them, and any others with --validation-file and --test-file."
        )
    return folder


def _contents(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir())
    return [each for each in paths if not (is_hidden(each) or is_note(each))]


def _extract(archive: Path, folder: Path, name: str) -> None:
    """Write every member. A link becomes a copy, so that nothing leads out of the folder."""
    members = _zip_members if archive.suffix.lower() == ".zip" else _tar_members
    links: dict[Path, str] = {}
    unpacked = 0
    for member, content in members(archive, name):
        target = _place(folder, member)
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            links[target] = content
            continue
        with target.open("wb") as file:
            shutil.copyfileobj(content, file)
            unpacked += file.tell()
    for target in links:
        original = _follow(target, links, folder)
        unpacked += original.stat().st_size
        check_expansion(name, unpacked, archive.stat().st_size)
        shutil.copyfile(original, target)


def _place(folder: Path, member: str) -> Path:
    parts = [part for part in PurePosixPath(member).parts if part.strip("/") not in ("", "..")]
    target = folder.joinpath(*parts)
    target.resolve().relative_to(folder.resolve())  # it raises for a Windows drive's name
    return target


def _follow(link: Path, links: dict[Path, str], folder: Path) -> Path:
    """The file of the archive at the end of a chain of links."""
    path = link
    for _ in range(_MAX_LINKS_IN_CHAIN):
        if links[path].startswith(("/", "../")):
            break
        path = _place(folder, links[path])
        if path not in links:
            if path.is_file():
                return path
            break
    raise ValueError(f"{quoted(link.relative_to(folder).as_posix())} links to none of its files")


def _beside(member: str, link: str) -> str:
    """Where a symbolic link leads, from the top of the archive."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(member), link))


def _zip_members(archive: Path, name: str) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as zipped:
        entries = zipped.infolist()
        check_expansion(name, sum(each.file_size for each in entries), archive.stat().st_size)
        for entry in entries:
            if (member := _zip_name(entry)).endswith("/"):
                continue
            with zipped.open(entry) as content:
                if stat.S_ISLNK(entry.external_attr >> 16):
                    yield member, _beside(member, content.read(_MAX_LINK_LENGTH).decode())
                else:
                    yield member, content


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """A member's path, decoded and with forward slashes.

    macOS writes UTF-8 without saying so, and PowerShell writes backslashes.
    """
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")


def _tar_members(archive: Path, name: str) -> Iterator[_Member]:
    size, unpacked = archive.stat().st_size, 0
    # With its usual buffer, tarfile would read past the mark of the archive's end.
    with (
        open_bytes(archive) as stream,
        tarfile.open(fileobj=stream, mode="r|", bufsize=tarfile.BLOCKSIZE) as tar,
    ):
        for member in tar:
            check_expansion(name, unpacked := unpacked + member.size, size)
            if member.islnk():
                yield member.name, member.linkname
            elif member.issym():
                yield member.name, _beside(member.name, member.linkname)
            elif member.isfile() and (file := tar.extractfile(member)):
                yield member.name, file
        _check_end(stream)


def _check_end(stream: IO[bytes]) -> None:
    """Raise unless the rest of a tar archive is the zeros that end it.

    tarfile stops silently at a missing or damaged header. A whole archive ends in zeros.
    """
    padding = 0
    while block := stream.read(tarfile.RECORDSIZE):
        if any(block):
            raise tarfile.ReadError("it is damaged part-way, or is several archives joined")
        padding += len(block)
    if not padding:
        raise tarfile.ReadError("it is cut short")
