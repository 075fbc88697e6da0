"""Which base learners there are. Stored runs refer to them by these names."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from scipy.sparse import csr_array

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.features.views import CHARACTERS, EMBEDDED, Documents
from textgraph_tui.models.graph_linear.closed_form import (
    complement_bayes,
    discriminant_analysis,
    label_propagation,
)
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.models.graph_linear.svm import SUBWORDS, SvmSpec
from textgraph_tui.models.graph_linear.training_data import TrainingFeatures


class BaseLearner(NamedTuple):
    method: SvmSpec | Callable[[TrainingFeatures, csr_array], Scorer]
    prior_weight: float  # the prior mean of its stacking weight
    # It also learns from the supervised learners' pseudo-labels for the graph's other documents.
    is_semi_supervised: bool = False
    # It needs hundreds of features for even a short text, so a large corpus is fitted in shards.
    is_bulky: bool = False


_WORDS, _OPENING = EMBEDDED + "words", EMBEDDED + "opening"
_ALL_VECTORS = {_WORDS: 1.5, _OPENING: 1.5, ENCODER: 2}
LEARNERS = {
    "word vectors": BaseLearner(
        SvmSpec(("words",), _ALL_VECTORS, 0.4, ratio_power=0), 2.0, is_bulky=True
    ),
    "word pairs": BaseLearner(SvmSpec(("words", "pairs"), {_WORDS: 0.5}, 0.2, ratio_power=2), 0.2),
    "word pieces": BaseLearner(SvmSpec((SUBWORDS,), {}, 1, ratio_power=1), 0.2),
    "character n-grams": BaseLearner(
        SvmSpec((CHARACTERS,), {}, 0.2, ratio_power=2), 0.5, is_bulky=True
    ),
    "opening words": BaseLearner(SvmSpec(("opening",), {_OPENING: 0.5}, 1, ratio_power=1), 0.3),
    "naive Bayes": BaseLearner(complement_bayes, 0.1),
    "class centres": BaseLearner(discriminant_analysis, 0.3, is_bulky=True),
    "self-trained centres": BaseLearner(discriminant_analysis, 1.5, True, is_bulky=True),
    "neighbours by words": BaseLearner(partial(label_propagation, "words"), 0.3, True),
    "neighbours by rare pairs": BaseLearner(partial(label_propagation, "rare_pairs"), 0.1, True),
}


def usable_learners(graph: Documents, settings: GraphLinearSettings) -> dict[str, str]:
    """The learners whose features these documents have, each with the title to show for it."""
    extractor = graph.views.extractor
    has_vectors = bool(extractor.word_vectors.size or graph.embeddings.size)
    needs = {
        "character n-grams": len(extractor.characters.keys) > 0,
        "class centres": has_vectors,
        "self-trained centres": has_vectors and settings.graph,
        "neighbours by words": settings.graph,
        "neighbours by rare pairs": settings.graph and bool(extractor.rare_pair_idf.any()),
    }
    titles = {name: name for name in LEARNERS if needs.get(name, True)}
    # Without what they are named for, these two still read the words.
    if not has_vectors:
        titles["word vectors"] = "words"
    if not len(extractor.pairs.keys):
        titles["word pairs"] = "words by class ratio"
    return titles


def fit_closed_form(name: str, features: TrainingFeatures, labels: csr_array) -> Scorer:
    """Fit a learner that is no SVM to a label matrix."""
    method = LEARNERS[name].method
    assert not isinstance(method, SvmSpec)
    return method(features, labels)


def by_supervision(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The supervised ones of these learners, and the semi-supervised ones."""
    supervised: list[str] = []
    semi_supervised: list[str] = []
    for name in names:
        (semi_supervised if LEARNERS[name].is_semi_supervised else supervised).append(name)
    return supervised, semi_supervised
