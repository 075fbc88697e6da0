"""spaCy's binary training data."""

import zlib
from pathlib import Path

from textgraph_tui.corpus.readers.columns import ColumnFinder
from textgraph_tui.corpus.readers.limits import max_unpacked
from textgraph_tui.corpus.readers.records import Items, Row
from textgraph_tui.errors import InputError
from textgraph_tui.utils.optional_imports import optional


def read_docbin(path: Path, finder: ColumnFinder) -> Items:
    """Read each Doc's text and `cats` from a .spacy file."""
    spacy, content = optional("spacy", "Reading .spacy files"), path.read_bytes()
    try:
        inflater = zlib.decompressobj()
        inflater.decompress(content, max_unpacked(len(content)))
        if not inflater.eof:
            raise ValueError("it is cut short, or unpacks to more than the limit")
        docs = spacy.tokens.DocBin().from_bytes(content).get_docs(spacy.vocab.Vocab())
        for number, doc in enumerate(docs, start=1):
            cells = {"text": doc.text, "cats": doc.cats or None}
            yield Row.of(f"{finder.source}, document {number}", cells)
    except (ValueError, LookupError, TypeError, zlib.error) as error:
        raise InputError(
            f"{finder.source} is not a whole spaCy DocBin ({error}). Write it again."
        ) from error
