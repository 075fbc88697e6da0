"""Fetching a known corpus's files, each checked against its manifest."""

import gzip
import hashlib
import os
import zlib
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import urlopen

from textgraph_tui.corpus.known import KnownCorpus, RemoteFile
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import Progress, Report, ignore
from textgraph_tui.files import replacing

MIRROR_VARIABLE = "TEXTGRAPH_MIRROR"
_ORIGIN = "https://raw.githubusercontent.com"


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
    if not file.local.exists():
        return False
    with file.local.open("rb") as stored:
        return hashlib.file_digest(stored, "sha256").hexdigest() == file.sha256


def _download(file: RemoteFile, report: Report) -> None:
    failures = []
    for address in addresses(file):
        try:
            content = _read(address, file, report)
        except (OSError, HTTPException, EOFError, zlib.error, ValueError) as error:
            reason = error if isinstance(error, HTTPError) else getattr(error, "reason", error)
            failures.append(f"{address} ({reason})")
            continue
        if (found := hashlib.sha256(content).hexdigest()) != file.sha256:
            raise TextgraphError(
                f"{address} has the checksum {found}, not {file.sha256}, so it was not kept. "
                f"Try again, or name another mirror in {MIRROR_VARIABLE}."
            )
        with replacing(file.local) as stored:
            stored.write(content)
        return
    raise TextgraphError(
        f"Could not download {' or '.join(failures)}. "
        f"Check the network, or name a mirror in {MIRROR_VARIABLE}."
    )


def _read(address: str, file: RemoteFile, report: Report) -> bytearray:
    content = bytearray()
    with urlopen(address, timeout=30) as response:
        stream = gzip.open(response) if address.endswith(".gz") else response  # noqa: SIM115
        # Anything longer than the manifest says is wrong already, however long it goes on.
        while len(content) <= file.bytes and (block := stream.read(1 << 18)):
            content += block
            report(Progress(f"Downloading {file.path}", min(1, len(content) / file.bytes)))
    return content
