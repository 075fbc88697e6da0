"""Finding the words that a model file or a pickle must not hold."""

from dataclasses import replace

import numpy as np

from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.features.privacy import private_words


def with_private_words(corpus: EncodedCorpus) -> EncodedCorpus:
    """The corpus with its vocabulary's `withheld`, even if its model was trained to read all words.

    That is so of a paper's corpus under the paper's preset, and of a run of format 1.
    """
    if corpus.vocabulary.withheld is not None:
        return corpus
    copies, graph = corpus.copies, corpus.in_graph
    if copies is None:
        from textgraph_tui.corpus.copies import find_copies

        copies = find_copies(corpus.texts(np.arange(len(corpus.ids)))).distinctive
    withheld = private_words(corpus.vocabulary.words, corpus.tokens.select(graph), copies[graph])
    return replace(corpus, copies=copies, vocabulary=replace(corpus.vocabulary, withheld=withheld))
