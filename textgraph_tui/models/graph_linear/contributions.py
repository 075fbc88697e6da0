"""One document's scores, split exactly among its words.

Those of its words, unknown words and characters, with `Scorer.remainder`, sum to the scores.
"""

from collections.abc import Iterator

import numpy as np

from textgraph_tui.corpus.text.ngrams import code_points
from textgraph_tui.corpus.text.tokenizers import Tokenizer
from textgraph_tui.features.characters import normalize_text
from textgraph_tui.features.views import CHARACTERS, EMBEDDED, LINKED, UNKNOWN, Documents
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.models.graph_linear.tables import multiply, take_rows
from textgraph_tui.utils.arrays import Floats, Indices


def word_contributions(scorer: Scorer, document: Documents) -> tuple[Indices, Floats]:
    """The document's distinct known words, and what each adds to each class's score.

    A bigram's term is split equally between its words.
    """
    words = np.unique(document.views.tokens.ids)
    values = np.zeros((len(words), len(scorer.bias)), np.float32)
    for view, columns, terms in _terms(scorer, document):
        owners = document.views.words_of(view, columns)
        for owner in owners:
            np.add.at(values, np.searchsorted(words, owner), terms / len(owners))
    return words, values


def _terms(scorer: Scorer, document: Documents) -> Iterator[tuple[str, Indices, Floats]]:
    """For each view of words: its name, the document's features, and what each one adds."""
    views = document.views
    for name, table in scorer.coefficients.items():
        if name.startswith(EMBEDDED):
            row = views[LINKED + name.removeprefix(EMBEDDED)]
            vectors = views.extractor.word_vectors[row.indices]
            yield name, row.indices, row.data[:, None] * multiply(vectors, table, 1)
        elif name not in (ENCODER, CHARACTERS, UNKNOWN):
            row = views[name]
            yield name, row.indices, row.data[:, None] * take_rows(table, row.indices)
    for name, propagation in scorer.propagations.items():
        yield name, views[name].indices, propagation.terms(views[name], document.nodes)


def unknown_word_contributions(scorer: Scorer, document: Documents) -> dict[str, Floats]:
    """What each unknown word adds through its character n-grams."""
    extractor = document.views.extractor
    if UNKNOWN not in scorer.coefficients or not extractor.unknown_words:
        return {}
    (text,) = document.views.new_texts()
    words, ngrams = extractor.unknown_words.by_word(text, extractor.word_idf)
    return dict(zip(words, multiply(ngrams, scorer.coefficients[UNKNOWN], 1), strict=True))


def character_contributions(
    scorer: Scorer, document: Documents, tokenizer: Tokenizer
) -> dict[str, Floats]:
    """What the document's character n-grams add, by token, whether or not that is a known word.

    An n-gram's term is split equally between its characters. A token gets those of its own
    characters and of the spaces beside it. Each punctuation mark counts as a token.
    """
    if CHARACTERS not in scorer.coefficients or not (texts := document.views.texts()):
        return {}
    text, row = normalize_text(texts[0]), document.views[CHARACTERS].sorted_indices()
    ngrams, spans = document.views.extractor.characters.locate(code_points([text]))
    entries = np.searchsorted(row.indices, ngrams)
    shares = (row.data / np.bincount(entries, minlength=row.nnz))[entries]
    terms = shares[:, None] * take_rows(scorer.coefficients[CHARACTERS], ngrams)
    totals: dict[str, Floats] = {}
    by_position = _spread(terms, spans, len(text))
    for tokens, values in zip(_owners(text, tokenizer), by_position, strict=True):
        for token in tokens:
            totals[token] = totals.get(token, 0) + values / len(tokens)
    return totals


def _spread(values: Floats, spans: Indices, length: int) -> Floats:
    """Positions by classes: each row of `values`, spread evenly over its span."""
    changes = np.zeros((length + 1, values.shape[1]))
    densities = values / np.diff(spans)
    np.add.at(changes, spans[:, 0], densities)
    np.subtract.at(changes, spans[:, 1], densities)
    return np.cumsum(changes[:-1], axis=0).astype(np.float32)


def _owners(text: str, tokenizer: Tokenizer) -> list[list[str]]:
    """The tokens that share each character of a normalised text."""
    covering: list[list[str]] = [[] for _ in text]
    for token, start, end in tokenizer.spans(text):
        for position in range(start, end):
            covering[position].append(token)
    own = [tokens or each.split() for tokens, each in zip(covering, text, strict=True)]
    padded = [[], *own, []]
    return [tokens or padded[at] + padded[at + 2] for at, tokens in enumerate(own)]
