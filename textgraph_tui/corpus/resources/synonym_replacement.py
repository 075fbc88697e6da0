"""Data augmentation by synonym replacement: each word becomes its most frequent synonym."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from textgraph_tui.config.settings import PRESETS
from textgraph_tui.corpus.text.tokenizers import Tokenizer
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary, stop_words

# What the papers' tokeniser leaves of "can't" and its like.
_BEFORE_NOT = {"ca", "wo", "sha", "ai"}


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
