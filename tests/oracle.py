"""The graph, counted slowly and obviously from the papers' definitions."""

import math
from collections import Counter
from itertools import permutations

import numpy as np

from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import silent
from textgraph_tui.stages import Task


def as_tokens(documents, words):
    offsets = np.cumsum([0, *map(len, documents)], dtype=np.int64)
    return Tokens(np.array([word for each in documents for word in each], np.int32), offsets, words)


def task(tokens, nodes, labels):
    training = Examples(Batch(tokens.select(nodes), nodes), labels)
    return Task(tokens, training, silent, vocabulary=None, graph_texts=None, vectors=None)


def nearby(document, reach):
    """The ordered pairs of words at two positions within reach, with repeats."""
    indices = permutations(range(len(document)), 2)
    return [(document[i], document[j]) for i, j in indices if abs(i - j) <= reach]


def windows_of(documents, size):
    return [
        each[start : start + size]
        for each in documents
        for start in range(max(1, len(each) - size + 1))
    ]


def word_edges(documents, words, settings):
    windows = windows_of(documents, settings.window)
    alone = Counter(word for window in windows for word in set(window))
    together = Counter()
    for window in windows:
        members = set(window) if settings.recipe.counting == "windows" else window
        together.update(pair for pair in permutations(members, 2) if pair[0] != pair[1])

    edges = np.zeros((words, words))
    for (i, j), count in together.items():
        if count * len(windows) > alone[i] * alone[j]:
            pmi = math.log(count * len(windows) / (alone[i] * alone[j]))
            edges[i, j] = pmi * (pmi > settings.min_pmi)
    if settings.top_k:
        chosen = np.zeros((words, words), bool)
        for i in range(words):
            chosen[i, np.argsort(-edges[i].astype(np.float32), kind="stable")[: settings.top_k]] = (
                True
            )
        edges *= chosen | chosen.T
    return edges


def document_edges(documents, words, settings):
    holders = Counter(word for each in documents for word in set(each))
    total = len(documents)
    mean_length = sum(map(len, documents)) / total
    edges = np.zeros((total, words))
    for row, each in enumerate(documents):
        for word, count in Counter(each).items():
            if settings.weighting != "bm25+":
                edges[row, word] = count * math.log(total / holders[word])
            else:
                damping = settings.k1 * (1 - settings.b + settings.b * len(each) / mean_length)
                saturated = count * (settings.k1 + 1) / (count + damping)
                edges[row, word] = math.log((total + 1) / holders[word]) * (
                    saturated + settings.delta
                )
    return edges


def adjacency(documents, words, settings):
    to_words = document_edges(documents, words, settings)
    between = word_edges(documents, words, settings)
    blocks = np.block([[np.zeros((len(documents),) * 2), to_words], [to_words.T, between]])
    return blocks + np.eye(len(blocks))


def normalized(matrix):
    scale = matrix.sum(axis=1) ** -0.5
    return scale[:, None] * matrix * scale
