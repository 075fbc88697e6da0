"""English synonyms from WordNet 3.0, through NLTK."""

import warnings
import weakref
from typing import IO
from zipfile import BadZipFile

from textgraph_tui.corpus.known.manifests import KnownCorpus, RemoteFile
from textgraph_tui.errors import InputError
from textgraph_tui.utils.paths import home

_FOLDER = "nltk_data"

WORDNET = KnownCorpus(
    "wordnet",
    "English synonyms",
    credit="WordNet 3.0, by Princeton University, as packaged for NLTK",
    terms="The WordNet 3.0 licence allows any use that keeps its copyright notice.",
    files={
        "archive": RemoteFile(
            "nltk/nltk_data",
            "96f9b3252457a2b97e52aec64c3dfceeb5c312d5",
            "packages/corpora/wordnet.zip",
            bytes=10_775_600,
            sha256="cbda5ea6eef7f36a97a43d4a75f85e07fccbb4f23657d27b4ccbc93e2646ab59",
            place=f"{_FOLDER}/corpora/wordnet.zip",
        )
    },
)


class WordNet:
    def __init__(self) -> None:
        """From where `fetch` puts it, or else from wherever NLTK has one."""
        import nltk.data
        from nltk.corpus.reader import WordNetCorpusReader

        class English(WordNetCorpusReader):  # type: ignore[misc]
            def map_wn(self, version: str = "") -> None:
                """That map serves other languages, and takes seconds to make."""

        if (ours := str(home() / _FOLDER)) not in nltk.data.path:
            nltk.data.path.insert(0, ours)
        try:
            with warnings.catch_warnings(action="ignore"):  # that no other language is loaded
                self._reader = English(nltk.data.find("corpora/wordnet/"), None)
        except (LookupError, OSError, BadZipFile) as error:
            raise InputError(
                "WordNet is missing or damaged. Run: textgraph fetch wordnet"
            ) from error
        weakref.finalize(self, _close_files, self._reader._data_file_map)

    def synonyms(self, word: str) -> list[str]:
        """Of every part of speech, in WordNet's order, which puts a word's usual senses first."""
        names = (name for sense in self._reader.synsets(word) for name in sense.lemma_names())
        return [name for name in dict.fromkeys(map(str.lower, names)) if name != word]


def _close_files(files: dict[str, IO[str]]) -> None:
    """NLTK's reader keeps its data files open, and has no method that closes them."""
    for file in files.values():
        file.close()
