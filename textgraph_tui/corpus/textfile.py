"""Opening a user's text file, gzipped or not."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TextIO, cast

from textgraph_tui.display import quoted
from textgraph_tui.errors import InputError


@contextmanager
def open_text(path: Path, encoding: str, *, newline: str | None) -> Iterator[TextIO]:
    with open_bytes(path) as file, decoding(file, str(path), encoding, newline=newline) as text:
        yield text


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Get it again.") from error
    except PermissionError as error:
        raise InputError(f"You may not read {path}. Change its permissions.") from error


@contextmanager
def decoding(
    stream: IO[bytes], name: str, encoding: str, *, newline: str | None
) -> Iterator[TextIO]:
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(stream, codec, newline=newline)
    except LookupError as error:
        raise InputError(
            f"There is no text encoding {quoted(encoding)}. "
            "Give --encoding a name such as utf-8, cp1252 or utf-16."
        ) from error
    try:
        yield text
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {encoding} text: {_fault(error)}. "
            "Name its encoding with --encoding, such as cp1252, latin-1, utf-16 or gb18030."
        ) from error


def _fault(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return str(error)
    before = error.object[max(0, error.start - 30) : error.start].rpartition(b"\n")[2]
    place = f" after {quoted(before.decode(error.encoding, 'ignore'))}" if before else ""
    return f"it has the byte 0x{error.object[error.start]:02X}{place}"
