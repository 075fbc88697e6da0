"""Data augmentation by synonym replacement, with English synonyms from WordNet 3.0."""

import warnings
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import IO
from zipfile import BadZipFile

import numpy as np

from textgraph_tui.config.settings import PRESETS
from textgraph_tui.corpus.known.manifests import KnownCorpus, RemoteFile
from textgraph_tui.corpus.text.tokenizers import Tokenizer
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary, stop_words
from textgraph_tui.errors import InputError
from textgraph_tui.utils.paths import home

# What the papers' tokeniser leaves of "can't" and its like.
_BEFORE_NOT = {"ca", "wo", "sha", "ai"}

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


@dataclass(frozen=True)
class SynonymReplacement:
    vocabulary: Vocabulary  # the corpus's words, and then those that only the replacement adds
    added_words: int
    synonyms: dict[str, str]

    @classmethod
    def choose(
        cls, training: Tokens, vocabulary: Vocabulary, synonyms_of: Callable[[str], list[str]]
    ) -> "SynonymReplacement":
        """Choose each word's synonym by its count in the training texts. Ties go to the first."""
        counts = np.bincount(training.ids, minlength=len(vocabulary)).tolist()
        scores = {
            word: count for word, count in zip(vocabulary.words, counts, strict=True) if count
        }
        # WordNet takes "a" for a vitamin and "in" for an inch, and "not" must stay.
        stopped = stop_words(PRESETS["textgcn"]) | _BEFORE_NOT
        synonyms = {}
        for word in scores:
            if word not in stopped and (
                candidates := [
                    each
                    for each in synonyms_of(word)
                    if each not in stopped and vocabulary.tokenizer.tokens(each) == [each]
                ]
            ):
                synonyms[word] = max(candidates, key=lambda each: scores.get(each, 0))
        added = sorted(set(synonyms.values()) - vocabulary.ids.keys())
        return cls(Vocabulary(vocabulary.words + added, vocabulary.preset), len(added), synonyms)

    def tokens(self, original: Tokens) -> Tokens:
        words, ids = self.vocabulary.words, self.vocabulary.ids
        replacements = np.array([ids[self.synonyms.get(word, word)] for word in words], np.int32)
        return Tokens(replacements[original.ids], original.offsets, len(words))


def rewritten(text: str, synonyms: Mapping[str, str], tokenizer: Tokenizer) -> str:
    """The text with each word replaced by its synonym, and all else as it was written."""
    pieces: list[str] = []
    done = 0
    for token, start, end in tokenizer.spans(text):
        if token in synonyms:
            pieces += text[done:start], synonyms[token]
            done = end
    return "".join([*pieces, text[done:]])


class WordNet:
    def __init__(self) -> None:
        """Open WordNet from where `fetch` puts it, or else from wherever NLTK has one."""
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
        """The word's synonyms in every part of speech, with those of its usual senses first."""
        names = (name for sense in self._reader.synsets(word) for name in sense.lemma_names())
        return [name for name in dict.fromkeys(map(str.lower, names)) if name != word]


def _close_files(files: dict[str, IO[str]]) -> None:
    """Close the data files of NLTK's reader, which has no method that does."""
    for file in files.values():
        file.close()
