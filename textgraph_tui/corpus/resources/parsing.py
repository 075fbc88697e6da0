"""Dependency arcs. Parsing takes minutes, so each text's are cached by its content."""

import hashlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.corpus.resources.spacy_models import load_spacy, title_of
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.text_cache import cached_by_text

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

    def arcs(self, texts: Sequence[str], report: Listener) -> list[Arcs]:
        parses = cached_by_text(
            f"arcs-{self.fingerprint[:16]}",
            texts,
            self._parse,
            batch_size=_TEXTS_AT_ONCE,
            task="Parsing",
            report=report,
        )
        return [np.frombuffer(each, "<i4").reshape(-1, 2) for each in parses]

    def _parse(self, texts: list[str]) -> list[bytes]:
        # spaCy cannot take a lone surrogate, and "?" keeps the positions.
        texts = [text.encode(errors="replace").decode() for text in texts]
        return [
            np.array(
                [(word.idx, word.head.idx) for word in document if word.head != word], "<i4"
            ).tobytes()
            for document in self._pipeline.pipe(texts)
        ]
