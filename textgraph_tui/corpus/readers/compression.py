"""Opening a file that may be compressed with gzip, bzip2, xz or Zstandard."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from textgraph_tui.corpus.readers.limits import check_expansion
from textgraph_tui.errors import InputError
from textgraph_tui.utils.permissions import note_input

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GzipError: type[Exception]
try:  # ISA-L inflates about three times as fast as zlib, but has no wheel for some processors
    from isal import igzip, isal_zlib

    _gzip, _GzipError = igzip, isal_zlib.error  # type: ignore[assignment]  # its stub is wrong
except ImportError:
    _gzip, _GzipError = gzip, zlib.error

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zstd")
DECOMPRESSION_ERRORS = (OSError, EOFError, zlib.error, _GzipError, lzma.LZMAError, zstd.ZstdError)
# A block that came from so little input may be the start of a bomb.
_BLOCK_BYTES, _SUSPECT_EXPANSION = 1 << 20, 32
_PACKED_BLOCK_BYTES = 1 << 14

# By their first bytes, since a pipe has no name and browsers unpack without renaming.
_FORMATS: dict[str, tuple[bytes, Any]] = {
    "gzip": (rb"\x1f\x8b", _gzip),
    "bzip2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2),
    "xz": (rb"\xfd7zXZ\0", lzma),
    "Zstandard": (rb"\(\xb5/\xfd|[P-_]\*M\x18", zstd),
}


class _Counted(io.RawIOBase):
    """Gives a decompressor little at a time, so that `count` is what it has used."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.count = file, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._file.read(min(len(buffer), _PACKED_BLOCK_BYTES))
        buffer[: len(block)] = block
        self.count += len(block)
        return len(block)


class _Decompressed(io.RawIOBase):
    """A stream that reports damage as an InputError, and refuses to expand without bound.

    Parsing all that a bomb gives before the limit would take long. So with `looks_ahead`, a file
    that begins to look like one is first decompressed to its end, and nothing of that is kept.
    """

    def __init__(self, packed: IO[bytes], kind: str, path: Path, *, looks_ahead: bool) -> None:
        self._packed, self._kind, self._path = _Counted(packed), kind, path
        self._stream = _FORMATS[kind][1].open(self._packed, "rb")
        self._looks_ahead = looks_ahead
        self._block, self._unpacked = io.BytesIO(), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._block.readinto(buffer):
            return count
        self._block = io.BytesIO(self._next_block())
        return self._block.readinto(buffer)

    def _next_block(self) -> bytes:
        before = self._packed.count
        try:
            block: bytes = self._stream.read(_BLOCK_BYTES)
        except DECOMPRESSION_ERRORS as error:
            raise InputError(
                f"{self._path} is not a whole {self._kind} file ({error}). Get it again."
            ) from error
        self._unpacked += len(block)
        check_expansion(str(self._path), self._unpacked, self._packed.count)
        used = self._packed.count - before
        if self._looks_ahead and len(block) == _BLOCK_BYTES >= _SUSPECT_EXPANSION * used:
            self._look_ahead()
        return block

    def _look_ahead(self) -> None:
        self._looks_ahead = False
        with (
            self._path.open("rb") as file,
            _Decompressed(file, self._kind, self._path, looks_ahead=False) as whole,
        ):
            while whole._next_block():
                pass

    def close(self) -> None:
        self._stream.close()
        super().close()


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file for reading, decompressing it if it is compressed."""
    try:
        file = path.open("rb")
    except PermissionError as error:
        raise InputError(f"You may not read {path}. Change its permissions.") from error
    with file:
        note_input(path)
        start = file.peek(16)
        kinds = [kind for kind, (magic, _) in _FORMATS.items() if re.match(magic, start)]
        if not kinds:
            yield file
            return
        stream = _Decompressed(file, kinds[0], path, looks_ahead=file.seekable())
        with io.BufferedReader(stream) as data:
            yield data


def inner_name(path: Path) -> Path:
    """The lower-case name of what a file holds: a.csv for A.CSV.gz."""
    name = Path(path.name.lower())
    return name.with_suffix("") if name.suffix in SUFFIXES else name
