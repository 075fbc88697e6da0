"""spaCy, which is optional: loading one of its models, and dependency parses cached by text."""

import hashlib
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener
from textgraph_tui.utils.cache import cached_by_text
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.paths import user_path

# Components of spaCy's own models that neither the parser nor the vectors need.
_UNUSED = ("tagger", "morphologizer", "senter", "attribute_ruler", "lemmatizer", "ner")

# A row for each arc: where the word starts in the text, and where its head does.
Arcs = NDArray[np.int32]

_TEXTS_AT_ONCE = 64


def folder_of(name: str) -> Path | None:
    """Where the model is, if both it and spaCy are there. Neither is imported."""
    if find_spec("spacy") is None:
        return None
    folder = user_path(name)
    if name.isidentifier() and (package := find_spec(name)) and package.origin:
        folder = Path(package.origin).parent
    return folder.resolve() if (folder / "meta.json").is_file() else None


def install_command(name: str) -> str:
    download = f"python -m spacy download {name}"
    return download if find_spec("spacy") else f"pip install spacy && {download}"


def load_spacy(name: str) -> Any:
    """Load a spaCy model by its package's name, or from a folder."""
    if folder_of(name) is None:
        raise InputError(
            f"The spaCy model {quoted(name)} is not installed. Run: {install_command(name)}"
        )
    import spacy

    try:
        return spacy.load(str(user_path(name)), exclude=_UNUSED)
    except (OSError, ValueError, AttributeError, TypeError) as error:
        raise InputError(f"{quoted(name)} does not load as a spaCy model: {error}") from error


def model_title(pipeline: Any) -> str:
    return "{lang}_{name} {version}".format(**pipeline.meta)


class Parser:
    def __init__(self, name: str) -> None:
        self._pipeline = load_spacy(name)
        if "parser" not in self._pipeline.pipe_names:
            raise InputError(
                f"The spaCy model {quoted(name)} has no parser. Choose one that has, such as "
                "en_core_web_sm."
            )
        self.title = model_title(self._pipeline)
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
