"""Decoding a user's text file into lines. No other module turns an input's bytes into text."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, cast

import webencodings

from textgraph_tui.corpus.readers.compression import open_bytes
from textgraph_tui.corpus.readers.limits import MAX_FIELD_LENGTH
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import printable, quoted

_BLOCK_BYTES = 1 << 16
_SAMPLE_BLOCKS = 16
_SHOWN = 30  # characters on each side of a byte that cannot be decoded


def read_lines(
    path: Path, name: str, encoding: str, limit: int = MAX_FIELD_LENGTH
) -> Iterator[str]:
    """Yield the lines of a file that may be compressed, with their ends: CR, LF or both."""
    with open_bytes(path) as file:
        yield from chain.from_iterable(_lines(_decode(file, name, encoding), name, "", limit))


def text_lines(path: Path, name: str, encoding: str) -> Iterator[str]:
    """Yield lines without their ends. A carriage return ends one only if there is no line feed."""
    has_line_feed = any(line.endswith("\n") for line in read_lines(path, name, encoding))
    with open_bytes(path) as file:
        lines = decode_lines(file, name, encoding, newline="\n" if has_line_feed else "")
        yield from (line.rstrip("\r\n") for line in lines)


def first_lines(path: Path, name: str, encoding: str) -> list[str]:
    """The lines of about the first megabyte, with their ends. The last may be cut short."""
    with open_bytes(path) as file:
        start = "".join(islice(_decode(file, name, encoding), _SAMPLE_BLOCKS))
    return io.StringIO(start, newline="").readlines()


def decode_lines(
    stream: IO[bytes], name: str, encoding: str, newline: str = "\n", limit: int = MAX_FIELD_LENGTH
) -> Iterator[str]:
    """Yield each of a stream's lines as soon as it has arrived. `newline` is as for `open`."""
    return chain.from_iterable(_lines(_decode(stream, name, encoding), name, newline, limit))


def _decode(stream: IO[bytes], name: str, encoding: str) -> Iterator[str]:
    """Yield blocks of text. A byte-order mark outranks `encoding`, as it does in a browser."""
    decoder = _decoder(encoding)
    is_final, text, line = False, "", 1
    while not is_final:
        block = cast(io.BufferedIOBase, stream).read1(_BLOCK_BYTES)
        is_final = not block
        line += text.count("\n")
        # The decoder holds back a first line of under three bytes, and a pipe would wait for it.
        is_short_line = line == 1 and len(block) < 3 and block.endswith(b"\n")
        try:
            text, before = decoder.decode(block, is_final or is_short_line), text
        except UnicodeError as error:
            raise _not_text(error, name, encoding, line, text) from error
        if line == 1 and not before and "\0" in text[:2]:
            order = "be" if text[0] == "\0" else "le"
            raise InputError(
                f"{name} is not {encoding} text: it begins with zero bytes. If it is UTF-16 with "
                f"no byte-order mark, give --encoding utf-16-{order}. "
                "If it is not text, unpack it or name its --input-format."
            )
        yield text


def _decoder(encoding: str) -> "webencodings.IncrementalDecoder | codecs.IncrementalDecoder":
    try:
        "".encode(encoding)  # unlike a lookup, this refuses codecs such as hex
    except (LookupError, ValueError) as error:
        raise InputError(
            f"There is no text encoding {quoted(encoding)}. "
            "Give --encoding a name such as utf-8, gb18030 or cp1252."
        ) from error
    codec = codecs.lookup(encoding)
    if codec.name.startswith("utf-32"):  # whose mark begins as UTF-16's does
        return codec.incrementaldecoder()
    return webencodings.IncrementalDecoder(webencodings.Encoding(codec.name, codec), "strict")


def _not_text(error: UnicodeError, name: str, encoding: str, line: int, before: str) -> InputError:
    """The error for a block that cannot be decoded.

    It begins in `line`, after the text `before`.
    """
    cause = str(error)
    if isinstance(error, UnicodeDecodeError):
        codec = error.encoding if error.encoding.startswith("utf") else encoding
        good = error.object[: error.start].decode(codec, "ignore")
        rest = error.object[error.start :][: 4 * _SHOWN].decode(codec, "replace")
        left = re.split("[\r\n]", (before + good)[-_SHOWN:])[-1]
        right = re.split("[\r\n]", rest[:_SHOWN])[0]
        line += good.count("\n")
        byte, shown = error.object[error.start], printable(left + right)
        encoding, cause = codec, f'line {line} has the byte 0x{byte:02X}, in "{shown}"'
    return InputError(
        f"{name} is not {encoding} text: {cause}. Save it as UTF-8, or name its encoding with "
        "--encoding. That depends on its language, and a wrong one garbles it: gb18030 for "
        "Chinese, cp932 for Japanese, cp949 for Korean, cp1251 for Cyrillic, cp1250 for Central "
        "European, cp1252 for Western European. If it is not text, unpack it or name its "
        "--input-format."
    )


def _lines(blocks: Iterable[str], name: str, newline: str, limit: int) -> Iterator[list[str]]:
    """Yield the lines that each block completes. None is held beyond `limit` characters."""
    pieces: list[str] = []  # of the line that has not ended yet
    length, number, held = 0, 1, ""
    for block in chain(blocks, [None]):
        text = held + (block or "")
        # A line feed may follow in the next block.
        held = "\r" if block is not None and text.endswith("\r") else ""
        lines = io.StringIO(text.removesuffix(held), newline=newline).readlines() or [""]
        if (length := length + len(lines[0].rstrip("\r\n"))) > limit:
            raise InputError(
                f"{name}, line {number}: it has over {limit:,} characters, which is the limit. "
                "Put each document on a line of its own, and shorten any that is so long. "
                "Only a file named .json may have a longer line."
            )
        is_whole = block is None or lines[-1].endswith(newline or ("\r", "\n"))
        rest = "" if is_whole else lines.pop()
        if lines:
            lines[0] = "".join([*pieces, lines[0]])
            pieces, length, number = [], len(rest), number + len(lines)
            yield lines if lines[0] else []
        pieces.append(rest)
