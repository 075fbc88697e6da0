"""Dependency arcs. Parsing takes minutes, so each text's are cached by its content."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.resources.spacy_models import load_spacy, title_of
from textgraph_tui.errors import InputError, TextgraphError
from textgraph_tui.events import Progress, Report
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.paths import cache_folder

# A row for each arc: where the word starts in the text, and where its head does.
Arcs = NDArray[np.int32]

_TEXTS_AT_ONCE = 64


class Parser:
    def __init__(self, name: str) -> None:
        self._pipeline = load_spacy(name)
        if "parser" not in self._pipeline.pipe_names:
            raise InputError(
                f"The spaCy model {quoted(name)} has no parser. Choose one that has, such as "
                "en_core_web_sm."
            )
        self.title = title_of(self._pipeline)
        # Two models that people train themselves may well have one name and version.
        weights = self._pipeline.get_pipe("parser").model.to_bytes()
        self.fingerprint = hashlib.sha256(weights).hexdigest()

    def arcs(self, texts: Sequence[str], report: Report) -> list[Arcs]:
        path = cache_folder() / f"parses-{self.fingerprint[:16]}.sqlite"
        try:
            database = path if os.access(path.parent, os.W_OK) else ":memory:"
            with closing(sqlite3.connect(database, timeout=60)) as cache:
                return self._through_cache(texts, cache, report)
        except sqlite3.Error as error:
            raise TextgraphError(f"{path} cannot be used ({error}). Delete it.") from error

    def _through_cache(
        self, texts: Sequence[str], cache: sqlite3.Connection, report: Report
    ) -> list[Arcs]:
        cache.execute("CREATE TABLE IF NOT EXISTS parses (key BLOB PRIMARY KEY, arcs BLOB)")

        def stored(key: bytes) -> tuple[bytes] | None:
            row: tuple[bytes] | None = cache.execute(
                "SELECT arcs FROM parses WHERE key = ?", [key]
            ).fetchone()
            return row

        # spaCy cannot take a lone surrogate, and "?" keeps the positions.
        encoded = [text.encode(errors="replace") for text in texts]
        keys = [hashlib.sha256(text).digest() for text in encoded]
        missing = {key: text for key, text in zip(keys, encoded, strict=True) if not stored(key)}
        remaining, done = iter(missing), 0
        while chunk := list(islice(remaining, _TEXTS_AT_ONCE)):
            report(Progress("Parsing", done / len(missing)))
            parsed = self._parse([missing[key].decode() for key in chunk])
            with cache:
                cache.executemany(
                    "INSERT OR REPLACE INTO parses VALUES (?, ?)", zip(chunk, parsed, strict=True)
                )
            done += len(chunk)
        return [np.frombuffer((stored(key) or [b""])[0], "<i4").reshape(-1, 2) for key in keys]

    def _parse(self, texts: list[str]) -> list[bytes]:
        return [
            np.array(
                [(word.idx, word.head.idx) for word in document if word.head != word], "<i4"
            ).tobytes()
            for document in self._pipeline.pipe(texts)
        ]
