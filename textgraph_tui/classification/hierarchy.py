"""Labels that are paths, such as comp.sys.mac or Billing > Refunds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.utils.arrays import Floats, Indices


@dataclass(frozen=True)
class Hierarchy:
    """The tree that some classes' names make. Level 1 is its top, and `depth` has the classes.

    A class whose path is shorter than a level stands for itself there.
    """

    classes: Sequence[str]
    separator: str

    @classmethod
    def of(cls, classes: Sequence[str], separator: str | None) -> "Hierarchy | None":
        """The tree, or None unless some name has the separator."""
        tree = cls(classes, separator) if separator else None
        return tree if tree and tree.depth > 1 else None

    @cached_property
    def depth(self) -> int:
        return max((len(self._steps(name)) for name in self.classes), default=1)

    def at_level(self, name: str, level: int) -> str:
        """The beginning of a path, of at most `level` steps."""
        steps = self._steps(name)
        return name if len(steps) <= level else self.separator.join(steps[:level]).rstrip()

    def is_within(self, name: str, parent: str) -> bool:
        """Whether a path is `parent`, or begins with it."""
        return self.at_level(name, len(self._steps(parent))) == parent

    def folding(self, level: int) -> tuple[list[str], csr_array]:
        """A level's names, and the indicator matrix of the classes by those."""
        paths = [self.at_level(name, level) for name in self.classes]
        numbers = {path: number for number, path in enumerate(dict.fromkeys(paths))}
        entries = np.arange(len(paths)), [numbers[path] for path in paths]
        return list(numbers), csr_array((np.ones(len(paths), np.int8), entries))

    @cached_property
    def foldings(self) -> list[csr_array]:
        """The matrix of each level's `folding`, from the top."""
        return [self.folding(level)[1] for level in range(1, self.depth + 1)]

    def parents(self, probabilities: Floats, predicted: Indices) -> Floats:
        """The probability of each predicted class's parents: documents by levels, from the top.

        It is 0 at a level where the class has no parent.
        """
        columns, rows = [], np.arange(len(predicted))
        for level, folding in enumerate(self.foldings[:-1], start=1):
            summed = (probabilities @ folding)[rows, folding.indices[predicted]]
            columns.append(np.where(self._lengths[predicted] > level, summed.clip(max=1), 0))
        return np.column_stack(columns).astype(np.float32)

    @cached_property
    def _lengths(self) -> Indices:
        return np.array([len(self._steps(name)) for name in self.classes])

    def _steps(self, name: str) -> list[str]:
        """A separator at either end, as in /News/Sport, begins no step."""
        start = name[: len(name) - len(name.removeprefix(self.separator))]
        first, *rest = name[len(start) :].removesuffix(self.separator).split(self.separator)
        return [start + first, *rest]
