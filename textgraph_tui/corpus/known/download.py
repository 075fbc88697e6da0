"""Fetching a known corpus's files, each checked against its manifest."""

import gzip
import hashlib
import io
import os
import shutil
import ssl
import sys
import zlib
from contextlib import suppress
from http.client import HTTPException
from typing import Any
from urllib.parse import urlsplit
from urllib.request import urlopen

from textgraph_tui.corpus.known.manifests import KnownCorpus, RemoteFile
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import Progress, Report, ignore
from textgraph_tui.utils.files import atomic_write

MIRROR_VARIABLE = "TEXTGRAPH_MIRROR"
_ORIGIN = "https://raw.githubusercontent.com"
_BLOCK_BYTES = 1 << 18
_TIMEOUT_SECONDS = 30
_GZIP_MAGIC = b"\x1f\x8b"


def fetch(corpus: KnownCorpus, report: Report = ignore) -> None:
    """Download whatever is missing or damaged."""
    for file in corpus.files.values():
        if not _is_intact(file):
            _download(file, report)


def addresses(file: RemoteFile) -> list[str]:
    """Where to ask, in order. A mirror has the origin's layout, or holds gzipped files."""
    mirror = os.environ.get(MIRROR_VARIABLE, "").rstrip("/")
    pinned = f"{mirror or _ORIGIN}/{file.repository}/{file.commit}/{file.path}"
    return [pinned, f"{mirror}/{file.repository}/{file.path}.gz"] if mirror else [pinned]


def _is_intact(file: RemoteFile) -> bool:
    import pooch

    return file.local.exists() and pooch.file_hash(str(file.local), "sha256") == file.sha256


def _download(file: RemoteFile, report: Report) -> None:
    """Not by `pooch.retrieve`, whose files are private to their owner and not flushed to disk."""
    failures, callers_error = [], sys.exception()
    for address in addresses(file):
        try:
            content = _read(address, file, report)
        except (OSError, HTTPException, EOFError, zlib.error, ValueError) as error:
            failures.append(f"{address} ({_root_cause(error, callers_error)})")
            continue
        if (found := hashlib.sha256(content).hexdigest()) != file.sha256:
            raise TextgraphError(
                f"{address} has the checksum {found}, not {file.sha256}, so it was not kept. "
                f"Try again, or name another mirror in {MIRROR_VARIABLE}."
            )
        with atomic_write(file.local) as stored:
            stored.write(content)
        return
    raise TextgraphError(
        f"Could not download {' or '.join(failures)}. "
        f"Check the network, or name a mirror in {MIRROR_VARIABLE}."
    )


class _TooLongError(Exception):
    """Anything longer than the manifest says is wrong already, however long it goes on."""


class _ProgressBuffer(io.BytesIO):
    def __init__(self, file: RemoteFile, report: Report) -> None:
        super().__init__()
        self._file, self._report = file, report

    def write(self, block: Any) -> int:
        written = super().write(block)
        self.report_fraction(min(1, self.tell() / self._file.bytes))
        if self.tell() > self._file.bytes + _BLOCK_BYTES:  # gzip can add a little
            raise _TooLongError
        return written

    def report_fraction(self, fraction: float) -> None:
        self._report(Progress(f"Downloading {self._file.path}", fraction))


def _read(address: str, file: RemoteFile, report: Report) -> bytes:
    import pooch

    buffer = _ProgressBuffer(file, report)
    with suppress(_TooLongError):
        if urlsplit(address).scheme in ("http", "https"):
            # The system's certificates, since a private mirror's issuer is not among certifi's.
            trusted = ssl.get_default_verify_paths().cafile or True
            download = pooch.HTTPDownloader(
                chunk_size=_BLOCK_BYTES, timeout=_TIMEOUT_SECONDS, verify=trusted
            )
            download(address, buffer, None)
        else:  # pooch has no downloader for file addresses
            with urlopen(address, timeout=_TIMEOUT_SECONDS) as response:
                shutil.copyfileobj(response, buffer, _BLOCK_BYTES)
    content = buffer.getvalue()
    # A file that was served with Content-Encoding: gzip is unpacked already.
    if address.endswith(".gz") and content.startswith(_GZIP_MAGIC):
        with gzip.open(io.BytesIO(content)) as unpacked:
            content = unpacked.read(file.bytes + 1)
        buffer.report_fraction(1)
    return content


def _root_cause(error: BaseException, callers_error: BaseException | None) -> str:
    """The HTTP libraries wrap it several times, and repeat the address."""
    while (inner := error.__cause__ or error.__context__) and inner is not callers_error:
        error = inner
    return str(error).partition(" for url: ")[0]
