"""Validated corrections to a run's corpus: marks, class merges and ignored text."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property

import numpy as np

from textgraph_tui.analysis.explain import ranked
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.analysis.suspects import Suspects, has_cross_validation
from textgraph_tui.classification.labels import Label, names_in, normalized
from textgraph_tui.corpus.text.patterns import Pattern
from textgraph_tui.corpus.text_pipeline import token_of
from textgraph_tui.errors import InputError
from textgraph_tui.runs.edits import Edit, Ignore, Rename
from textgraph_tui.runs.marks import CLEARED, EXCLUDED, Marks, Outcome
from textgraph_tui.utils.display import listing, quoted

_TEXTS_TO_TRY = 2000


class Editor:
    """Corrects a run. Each change is one step of the undo history, and is saved at once.

    Args:
        scored: The run.
        suspects: Gives its suspect labels.
    """

    def __init__(self, scored: ScoredRun, suspects: Callable[[], Suspects]) -> None:
        self.run, self._scored, self._suspects = scored.run, scored, suspects
        self.marks = Marks(self.run.folder)

    @property
    def classes(self) -> list[str]:
        """The class names of the corrected corpus."""
        own = (self.marks.renames.get(name, name) for name in self.run.corpus.label_names)
        outcomes = set(self.marks.outcomes.values())
        added = sorted({name for each in outcomes for name in names_in(each.label)})
        return list(dict.fromkeys([*own, *added]))

    def mark(self, groups: Mapping[Outcome, Sequence[str]]) -> None:
        """Give each outcome to its documents, which are listed by ids that the run has.

        Among several documents, a suspect that takes its suggestion or is excluded has the origin
        "model": the model picked it, and nothing shows that anybody read it.
        """
        groups = {outcome: list(dict.fromkeys(ids)) for outcome, ids in groups.items() if ids}
        if not groups:
            raise InputError("No document is selected, so nothing was marked.")
        edits: list[Edit] = []
        is_alone = sum(map(len, groups.values())) == 1
        for outcome, ids in groups.items():
            accepted = set() if is_alone else self._accepted(outcome).intersection(ids)
            if others := [each for each in ids if each not in accepted]:
                edits.append(outcome.edit(others, "chosen" if is_alone else "group"))
            if accepted:
                edits.append(outcome.edit([each for each in ids if each in accepted], "model"))
        self.marks.add(*edits)

    def relabel(self, positions: Iterable[int], names: Iterable[str]) -> None:
        self.mark({Outcome(self.run.corpus.as_label(names)): self._scored.ids(positions)})

    def exclude(self, positions: Iterable[int]) -> None:
        self.mark({EXCLUDED: self._scored.ids(positions)})

    def clear(self, positions: Iterable[int]) -> None:
        self.mark({CLEARED: self._scored.ids(positions)})

    def toggle_exclusion(self, positions: Collection[int]) -> None:
        """Exclude the documents, or take them back in if all are excluded."""
        if all(self.marks.outcomes.get(each) == EXCLUDED for each in self._scored.ids(positions)):
            self.clear(positions)
        else:
            self.exclude(positions)

    def change_labels(
        self, positions: Iterable[int], add: Iterable[str] = (), remove: Iterable[str] = ()
    ) -> None:
        """Add and remove labels in a multi-label run, and keep each document's others."""
        if not self.run.record.multi_label:
            raise InputError("Only a multi-label run's labels can be added to or removed.")
        added, removed = set(map(normalized, add)), set(map(normalized, remove))
        groups = self._by_label(positions)
        self._set_labels((group, (names | added) - removed) for names, group in groups)

    def choose_label(self, positions: Collection[int], name: str) -> None:
        """Give the documents a label or, in a multi-label run, remove it if all have it."""
        shared = self.shared_labels(positions)
        if shared is None:
            self._set_labels((group, frozenset([name])) for _, group in self._by_label(positions))
        elif name in shared:
            self.change_labels(positions, remove=[name])
        else:
            self.change_labels(positions, add=[name])

    def accept_suggestions(self, positions: Iterable[int]) -> None:
        """Give each of these suspects the labels that the cross-validated model suggests."""
        suspects = self._suspects()
        disputed, groups = set(suspects.positions), []
        for at in positions:
            if at not in disputed:
                raise InputError(f"The document {quoted(self.run.corpus.ids[at])} is no suspect.")
            names = self.marks.renamed(tuple(suspects.at(at).suggested_labels))
            groups.append(([at], frozenset(names)))
        self._set_labels(groups)

    def label_choices(self, positions: Collection[int]) -> dict[str, float | None]:
        """Rank `classes` by their mean probability for these documents. A new class has none."""
        mean = self.run.probabilities[list(positions)].mean(axis=0)
        choices: dict[str, float | None] = {}
        for name, probability in ranked(self.run.corpus.label_names, mean):
            now = self.marks.renames.get(name, name)
            choices[now] = (choices.get(now) or 0) + probability
        return choices | {name: None for name in self.classes if name not in choices}

    def shared_labels(self, positions: Iterable[int]) -> frozenset[str] | None:
        """Return the labels that all these documents have now, or None unless multi-label."""
        if not self.run.record.multi_label:
            return None
        return frozenset.intersection(*(names for names, _ in self._by_label(positions)))

    def label_of(self, position: int) -> Label | None:
        """Return a document's label in the corrected corpus."""
        return self.marks.label_of(self.run.corpus.ids[position], self._scored.given(position))

    def merge(self, classes: Iterable[str], into: str) -> None:
        """Give the classes one name, which may be new. With one class, this renames it."""
        known, into = self.classes, normalized(into.strip())
        merged = tuple(name for name in dict.fromkeys(map(normalized, classes)) if name != into)
        for name in merged:
            if name not in known:
                raise InputError(f"The run has no class {quoted(name)}. It has: {listing(known)}.")
        if not into or not merged:
            raise InputError("That changes no class. Name a class, and another name for it.")
        if len({*known, into} - set(merged)) < 2:
            raise InputError("That would leave one class, and a classifier needs at least two.")
        self.marks.add(Rename(merged, into))

    def ignore(self, text: str, *, is_pattern: bool) -> None:
        """Ignore one word, or a regular expression that is quick enough on a sample of texts."""
        corpus = self.run.corpus
        if is_pattern:
            sample = np.arange(0, len(corpus.ids), len(corpus.ids) // _TEXTS_TO_TRY + 1)
            Pattern(text).replace(corpus.texts(sample))
        else:
            text = token_of(text, corpus.vocabulary.tokenizer)
        self.marks.add(Ignore(text, is_pattern))

    def _by_label(self, positions: Iterable[int]) -> list[tuple[frozenset[str], list[int]]]:
        """Group the documents that have the same label and mark, each with its corrected labels."""
        ids, labels, groups = self.run.corpus.ids, self._scored.labels.tolist(), defaultdict(list)
        for at in positions:
            groups[labels[at], self.marks.outcomes.get(ids[at])].append(at)
        return [(frozenset(names_in(self.label_of(each[0]))), each) for each in groups.values()]

    def _set_labels(self, groups: Iterable[tuple[list[int], frozenset[str]]]) -> None:
        """Mark groups that each have one label in the run. Giving that label clears their marks."""
        ids, as_label = defaultdict[Outcome, list[str]](list), cache(self.run.corpus.as_label)
        for positions, names in groups:
            label, given = as_label(names), self._scored.given(positions[0])
            is_own = given is not None and label == self.marks.renamed(given)
            ids[CLEARED if is_own else Outcome(label)] += self._scored.ids(positions)
        self.mark(ids)

    def _accepted(self, outcome: Outcome) -> set[str]:
        """Return the suspects for which this outcome does as the model suggests."""
        if outcome == CLEARED or not has_cross_validation(self.run.folder):
            return set()
        return {
            identifier
            for names, ids in self._suggestions.items()
            if outcome.excluded or self.marks.renamed(names) == names_in(outcome.label)
            for identifier in ids
        }

    @cached_property
    def _suggestions(self) -> dict[tuple[str, ...], list[str]]:
        return self._suspects().by_suggestion()
