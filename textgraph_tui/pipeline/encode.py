"""From documents to the numbers that a model trains on."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.labels import Label, names_in
from textgraph_tui.config.catalog import models_where
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus import checks
from textgraph_tui.corpus.documents import Document, Split, labels_of
from textgraph_tui.corpus.encoded import NO_LABEL, NO_NODE, EncodedCorpus
from textgraph_tui.corpus.partition import Partition
from textgraph_tui.corpus.resources.pretrained import Pretrained
from textgraph_tui.corpus.sample_weights import apply_sample_weights
from textgraph_tui.corpus.scoring_plan import ScoringPlan
from textgraph_tui.corpus.splits import hide_labels, number_labels
from textgraph_tui.corpus.text.vocabulary import Encoded, RawTokens, Vocabulary
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener
from textgraph_tui.features.privacy import private_words
from textgraph_tui.pipeline.supervision import document_links, listed_classes
from textgraph_tui.pipeline.vectors import load_pretrained
from textgraph_tui.utils.arrays import Indices


def encode(
    documents: Sequence[Document],
    raw: RawTokens,
    partition: Partition,
    request: TrainRequest,
    report: Listener,
) -> tuple[EncodedCorpus, Pretrained | None]:
    """Turn a corpus's documents into token ids, label numbers, splits and nodes.

    Pretrained vectors are read here, since they may bring words of their own.
    """
    copies = partition.copies.distinctive
    overruled, weights = partition.provenance.overruled(copies, partition.splits), None
    splits = np.where(overruled, Split.UNLABELLED, partition.splits).astype(np.int8)
    if column := request.reading.weight_column:
        splits, weights = apply_sample_weights(documents, column, splits)
    if weights is not None and not request.spec.takes_sample_weights:
        raise InputError(
            f"{request.model} takes no sample weights. "
            f"Choose from: {models_where(lambda spec: spec.takes_sample_weights)}."
        )
    listed = listed_classes(request, documents)
    if reason := checks.why_untrainable(documents, splits, listed):
        raise InputError(reason)
    splits = hide_labels(documents, splits, request.protocol)
    learns_test = partition.is_drawn and request.learns_drawn_test
    # The final fit learns every label, and so a class that only held-out documents have.
    learnt = np.where(splits == Split.UNLABELLED, splits, Split.TRAIN) if learns_test else splits
    classes = checks.training_labels(documents, learnt, listed)
    originals = partition.provenance.originals
    distinct = {*labels_of(documents), *labels_of(originals)}
    names = classes + sorted({name for each in distinct for name in names_in(each)} - set(classes))
    sets = sorted(each for each in distinct if isinstance(each, tuple))
    if distinct == {None} and (request.reading.multi_label or request.reading.label_separator):
        sets = [()]
    labels = _numbered(documents, sets or names)
    truth = labels if originals is documents else _numbered(originals, sets or names)
    is_excluded = partition.splits != partition.original_splits
    scored_splits = np.where(is_excluded, partition.original_splits, splits)
    is_truth = partition.provenance.is_truth & (scored_splits != Split.UNLABELLED)
    plan = ScoringPlan(
        partition.provenance.origins,
        np.where(is_truth, truth, NO_LABEL),
        scored_splits,
        partition.folds,
        partition.is_drawn,
        partition.has_pool and not request.protocol.hides_labels,
    )

    in_graph = ~is_excluded
    if partition.has_pool and Split.VALIDATION not in scored_splits:
        # The model's own folds learn the labels as they were, so these join the pool.
        in_graph |= is_truth & (scored_splits == Split.TRAIN)
    if not request.is_transductive:
        # A row marked as test is a test text, whether or not it has a label.
        in_graph &= (splits != Split.TEST) & [each.split is not Split.TEST for each in documents]
    joins_later = (splits == Split.TEST) & ~in_graph & learns_test
    vocabulary = choose_vocabulary(raw, in_graph | joins_later, copies, request)
    if pretrained := load_pretrained(request, vocabulary, report):
        added = [word for word in pretrained.words if word not in vocabulary.ids]
        vocabulary = vocabulary.extended(added)
    encoded = encode_words(raw, in_graph | joins_later, vocabulary)
    links = document_links(request, documents, report)
    linked = np.r_[np.flatnonzero(in_graph), np.flatnonzero(joins_later)]
    corpus = EncodedCorpus(
        ids=[document.id for document in documents],
        vocabulary=vocabulary,
        tokens=encoded.tokens,
        unknown=encoded.unknown,
        label_names=names,
        classes=len(classes),
        labels=np.where(splits == Split.UNLABELLED, NO_LABEL, labels),
        splits=splits,
        nodes=np.where(in_graph, np.cumsum(in_graph) - 1, NO_NODE),
        texts=lambda positions: [documents[position].text for position in positions],
        label_sets=sets,
        copies=copies,
        groups=partition.groups,
        weights=weights,
        descriptions=listed,
        links=None if links is None else links[:, linked],
        plan=plan,
    )
    return corpus, pretrained


def _numbered(documents: Sequence[Document], known: Sequence[Label]) -> NDArray[np.int64]:
    """Each document's label as an index into `known`, or NO_LABEL."""
    numbers: dict[Label | None, int] = {each: at for at, each in enumerate(known)}
    distinct, indices = number_labels(documents)
    return np.array([numbers.get(each, NO_LABEL) for each in distinct])[indices]


def choose_vocabulary(
    raw: RawTokens, learnt: NDArray[np.bool_], copies: Indices, request: TrainRequest
) -> Vocabulary:
    """The words of the documents that are `learnt` from, with the private ones withheld."""
    if _is_published(request):
        return raw.vocabulary(request.graph, learnt)
    positions = np.flatnonzero(learnt)
    withheld = private_words(raw.words, raw.tokens.select(positions), copies[positions])
    return raw.vocabulary(request.graph, learnt, withheld)


def encode_words(raw: RawTokens, learnt: NDArray[np.bool_], vocabulary: Vocabulary) -> Encoded:
    """Encode the tokens.

    Documents that are not `learnt` from lose withheld words, as new text does.
    """
    encoded = raw.encode(vocabulary)
    if vocabulary.withheld is None or learnt.all():
        return encoded
    tokens = encoded.tokens
    return encoded.where(np.repeat(learnt, tokens.lengths) | ~vocabulary.withheld[tokens.ids])


def _is_published(request: TrainRequest) -> bool:
    """Whether it is a paper's corpus under a paper's preset, whose scores need every word."""
    if request.graph.preset == "default":
        return False
    from textgraph_tui.corpus.known.manifests import known_corpora

    return request.data in known_corpora()
