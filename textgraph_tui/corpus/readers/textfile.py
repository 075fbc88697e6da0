"""Decoding a user's text file into lines."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from textgraph_tui.corpus.readers.compression import open_bytes
from textgraph_tui.corpus.readers.limits import MAX_LINE_LENGTH
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted


def read_lines(
    path: Path, name: str, encoding: str, *, newline: str | None, max_length: int = MAX_LINE_LENGTH
) -> Iterator[str]:
    """Yield the lines of a file that may be compressed. `newline` is as for `open`."""
    with open_bytes(path) as file:
        yield from decode_lines(file, name, encoding, newline=newline, max_length=max_length)


def text_lines(path: Path, name: str, encoding: str) -> Iterator[str]:
    """Yield lines without their ends. A carriage return ends one only if there is no line feed."""
    for number, line in enumerate(read_lines(path, name, encoding, newline="\n")):
        if number == 0 and not line.endswith("\n"):
            yield from line.removesuffix("\r").split("\r")
        else:
            yield line.rstrip("\r\n")


def decode_lines(
    stream: IO[bytes],
    name: str,
    encoding: str,
    *,
    newline: str | None,
    max_length: int = MAX_LINE_LENGTH,
) -> Iterator[str]:
    """Yield a stream's lines, or raise an InputError that says where it fails to decode."""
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
        while line := text.readline(max_length + 1):
            if len(line) > max_length:
                raise InputError(
                    f"{name}, line {number}: it has over {max_length:,} characters, which is "
                    "the limit. Put each document on a line of its own, as JSON Lines does."
                )
            if number == 1 and "\0" in line[:2]:
                raise UnicodeError("it begins with zero bytes, as UTF-16 and binary files do")
            yield line
            number += 1
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {encoding} text: {_describe(error, codec, number)}. "
            "Name its encoding with --encoding, such as cp1252, latin-1, utf-16 or gb18030. "
            "If it is not text, unpack it or name its --input-format."
        ) from error
    finally:
        text.close()


def _describe(error: UnicodeError, codec: str, line: int) -> str:
    """The error holds the block that was being decoded, which begins within that line."""
    if not isinstance(error, UnicodeDecodeError):
        return str(error)
    *earlier, before = error.object[: error.start].decode(codec, "ignore").split("\n")
    place = f" after {quoted(before[-30:])}" if before else ""
    return f"line {line + len(earlier)} has the byte 0x{error.object[error.start]:02X}{place}"
