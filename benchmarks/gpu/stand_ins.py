"""Stand-ins for a machine without spaCy, WordNet or a GPU."""

import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from itertools import pairwise
from unittest.mock import patch

import numpy as np

from textgraph_tui.corpus.resources.spacy_models import Arcs
from textgraph_tui.corpus.resources.synonyms import WordNet
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener


class _AdjacentWords:
    """A `Parser` that makes each word the head of the one before."""

    title = fingerprint = "adjacent words"

    def __init__(self, name: str) -> None:
        pass

    def arcs(self, texts: Sequence[str], report: Listener) -> list[Arcs]:
        starts = ([word.start() for word in re.finditer(r"\S+", text)] for text in texts)
        return [np.array(list(pairwise(each)), np.int32).reshape(-1, 2) for each in starts]


def adjacent_word_parser() -> AbstractContextManager[object]:
    return patch("textgraph_tui.models.tensorgcn.three_graphs.Parser", _AdjacentWords)


def has_wordnet() -> bool:
    try:
        WordNet()
    except (ImportError, InputError):
        return False
    return True


def simulate_if_asked() -> None:
    if "--simulate" in sys.argv:
        from tests.cuda import simulation

        simulation.install()
