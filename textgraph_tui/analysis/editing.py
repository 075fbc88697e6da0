"""Validated corrections to a run's corpus: marks, class merges and ignored text."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np

from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.analysis.suspects import Suspects, has_cross_validation
from textgraph_tui.classification.labels import Label, names_in, normalized
from textgraph_tui.corpus.text.patterns import Pattern
from textgraph_tui.corpus.text_pipeline import token_of
from textgraph_tui.errors import InputError
from textgraph_tui.runs.edits import Edit, Ignore, Rename
from textgraph_tui.runs.marks import CLEARED, EXCLUDED, Marks, Outcome
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.display import listing, quoted

_TEXTS_TO_TRY = 2000


class Editor:
    """Each method is one step of the undo history, and is saved before it returns.

    Args:
        run: The run to correct.
        review: Its review, if the caller has one already.
    """

    def __init__(self, run: Run, review: Review | None = None) -> None:
        self.run, self._review = run, review
        self.marks = Marks(run.folder)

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

    def relabel(self, ids: Iterable[str], names: Iterable[str]) -> None:
        self.mark({Outcome(self.run.corpus.as_label(names)): self._checked(ids)})

    def exclude(self, ids: Iterable[str]) -> None:
        self.mark({EXCLUDED: self._checked(ids)})

    def clear(self, ids: Iterable[str]) -> None:
        self.mark({CLEARED: self._checked(ids)})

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

    def ignore_word(self, word: str) -> None:
        self.marks.add(Ignore(token_of(word, self.run.corpus.vocabulary.tokenizer)))

    def ignore_pattern(self, pattern: str) -> None:
        """Raises InputError for one that is invalid, or too slow on a sample of the texts."""
        count = len(self.run.corpus.ids)
        sample = np.arange(0, count, count // _TEXTS_TO_TRY + 1)
        Pattern(pattern).replace(self.run.corpus.texts(sample))
        self.marks.add(Ignore(pattern, is_pattern=True))

    def label_of(self, identifier: str, given: Label | None) -> Label | None:
        """A document's label in the corrected corpus, from the one that it has in the run."""
        if (label := self.marks.outcomes.get(identifier, CLEARED).label) is not None:
            return label
        return None if given is None else self.marks.renamed(given)

    def _accepted(self, outcome: Outcome) -> set[str]:
        """The suspects for which this outcome does as the model suggests."""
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
        return Suspects(self._review or Review(self.run.folder)).by_suggestion()

    def _checked(self, ids: Iterable[str]) -> list[str]:
        return [self.run.corpus.ids[self.run.position_of(each)] for each in ids]
