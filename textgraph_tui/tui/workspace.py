"""A run that is open in the app: what its screens share."""

import asyncio
import gc
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import regex

from textgraph_tui.analysis.corpus_map import CorpusMap, has_map
from textgraph_tui.analysis.explain import Attribution
from textgraph_tui.analysis.findings import Cost, Finding, findings
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.slices import is_text_column
from textgraph_tui.analysis.suspects import Suspects, has_cross_validation
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.errors import InputError
from textgraph_tui.runs.edits import Ignore
from textgraph_tui.tui.background import in_thread
from textgraph_tui.tui.jobs import Job, Jobs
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
    """Spare the collector torch's objects, since walking them delays a key by 0.3 s."""
    gc.freeze()


class Workspace(OpenRun):
    """An open run whose slow parts are loaded off the event loop, or by child processes."""

    def __init__(self, folder: Path, jobs: Jobs) -> None:
        super().__init__(folder, ComputeSettings(device="cpu"))
        self.jobs, self.marks = jobs, self.editor.marks
        self._is_large = self.lengths.sum() >= _LARGE_FROM
        self._started: dict[str, asyncio.Future[Any]] = {}
        # Each frame asks for the rows in view again, and one of them may be megabytes long.
        self._stored = lru_cache(_DOCUMENTS_KEPT)(lambda at: self.run.documents[at])

    def build_indices(self) -> None:
        """Build what the first screen needs. In a thread beside it, that would delay the keys."""
        self.class_report()
        with suppress(InputError):  # a damaged part is reported when it is asked for
            _ = self.run.positions, self.run.documents, self.terms.tfidf, self.word_graph

    async def compute(self, function: Callable[..., T], *arguments: object) -> T:
        """Run one of a screen's short computations off the event loop."""
        return await asyncio.get_running_loop().run_in_executor(_EXPLAINER, function, *arguments)

    async def load_model(self) -> None:
        """Load the classifier. Importing torch takes seconds."""
        with self.jobs.activity.showing("Loading the model"):
            await self._once("model", partial(asyncio.to_thread, lambda: self.classifier))
        _freeze_imported_objects()

    async def attribute(self, document: int | str) -> Attribution:
        await self.load_model()
        return await self.compute(self.attribution, document)

    async def find_suspects(self) -> Suspects:
        async def find() -> Suspects:
            if not has_cross_validation(self.run.folder) and os.access(self.run.folder, os.W_OK):
                await self.start("suspects", "--limit=0").finish()
            with self.jobs.activity.showing("Checking the labels") as report:
                return await in_thread(self.suspects, report)

        return await self._once("suspects", find)

    async def find_findings(self, cost: Cost) -> list[Finding]:
        """Look for the findings of this cost. Those that are quicker may come with them."""
        if cost is Cost.CROSS_VALIDATION:
            await self.find_suspects()
        else:
            with suppress(InputError):  # the model first, since every explanation waits for it
                await self.load_model()
            if self._is_large:  # a thread would hold the GIL for seconds
                found = await self.start("findings", "--no-suspects", "--json").result()
                return [Finding(**each) for each in found]
        with self.jobs.activity.showing("Looking for findings"):
            return await asyncio.to_thread(findings, self, [cost])

    async def lay_out_map(self) -> CorpusMap:
        if not has_map(self.run.folder):
            await self.start("map").finish()
        with self.jobs.activity.showing("Reading the map") as report:
            return await in_thread(partial(self.corpus_map, 1), report)

    @property
    def can_search(self) -> bool:
        """Whether a search is quick enough for the event loop. If not, await `index_texts`."""
        return self.search.is_indexed or not self._is_large

    async def index_texts(self) -> None:
        with self.jobs.activity.showing("Indexing the texts"):
            await self._once("texts", partial(asyncio.to_thread, lambda: self.search.searchable))

    def start(self, command: str, *arguments: str) -> Job:
        """Start a command on this run, in a child process that ends with the app."""
        return self.jobs.start([command, str(self.run.folder), *arguments])

    async def _once(self, name: str, work: Callable[[], Awaitable[T]]) -> T:
        """Start the work unless it has been started, and wait for it without ever cancelling it."""
        if name not in self._started:
            self._started[name] = future = asyncio.ensure_future(work())
            # If every screen that waited has closed, a failure is nobody's to report.
            future.add_done_callback(lambda done: done.cancelled() or done.exception())
        result: T = await asyncio.shield(self._started[name])
        return result

    def text_or_cause(self, position: int) -> str:
        """Return a document's text, or why it cannot be read: drawing a row must not fail."""
        try:
            return self.run.visible_text(self._stored(position).text)
        except InputError as error:
            return str(error)

    def holds_ids(self, column: str) -> bool:
        """Whether a column only repeats the documents' ids."""
        ends = self._stored(0), self._stored(len(self.labels) - 1)
        return all(each.columns.get(column) == each.id for each in ends)

    def columns_of(self, position: int) -> dict[str, str]:
        """The document's cells in the table's other columns, but for its id and the empty ones."""
        with suppress(InputError):
            return {
                name: cell
                for name, cell in self._stored(position).columns.items()
                if cell.strip() and not is_text_column(self, name) and not self.holds_ids(name)
            }
        return {}

    def context_of(self, position: int, word: str, width: int = _EXCERPT_WIDTH) -> str:
        """The document's text, from where its first use of the word shows in `width` cells."""
        text = self.text_or_cause(position)
        spans = islice(self.corpus.vocabulary.tokenizer.spans(text), _TOKENS_SEARCHED)
        return from_near(text, next((each.start for each in spans if each.token == word), 0), width)

    def excerpt(self, position: int, shortcut: Ignore | None) -> str:
        """The document's text, from a little before the first match of a shortcut's pattern."""
        text = self.text_or_cause(position)
        match = shortcut and regex.search(
            shortcut.text, text, regex.MULTILINE, endpos=_CHARACTERS_SEARCHED
        )
        return from_near(text, match.start() if match else 0, _EXCERPT_WIDTH)
