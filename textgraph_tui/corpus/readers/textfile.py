"""Reading a user's text file, gzipped or not."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from textgraph_tui.corpus.readers.limits import MAX_LINE_LENGTH, check_expansion
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted


class _BoundedGzip(gzip.GzipFile):
    def read1(self, size: int = -1) -> bytes:
        check_expansion(str(self.name), self.tell(), cast(IO[bytes], self.fileobj).tell())
        return super().read1(size)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    opener = _BoundedGzip if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}). Get it again.") from error
    except PermissionError as error:
        raise InputError(f"You may not read {path}. Change its permissions.") from error


def read_lines(path: Path, name: str, encoding: str, *, newline: str | None) -> Iterator[str]:
    with open_bytes(path) as file:
        yield from decode_lines(file, name, encoding, newline=newline)


def decode_lines(
    stream: IO[bytes], name: str, encoding: str, *, newline: str | None
) -> Iterator[str]:
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(stream, codec, newline=newline)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"There is no text encoding {quoted(encoding)}. "
            "Give --encoding a name such as utf-8, cp1252 or utf-16."
        ) from error
    number = 1
    try:
        while line := text.readline(MAX_LINE_LENGTH + 1):
            if len(line) > MAX_LINE_LENGTH:
                raise InputError(
                    f"{name}, line {number}: it has over {MAX_LINE_LENGTH:,} characters, which is "
                    "the limit. Put each document on a line of its own, as JSON Lines does."
                )
            if number == 1 and "\0" in line[:2]:
                raise UnicodeError("it begins with zero bytes, as UTF-16 and binary files do")
            yield line
            number += 1
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {encoding} text: {_fault(error, codec, number)}. "
            "Name its encoding with --encoding, such as cp1252, latin-1, utf-16 or gb18030. "
            "If it is not text, unpack it or name its --input-format."
        ) from error
    finally:
        text.close()


def _fault(error: UnicodeError, codec: str, line: int) -> str:
    """The error holds the block that was being decoded, which begins within that line."""
    if not isinstance(error, UnicodeDecodeError):
        return str(error)
    *earlier, before = error.object[: error.start].decode(codec, "ignore").split("\n")
    place = f" after {quoted(before[-30:])}" if before else ""
    return f"line {line + len(earlier)} has the byte 0x{error.object[error.start]:02X}{place}"
