"""The default model as a model file or a pickle holds it.

It has no weight for a withheld word, no rare n-gram, and nothing for any one training document.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.features.extractor import FeatureExtractor
from textgraph_tui.features.views import EMBEDDED, UNKNOWN
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.models.graph_linear.tables import Table
from textgraph_tui.models.graph_linear.word_propagation import LabelPropagation
from textgraph_tui.ops.matrices import without_rows
from textgraph_tui.stages import Context
from textgraph_tui.utils.arrays import Indices


def shareable(
    extractor: FeatureExtractor,
    scorer: Scorer,
    corpus: EncodedCorpus,
    context: Context,
) -> tuple[FeatureExtractor, Scorer]:
    """The extractor and the scorer of a model that was trained on `corpus`, for new texts only."""
    withheld = corpus.vocabulary.withheld
    assert withheld is not None
    ngrams = _common_ngrams(extractor, corpus, context)
    words = np.divmod(extractor.pairs.keys[ngrams["pairs"]], len(withheld))
    ngrams["pairs"] = ngrams["pairs"][~withheld[np.array(words)].any(axis=0)]

    def narrowed(view: str, table: Table) -> Table:
        if view in (ENCODER, UNKNOWN) or view.startswith(EMBEDDED):
            return table
        rows = ngrams.get(view.removeprefix("rare_"))
        return without_rows(table, withheld) if rows is None else table[rows]

    no_labels = np.zeros((1, len(scorer.bias)), np.float32)  # one row, for NO_NODE to index
    propagations = {
        view: LabelPropagation(
            no_labels, narrowed(view, each.label_sums), narrowed(view, each.degrees), each.mean
        )
        for view, each in scorer.propagations.items()
    }
    coefficients = {view: narrowed(view, table) for view, table in scorer.coefficients.items()}
    vectors = without_rows(extractor.word_vectors, withheld)
    extractor = replace(extractor.keeping(ngrams), word_vectors=vectors)
    return extractor, replace(scorer, coefficients=coefficients, propagations=propagations)


def _common_ngrams(
    extractor: FeatureExtractor, corpus: EncodedCorpus, context: Context
) -> dict[str, Indices]:
    if extractor.unknown_words:  # it was fitted without the others
        pairs, characters = len(extractor.pairs.keys), len(extractor.characters.keys)
        return {"pairs": np.arange(pairs), "characters": np.arange(characters)}
    assert corpus.copies is not None
    graph = corpus.in_graph
    tokens, texts = corpus.tokens.select(graph), partial(corpus.texts, graph)
    return extractor.common_ngrams(tokens, texts, corpus.copies[graph], context)
