"""Fetching a known corpus's files, each checked against its manifest."""

import gzip
import logging
import os
import zlib
from functools import partial
from pathlib import Path

from textgraph_tui.corpus.known.manifests import KnownCorpus, RemoteFile
from textgraph_tui.errors import TextgraphError
from textgraph_tui.events import Listener, Progress, silent

MIRROR_VARIABLE = "TEXTGRAPH_MIRROR"
_ORIGIN = "https://raw.githubusercontent.com"
_BLOCK_BYTES = 1 << 18
_TIMEOUT_SECONDS = 30
_OTHERS_WRITE = 0o022


def fetch(corpus: KnownCorpus, report: Listener = silent) -> None:
    """Download whatever is missing or damaged."""
    for file in corpus.files.values():
        _retrieve(file, report)
        if file.place:  # NLTK refuses a file or a folder that another account may write to
            for path in [file.local, *file.local.parents][: len(Path(file.place).parts)]:
                if (mode := path.stat().st_mode) & _OTHERS_WRITE:
                    path.chmod(mode & ~_OTHERS_WRITE)


def addresses(file: RemoteFile) -> list[str]:
    """The addresses to try for a file, in order. A mirror may hold it gzipped."""
    mirror = os.environ.get(MIRROR_VARIABLE, "").rstrip("/")
    pinned = f"{mirror or _ORIGIN}/{file.repository}/{file.commit}/{file.path}"
    return [pinned, f"{mirror}/{file.repository}/{file.path}.gz"] if mirror else [pinned]


class _DownloadError(Exception):
    """Keeps a failed transfer apart from the ValueError that pooch raises for a wrong hash."""


def _retrieve(file: RemoteFile, report: Listener) -> None:
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    failures, downloader = [], partial(_download, file, report)
    for address in addresses(file):
        try:
            pooch.retrieve(
                address, file.sha256, file.local.name, file.local.parent, downloader=downloader
            )
        except _DownloadError as error:
            failures.append(f"{address} ({error})")
        except ValueError as error:
            raise TextgraphError(
                f"{address} does not have the checksum {file.sha256}, so it was not kept. "
                f"Try again, or name another mirror in {MIRROR_VARIABLE}."
            ) from error
        else:
            return
    raise TextgraphError(
        f"Could not download {' or '.join(failures)}. "
        f"Check the network, or name a mirror in {MIRROR_VARIABLE}."
    )


def _download(file: RemoteFile, report: Listener, address: str, output: str, _: object) -> None:
    """A pooch downloader. Its own take no file: address, and do not unpack before hashing."""
    from http.client import HTTPException
    from urllib.request import urlopen

    Path(output).unlink()  # pooch made it readable only by its owner
    try:
        with urlopen(address, timeout=_TIMEOUT_SECONDS) as response, Path(output).open("wb") as to:
            stream = gzip.open(response) if address.endswith(".gz") else response  # noqa: SIM115
            # Anything longer than the manifest says is wrong already, however long it goes on.
            while to.tell() <= file.bytes and (block := stream.read(_BLOCK_BYTES)):
                to.write(block)
                report(Progress(f"Downloading {file.path}", min(1, to.tell() / file.bytes)))
    except (OSError, HTTPException, EOFError, zlib.error, ValueError) as error:
        raise _DownloadError(error) from error
