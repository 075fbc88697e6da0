"""A corpus as numbers: token ids, labels, splits and graph nodes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.classification.label_spaces import MULTICLASS, MULTILABEL, Labels, LabelSpace
from textgraph_tui.classification.labels import Label, label_set, normalized
from textgraph_tui.classification.metrics import membership
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.scoring_plan import NO_FOLD, ScoringPlan
from textgraph_tui.corpus.splits import leaked
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.errors import InputError
from textgraph_tui.utils.arrays import Floats, Indices

NO_LABEL = -1
NO_NODE = -1


@dataclass(frozen=True)
class EncodedCorpus:
    """A corpus as a model trains on it.

    Each array has a value for each document, in input order.
    """

    ids: list[str]
    vocabulary: Vocabulary
    tokens: Tokens
    unknown: NDArray[np.int64]  # tokens that the vocabulary lacks
    label_names: list[str]  # the model's classes, then labels that no training document has
    classes: int
    labels: NDArray[np.int64]  # indices into `distinct_labels`
    splits: NDArray[np.int8]
    nodes: NDArray[np.int64]  # the document's place in the graph
    texts: Callable[[Indices], list[str]]  # of these documents, as the model reads them
    label_sets: Sequence[tuple[str, ...]] = ()  # all that a multi-label corpus has
    # As in `Partition`. Runs from before copies were looked for have neither.
    copies: NDArray[np.int64] | None = None
    groups: NDArray[np.int64] | None = None
    weights: Floats | None = None  # sample weights, unless they are all equal
    descriptions: Mapping[str, str] = field(default_factory=dict)  # of the classes that were listed
    # The user's: documents by the graph's nodes, and then by any test documents that are learnt.
    links: csr_array | None = None
    plan: ScoringPlan | None = None

    @cached_property
    def scoring(self) -> ScoringPlan:
        """The scoring plan: `plan`, or else one that takes the labels and splits as they are."""
        return self.plan or ScoringPlan.plain(self.labels, self.splits)

    @property
    def label_space(self) -> LabelSpace:
        return MULTILABEL if self.label_sets else MULTICLASS

    @property
    def class_names(self) -> list[str]:
        """The model's classes, in the order of its probabilities."""
        return self.label_names[: self.classes]

    @property
    def distinct_labels(self) -> Sequence[Label]:
        return self.label_sets or self.label_names

    def as_label(self, names: Iterable[str]) -> Label:
        """The label that these names make in this corpus: one name, or a sorted set."""
        known = {normalized(name): name for name in self.label_names}
        distinct = label_set(known.get(name, name) for name in map(normalized, names))
        if self.label_sets:
            return distinct
        if len(distinct) != 1:
            raise InputError(
                "A document of this run has one label. Give --label once, with a name."
            )
        return distinct[0]

    def indicator_matrix(self, positions: Indices) -> csr_array:
        """Which labels these labelled documents have: documents by `label_names`."""
        return membership(self.distinct_labels, self.label_names)[self.labels[positions]]

    def labels_to_learn(self, positions: Indices) -> Labels:
        if not self.label_sets:
            return self.labels[positions]
        return np.asarray(self.indicator_matrix(positions)[:, : self.classes].toarray(), bool)

    def members(self, split: Split) -> Indices:
        return np.flatnonzero(self.splits == split)

    def links_of(self, positions: Indices) -> csr_array | None:
        """The user's links from these documents to the graph's nodes, if there are any."""
        return None if self.links is None else self.links[positions]

    def groups_of(self, positions: Indices) -> Indices | None:
        """The documents' groups, which cross-validation must keep whole."""
        return None if self.groups is None else self.groups[positions]

    def sampling_units(self, positions: Indices) -> Indices:
        """A number for each document, shared by those that a score cannot count as independent."""
        units = self.copies if self.groups is None else self.groups
        return positions if units is None else units[positions]

    def are_one_group(self, positions: Indices) -> bool:
        """Whether no fold can hold some of these documents out without parting a group."""
        return len(np.unique(self.sampling_units(positions))) == 1

    def is_leaked(self, positions: Indices) -> NDArray[np.bool_]:
        """Whether each document has a copy or near-copy in an earlier split."""
        if self.copies is None:
            return np.zeros(len(positions), bool)
        return leaked(self.copies, self.scoring.splits)[positions]

    @property
    def in_graph(self) -> Indices:
        """The positions of the graph's documents, in the order of their nodes."""
        positions = np.flatnonzero(self.nodes != NO_NODE)
        return positions[np.argsort(self.nodes[positions], kind="stable")]

    def holdout_of(self, position: int) -> str | None:
        """The name of the split or fold in which a document was held out, if it was."""
        if (fold := int(self.scoring.folds[position])) != NO_FOLD:
            return f"fold-{fold}"
        split = Split(self.scoring.splits[position])
        return split.title if split in (Split.VALIDATION, Split.TEST) else None

    def before_corrections(self) -> Self:
        """The corpus in which training documents have the labels that they are scored against.

        Corrections follow the errors of a model that had learnt the other labels. So a fold that
        learnt them would learn something of the labels that it holds out.
        """
        plan = self.scoring
        is_corrected = (plan.truth != NO_LABEL) & (plan.truth != self.labels)
        is_corrected &= (plan.splits == Split.TRAIN) & (self.nodes != NO_NODE)
        if not self.label_sets:
            is_corrected &= plan.truth < self.classes
        if not is_corrected.any():
            return self
        labels = np.where(is_corrected, plan.truth, self.labels)
        return replace(self, labels=labels, splits=np.where(is_corrected, plan.splits, self.splits))

    def with_test_learnt(self) -> Self:
        """The corpus of the final fit, in which the test documents train too.

        They become the graph's last nodes, so that the others keep their numbers.
        """
        is_test, nodes = self.splits == Split.TEST, self.nodes.copy()
        joining = np.flatnonzero(is_test & (nodes == NO_NODE))
        nodes[joining] = nodes.max() + 1 + np.arange(len(joining))
        splits = np.where(is_test, Split.TRAIN, self.splits).astype(np.int8)
        return replace(self, splits=splits, nodes=nodes)

    def holding_out(self, positions: Indices, transductive: bool) -> Self:
        """The corpus of a fold, in which these documents have no label, and by default no node."""
        splits, in_graph = self.splits.copy(), self.nodes != NO_NODE
        splits[positions] = Split.TEST
        if not transductive:
            in_graph[positions] = False
        nodes = np.where(in_graph, np.cumsum(in_graph) - 1, NO_NODE)
        return replace(self, splits=splits, nodes=nodes)
