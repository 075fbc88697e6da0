"""What to look at first in a run. Each file here is one kind of finding, and defines its `KIND`."""

import pkgutil
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from importlib import import_module

from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.events import Listener, silent


@dataclass(frozen=True)
class Finding:
    """Something that lowers the score, or that makes it less trustworthy.

    Attributes:
        kind: The name of its kind, such as "confused pair".
        summary: What was found, in a line.
        advice: What it means and what to do.
        documents: The ids of the documents that show it.
        classes: A confused pair's two classes.
        pattern: For a shortcut, the regular expression that would remove it.
        worth: The most macro-F1 that fixing it could gain, or for a shortcut or a leak, the most
            that it could be adding. Findings are listed by falling worth.
    """

    kind: str
    summary: str
    advice: str
    documents: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    pattern: str | None = None
    worth: float = 0.0


class Cost(Enum):
    """How long a kind takes to find, which decides when the app looks for it."""

    INSTANT = auto()  # before the overview is drawn
    SECONDS = auto()  # in the background
    CROSS_VALIDATION = auto()  # once the run's `suspects` are known; --no-suspects skips it


@dataclass(frozen=True)
class Kind:
    """A kind of finding.

    Attributes:
        name: The `kind` of its findings.
        find: Gives a run's few most important findings of this kind.
    """

    name: str
    find: Callable[[OpenRun], Iterable[Finding]]
    cost: Cost = Cost.SECONDS


def kinds() -> list[Kind]:
    """Return the kind that each file of this package defines."""
    modules = (import_module(each.name) for each in pkgutil.iter_modules(__path__, f"{__name__}."))
    return [module.KIND for module in modules]


def findings(
    opened: OpenRun, costs: Collection[Cost] = tuple(Cost), report: Listener = silent
) -> list[Finding]:
    """Look for every kind of finding that has one of these costs."""
    if Cost.CROSS_VALIDATION in costs:
        opened.suspects(report)
    return ranked(each for kind in kinds() if kind.cost in costs for each in kind.find(opened))


def ranked(found: Iterable[Finding]) -> list[Finding]:
    """Sort findings by falling worth. Those that name no document, such as warnings, come last."""
    return sorted(found, key=lambda each: (-each.worth, not each.documents, each.kind))
