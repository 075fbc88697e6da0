"""The pool of active learning: a corpus's distinct texts, and the labels that they have so far."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.label_spaces import MULTICLASS, MULTILABEL, Decisions, LabelSpace
from textgraph_tui.classification.labels import (
    NONE_OF_THESE,
    Label,
    is_none_of_these,
    label_set,
    names_in,
    normalized,
)
from textgraph_tui.config.settings import GraphSettings, Markup
from textgraph_tui.corpus.copies import copy_key
from textgraph_tui.corpus.documents import Document, Split, is_multi_label
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.markup.visible import visible_documents, visible_text
from textgraph_tui.corpus.origins import LabelOrigin, Origin
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError
from textgraph_tui.labelling.answers import Answer, hunt_of, label_of
from textgraph_tui.labelling.estimate import answered_prefix, capped, held_out, random_order
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted

NONE = NO_LABEL  # also for no node and no group


@dataclass(frozen=True)
class PoolLabels:
    """A snapshot of the labels, by node. It never changes, so a background thread may read it."""

    classes: list[str]
    is_multi_label: bool
    distinct: Sequence[Label]  # the classes themselves, or the sets of them that nodes have
    labels: Indices  # an index into `distinct`, or NONE
    is_answer: NDArray[np.bool_]  # whether the label is from the log, and not from the corpus
    origins: Indices  # each label's `Origin`
    groups: Indices  # the node that stands for those labelled together with this one, or NONE
    sample: Indices  # the labelled nodes that are a random sample, in the random order
    undrawn: Indices  # the nodes that no person has answered, in the random order
    skipped: list[int]  # the one that was skipped longest ago first
    rejected: dict[str, list[int]]  # by class or search, the nodes that its hunt passed over
    unmatched: int  # answered texts that are not in the corpus

    @property
    def count(self) -> int:
        """How many nodes have a label."""
        return int(np.count_nonzero(self.labels != NONE))

    def __str__(self) -> str:
        classes = counted(len(self.classes), "class", "classes")
        by_model = f", {count:,} by a model" if (count := self.by_model.sum()) else ""
        return f"{self.count:,} of {len(self.labels):,} labelled{by_model} · {classes}"

    @property
    def space(self) -> LabelSpace:
        return MULTILABEL if self.is_multi_label else MULTICLASS

    @property
    def by_model(self) -> NDArray[np.bool_]:
        """A mask of the nodes whose label a model made."""
        return np.asarray(self.origins == Origin.MODEL)

    @property
    def held_out(self) -> NDArray[np.bool_]:
        """A mask of the labelled nodes that play no part in the choice of texts."""
        return held_out(capped(self.sample, self.count), self.groups)

    def proposal(
        self, probabilities: Mapping[str, float | None], hunted: str | None = None
    ) -> Label | None:
        """The hunted or else the likeliest class. Of several labels, it and all probable ones."""
        known = {name: each or 0 for name, each in probabilities.items()}
        if self.is_multi_label:
            return label_set(name for name in known if known[name] > 0.5 or name == hunted)
        return hunted or max(known, key=known.__getitem__, default=None)

    def label(self, node: int) -> Label | None:
        return None if self.labels[node] == NONE else self.distinct[self.labels[node]]

    def targets(self, nodes: Indices) -> Decisions:
        """An indicator matrix of these labelled nodes by classes."""
        return self._indicator[self.labels[nodes]]

    def has(self, name: str | None) -> NDArray[np.bool_]:
        """A mask of the nodes that have this class."""
        having = [at for at, label in enumerate(self.distinct) if name in names_in(label)]
        return np.isin(self.labels, having)

    def class_counts(self) -> dict[str, int]:
        """How many nodes each class has."""
        counts = np.bincount(self.labels[self.labels != NONE], minlength=len(self.distinct))
        return dict(zip(self.classes, (counts @ self._indicator).tolist(), strict=True))

    def spelling(self, typed: str) -> str:
        """The class that a name means, which may differ from it in case; or else a new one."""
        if (name := normalized(typed.strip())) in self.classes:
            return name
        if is_none_of_these(name):
            return next(filter(is_none_of_these, self.classes), NONE_OF_THESE)
        return next((each for each in self.classes if each.casefold() == name.casefold()), name)

    def seen(self) -> NDArray[np.bool_]:
        """A new mask of the nodes that are labelled or skipped."""
        mask: NDArray[np.bool_] = self.labels != NONE
        mask[self.skipped] = True
        return mask

    @cached_property
    def _indicator(self) -> Decisions:
        """`distinct` by classes."""
        numbers = {name: at for at, name in enumerate(self.classes)}
        indicator = np.zeros((len(self.distinct), len(self.classes)), bool)
        for row, label in zip(indicator, self.distinct, strict=True):
            row[[numbers[name] for name in names_in(label)]] = True
        return indicator


def as_set(label: Label) -> tuple[str, ...]:
    """The label as a multi-label corpus has it, where "none of these" is the empty set."""
    return label_set(name for name in names_in(label) if not is_none_of_these(name))


class Pool:
    """One node for each distinct text, so that copies are labelled once and count once.

    Copies are texts with one `copy_key`, once any `markup` is gone. Blank texts have no node, and
    nor has the test split. Answers go by the texts as they were written.

    Attributes:
        documents: The corpus, as it was written.
        nodes: Each document's node, or NONE.
        texts: Each node's text, as a person sees it.
        copies: How many documents each node stands for.
    """

    def __init__(
        self,
        documents: Sequence[Document],
        seed: int = 0,
        markup: Markup | None = None,
        *,
        multi_label: bool = False,
    ) -> None:
        """`multi_label` says that labels are sets, where the documents may not show it."""
        self.documents, self._seed, self._markup = documents, seed, markup
        self._multi_label = multi_label or is_multi_label(documents)
        self.nodes = np.full(len(documents), NONE)
        self._by_key: dict[bytes, int] = {}
        self._by_text: dict[str, int] = {}
        self._first: list[Document] = []
        self._visible: list[Document] = []
        self._blank: set[str] = set()  # texts that are nothing but markup
        self._given: dict[int, Label] = {}  # the corpus's labels, but for those that a model made
        self._predicted: dict[int, Label] = {}  # those that a model made
        self._cells: dict[int, LabelOrigin] = {}
        for position, document in enumerate(documents):
            if document.split is Split.TEST:
                continue
            (visible,) = visible_documents([document], markup)
            if not (key := copy_key(visible.plain_text)):
                self._blank.add(document.plain_text)
                continue
            node = self.nodes[position] = self._by_key.setdefault(key, len(self._first))
            if node == len(self._first):
                self._first.append(document)
                self._visible.append(visible)
            if node not in self._given:
                self._read_label(node, document)
        self.texts = [each.plain_text for each in self._visible]
        if not self.texts:
            raise InputError("Every text outside the test split is empty. Check --text-column.")
        self.copies = np.bincount(self.nodes[self.nodes != NONE]).astype(np.float32)

    @classmethod
    def of(cls, source: Source, seed: int = 0) -> Self:
        """Read the corpus, and find out whether it has markup."""
        documents, reading = source.read(), source.settings
        markup = source.markup(documents, GraphSettings())
        multi_label = reading.multi_label or bool(reading.label_separator)
        return cls(documents, seed, markup, multi_label=multi_label)

    def __len__(self) -> int:
        return len(self._first)

    @property
    def keys(self) -> Collection[bytes]:
        """Each node's `copy_key`."""
        return self._by_key.keys()

    def document(self, node: int) -> Document:
        """The first document that has the node's text, as a person sees it."""
        return self._visible[node]

    def original(self, node: int) -> Document:
        """`document` as it was written."""
        return self._first[node]

    def node_of(self, text: str) -> int:
        """The node of a text as it was written, or NONE."""
        if text not in self._by_text:
            self._by_text[text] = self._by_key.get(copy_key(self.visible(text)), NONE)
        return self._by_text[text]

    def visible(self, text: str) -> str:
        """A text as a person sees it."""
        return visible_text(text, self._markup)

    def given_label(self, node: int) -> Label | None:
        """The label that the corpus itself gives the text, unless a model made it."""
        return self._given.get(node)

    @cached_property
    def is_chosen(self) -> NDArray[np.bool_]:
        """A mask of the nodes that the corpus says were picked, which no draw makes random."""
        return np.isin(self._given_origins, (Origin.CHOSEN, Origin.GROUP))

    def labels(self, answers: Iterable[Answer] = (), listed: Iterable[str] = ()) -> PoolLabels:
        """Combine the corpus's labels with answers. A model's label yields to a person's.

        Args:
            answers: Newest first. The newest one for a text counts, unless the corpus labels it.
            listed: Classes that exist even if no text has them.
        """
        names: dict[int, Label | None] = dict(self._given)
        predicted, unmatched = dict(self._predicted), set[str]()
        is_drawn, together = self._given_origins == Origin.RANDOM, list[list[int]]()
        rejected: dict[str, list[int]] = {}
        for answer in answers:
            label, found = label_of(answer), list(map(self.node_of, answer.keys))
            unmatched.update(text for text in answer.keys if self.node_of(text) == NONE)
            # A rejected text stays unanswered. The random sample would otherwise pass over it, and
            # keep only those of a hunt's texts that were of its class.
            if hunt := hunt_of(answer):
                rejected.setdefault(hunt, []).extend(node for node in found if node != NONE)
                continue
            if answer.origin == "random" and found[0] != NONE:
                is_drawn[found[0]] = True
            nodes = [node for node in dict.fromkeys(found) if node != NONE and node not in names]
            if answer.origin != "model":
                names |= dict.fromkeys(nodes, label)
                together.append(nodes)
            elif label is not None:
                for node in nodes:
                    predicted.setdefault(node, label)
        by_person = {node: label for node, label in names.items() if label is not None}
        present = predicted | by_person
        kinds = set(present.values())
        classes = sorted({*listed, *(name for label in kinds for name in names_in(label))})
        distinct: Sequence[Label] = classes
        if multi_label := self._multi_label or any(isinstance(each, tuple) for each in kinds):
            sets = {label: as_set(label) for label in kinds}
            present = {node: sets[label] for node, label in present.items()}
            classes, distinct = list(as_set(tuple(classes))), sorted(set(sets.values()))
        numbers = {label: number for number, label in enumerate(distinct)}
        labels = np.full(len(self), NONE)
        labels[list(present)] = [numbers[label] for label in present.values()]

        is_answered, order = self._mask(names), self._order
        is_drawn[answered_prefix(order, is_answered)] = True
        in_sample = is_drawn & self._mask(by_person) & ~self.is_chosen
        origins, groups = self._origins(together, in_sample)
        by_model = predicted.keys() - by_person.keys()
        origins[list(by_model)] = Origin.MODEL
        from_corpus = self._given.keys() | (by_model & self._predicted.keys())
        return PoolLabels(
            classes,
            multi_label,
            distinct,
            labels,
            self._mask(present.keys() - from_corpus),
            origins,
            groups,
            sample=order[in_sample[order]],
            undrawn=order[~is_answered[order]],
            skipped=[node for node in reversed(names) if node not in present],
            rejected=rejected,
            unmatched=len(unmatched - self._blank),
        )

    def origin(self, labels: PoolLabels, node: int) -> LabelOrigin:
        """The `label_origin` of an answered node."""
        kind = Origin(labels.origins[node])
        if kind is Origin.GROUP:
            return LabelOrigin(kind, self.document(labels.groups[node]).id)
        return LabelOrigin(kind)

    def _origins(
        self, together: Iterable[list[int]], in_sample: NDArray[np.bool_]
    ) -> tuple[Indices, Indices]:
        """Each node's origin and group, given the nodes that each answer labelled together."""
        origins, groups = self._given_origins.copy(), self._given_groups.copy()
        for nodes in together:
            others = Origin.GROUP if len(nodes) > 1 else Origin.CHOSEN
            # The first text is the one that the others were found for, so it must leave with them.
            first = next((node for node in nodes if in_sample[node]), nodes[0] if nodes else NONE)
            for node in nodes:
                origins[node] = Origin.RANDOM if in_sample[node] else others
                groups[node] = first
        return origins, groups

    def _read_label(self, node: int, document: Document) -> None:
        cell = LabelOrigin.of(document)
        if document.label is None:
            if cell.kind in (Origin.RANDOM, Origin.CHOSEN):  # a file that `suggest -o` wrote
                self._cells.setdefault(node, cell)
        elif cell.kind is Origin.MODEL:
            self._predicted.setdefault(node, document.label)
        else:
            self._given[node], self._cells[node] = document.label, cell

    @cached_property
    def _given_origins(self) -> Indices:
        origins = np.full(len(self), Origin.OWN.value)
        origins[list(self._cells)] = [cell.kind for cell in self._cells.values()]
        return origins

    @cached_property
    def _given_groups(self) -> Indices:
        groups, firsts = np.full(len(self), NONE), dict[str, int]()
        for node, cell in self._cells.items():
            if cell.kind is Origin.GROUP:
                groups[node] = firsts.setdefault(cell.group, node)
        for document, node in zip(self.documents, self.nodes.tolist(), strict=True):
            if node != NONE and document.id in firsts:
                groups[node] = firsts[document.id]
        return groups

    @cached_property
    def _order(self) -> Indices:
        """The nodes in the random order.

        Copies are hashed by their least spelling, which sorting the table does not change.
        """
        spellings = [each.plain_text for each in self._first]
        for document, node in zip(self.documents, self.nodes.tolist(), strict=True):
            if node != NONE and document is not self._first[node]:
                spellings[node] = min(spellings[node], document.plain_text)
        return random_order(spellings, self._seed)

    def _mask(self, nodes: Iterable[int]) -> NDArray[np.bool_]:
        mask = np.zeros(len(self), bool)
        mask[list(nodes)] = True
        return mask
