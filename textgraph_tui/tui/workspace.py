"""A run that is open in the app: what its screens share."""

import asyncio
import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

from textgraph_tui.analysis.classes import ClassReport, class_report
from textgraph_tui.analysis.editing import Editor, compile_pattern
from textgraph_tui.analysis.explain import Reasons, reasons_for_document
from textgraph_tui.analysis.find import Finder
from textgraph_tui.analysis.review import Review
from textgraph_tui.analysis.suspects import Suspect, has_cross_validation, suspect_labels
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.analysis.walk import Walker
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.errors import InputError
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.marks import Ignore
from textgraph_tui.tui.jobs import Jobs

T = TypeVar("T")

_CONTEXT = 12  # characters
_EXCERPT = 1000
_TOKENS_SEARCHED = 2000
_CHARACTERS_SEARCHED = 20_000

# One thread, so that a request that is cancelled while it waits is never computed.
_EXPLAINER = ThreadPoolExecutor(1)


@cache
def _freeze_imported_objects() -> None:
    """Once: a garbage collection that walks torch's objects delays a key by 0.3 s."""
    gc.freeze()


class Workspace:
    """`walker` and `terms` take a moment at first, so they are used off the event loop."""

    def __init__(self, folder: Path) -> None:
        self.review = Review(folder)
        self.run = self.review.run
        self.finder = Finder(self.review)
        self.editor = Editor(self.run)
        self.marks = self.editor.marks
        self.report: ClassReport = class_report(self.review)
        self._loading: asyncio.Future[Classifier] | None = None
        self._judging: asyncio.Future[list[Suspect]] | None = None

    @cached_property
    def walker(self) -> Walker:
        return Walker(self.review)

    @cached_property
    def terms(self) -> TermIndex:
        return TermIndex(self.review.corpus)

    async def compute(self, function: Callable[[], T]) -> T:
        """Run one of a screen's short computations off the event loop."""
        return await asyncio.get_running_loop().run_in_executor(_EXPLAINER, function)

    async def classifier(self) -> Classifier:
        """Loaded once, off the event loop: importing torch takes seconds."""
        if self._loading is None:
            self._loading = asyncio.ensure_future(
                asyncio.to_thread(Classifier, self.run, ComputeSettings(device="cpu"))
            )
        return await asyncio.shield(self._loading)

    async def reasons(self, position: int) -> Reasons:
        classifier = await self.classifier()
        return await self.compute(lambda: reasons_for_document(classifier, position))

    async def suspects(self, jobs: Jobs) -> list[Suspect]:
        """Found once. The cross-validation runs in a child process, which ends with the app."""

        async def find() -> list[Suspect]:
            if has_cross_validation(self.run.folder):
                return await asyncio.to_thread(suspect_labels, self.review)
            found = await jobs.start(["suspects", str(self.run.folder), "--json"]).result()
            return [Suspect(**each) for each in found["suspects"]]

        if self._judging is None:
            self._judging = asyncio.ensure_future(find())
            # If every screen that asked has closed, a failure is nobody's to report.
            self._judging.add_done_callback(lambda done: done.cancelled() or done.exception())
        return await asyncio.shield(self._judging)

    async def warm_up(self) -> None:
        """Load what the user will want next. A damaged part is reported when it is asked for."""
        with suppress(InputError):
            await asyncio.to_thread(
                lambda: (self.run.positions, self.walker.counts_by_word, self.finder.searchable)
            )
            await self.classifier()
            _freeze_imported_objects()

    def text_or_cause(self, position: int) -> str:
        """For drawing a row, which must not fail even if the run has been deleted."""
        try:
            return self.review.text(position)
        except InputError as error:
            return str(error)

    def context_of(self, position: int, word: str, before: int = _CONTEXT) -> str:
        """The document's text, from a little before its first use of the word."""
        text = self.text_or_cause(position)
        spans = islice(self.review.corpus.vocabulary.tokenizer.spans(text), _TOKENS_SEARCHED)
        return _from_near(
            text, next((span.start for span in spans if span.token == word), 0), before
        )

    def excerpt(self, position: int, shortcut: Ignore | None) -> str:
        """The document's text, from a little before the first match of a shortcut's pattern."""
        text = self.text_or_cause(position)
        match = shortcut and compile_pattern(shortcut.text).search(
            text, endpos=_CHARACTERS_SEARCHED
        )
        return _from_near(text, match.start() if match else 0, _CONTEXT)


def _from_near(text: str, start: int, before: int) -> str:
    """An excerpt that begins with a whole word, at most `before` characters ahead of `start`."""
    if start <= before:
        return text
    space = text.find(" ", start - before - 1, start)
    return "…" + text[start if space < 0 else space + 1 : start + _EXCERPT]
