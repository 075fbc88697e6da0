"""A run that is open in the app: what its screens share."""

import asyncio
import gc
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, cached_property, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

import regex

from textgraph_tui.analysis.classes import ClassReport, class_report
from textgraph_tui.analysis.editing import Editor
from textgraph_tui.analysis.explain import Attribution, attribute_document
from textgraph_tui.analysis.findings import Finding, findings
from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.analysis.search import DocumentSearch
from textgraph_tui.analysis.suspects import Suspects, has_cross_validation
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.analysis.word_graph import WordGraph
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.errors import InputError
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.edits import Ignore
from textgraph_tui.tui.background import in_thread
from textgraph_tui.tui.jobs import Jobs
from textgraph_tui.tui.text import from_near

T = TypeVar("T")

_LARGE_FROM = 200_000  # tokens
_EXCERPT_WIDTH = 36  # cells: about the least that a table gives to a text
_DOCUMENTS_KEPT = 256
_TOKENS_SEARCHED = 2000
_CHARACTERS_SEARCHED = 20_000

# One thread, so that a request that is cancelled while it waits is never computed.
_EXPLAINER = ThreadPoolExecutor(1)


@cache
def _freeze_imported_objects() -> None:
    """Once: a garbage collection that walks torch's objects delays a key by 0.3 s."""
    gc.freeze()


def _shared(work: Awaitable[T]) -> asyncio.Future[T]:
    """Work that screens wait for. If all of them have closed, a failure is nobody's to report."""
    future = asyncio.ensure_future(work)
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    return future


class Workspace:
    """`word_graph` and `terms` take a moment at first, so they are used off the event loop."""

    def __init__(self, folder: Path) -> None:
        self.review = Review(folder)
        self.run = self.review.run
        self.finder = DocumentSearch(self.review)
        self.editor = Editor(self.run, self.review)
        self.marks = self.editor.marks
        self.report: ClassReport = class_report(self.review)
        self.is_large = self.review.lengths.sum() >= _LARGE_FROM
        # Each frame asks for the rows in view again, and one of them may be megabytes long.
        self._document = lru_cache(_DOCUMENTS_KEPT)(lambda at: self.run.documents[at])
        self._loading: asyncio.Future[Classifier] | None = None
        self._judging: asyncio.Future[Suspects] | None = None
        self._indexing: asyncio.Future[list[str]] | None = None

    @cached_property
    def word_graph(self) -> WordGraph:
        return WordGraph(self.review)

    @cached_property
    def terms(self) -> TermIndex:
        return TermIndex(self.review.corpus)

    async def compute(self, function: Callable[[], T]) -> T:
        """Run one of a screen's short computations off the event loop."""
        return await asyncio.get_running_loop().run_in_executor(_EXPLAINER, function)

    async def classifier(self) -> Classifier:
        """Loaded once, off the event loop: importing torch takes seconds."""
        if self._loading is None:
            self._loading = _shared(
                asyncio.to_thread(Classifier, self.run, ComputeSettings(device="cpu"))
            )
        return await asyncio.shield(self._loading)

    async def attribution(self, position: int) -> Attribution:
        classifier = await self.classifier()
        return await self.compute(lambda: attribute_document(classifier, position))

    async def findings(self, jobs: Jobs) -> list[Finding]:
        """All but the suspect labels. For a large run, a thread would hold the GIL for seconds."""
        if not self.is_large:
            return await asyncio.to_thread(findings, self.review, suspects=False)
        job = jobs.start(["findings", str(self.run.folder), "--no-suspects", "--json"])
        return [Finding(**each) for each in await job.result()]

    async def suspects(self, jobs: Jobs) -> Suspects:
        """Found once. The cross-validation runs in a child process, which ends with the app."""

        async def find() -> Suspects:
            if not has_cross_validation(self.run.folder) and os.access(self.run.folder, os.W_OK):
                await jobs.start(["suspects", str(self.run.folder), "--limit=0"]).finish()
            return await in_thread(partial(Suspects, self.review))

        if self._judging is None:
            self._judging = _shared(find())
        return await asyncio.shield(self._judging)

    def build_indices(self) -> None:
        """Before the first screen, since in a thread beside it they would delay the first keys."""
        with suppress(InputError):  # a damaged part is reported when it is asked for
            _ = self.run.positions, self.run.documents, self.word_graph.counts_by_word

    async def warm_up(self) -> None:
        """Load the model, which can take too long to wait for."""
        with suppress(InputError):
            await self.classifier()
            _freeze_imported_objects()

    @property
    def can_search(self) -> bool:
        """Whether a search is quick enough for the event loop. If not, await `index_texts`."""
        return self.finder.is_indexed or not self.is_large

    async def index_texts(self) -> None:
        """Each key that is typed meanwhile waits for the same reading."""
        if self._indexing is None:
            self._indexing = _shared(asyncio.to_thread(lambda: self.finder.searchable))
        await asyncio.shield(self._indexing)

    def text_or_cause(self, position: int) -> str:
        """For drawing a row, which must not fail even if the run has been deleted."""
        try:
            return self.run.visible_text(self._document(position).text)
        except InputError as error:
            return str(error)

    def columns_of(self, position: int) -> dict[str, str]:
        """The document's cells in the table's other columns, but for the empty ones."""
        with suppress(InputError):
            columns = self._document(position).columns
            return {name: cell for name, cell in columns.items() if cell.strip()}
        return {}

    def context_of(self, position: int, word: str, width: int = _EXCERPT_WIDTH) -> str:
        """The document's text, from where its first use of the word shows in `width` cells."""
        text = self.text_or_cause(position)
        spans = islice(self.review.corpus.vocabulary.tokenizer.spans(text), _TOKENS_SEARCHED)
        return from_near(text, next((each.start for each in spans if each.token == word), 0), width)

    def excerpt(self, position: int, shortcut: Ignore | None) -> str:
        """The document's text, from a little before the first match of a shortcut's pattern."""
        text = self.text_or_cause(position)
        match = shortcut and regex.search(
            shortcut.text, text, regex.MULTILINE, endpos=_CHARACTERS_SEARCHED
        )
        return from_near(text, match.start() if match else 0, _EXCERPT_WIDTH)
