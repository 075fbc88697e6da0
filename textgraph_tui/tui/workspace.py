"""A run that is open in the app: what its screens share."""

import asyncio
import gc
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path

from textgraph_tui.analysis.find import Finder
from textgraph_tui.analysis.review import Review
from textgraph_tui.analysis.walk import Walker
from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.errors import InputError
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.marks import Marks

_CONTEXT = 12  # characters


@cache
def _spare_libraries_from_collection() -> None:
    """Once: a garbage collection that walks torch's objects holds a key up for 0.3 s."""
    gc.freeze()


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.review = Review(folder)
        self.run = self.review.run
        self.finder = Finder(self.review)
        self.marks = Marks(folder)
        self._loading: asyncio.Future[Classifier] | None = None

    @cached_property
    def walker(self) -> Walker:
        return Walker(self.review)

    async def classifier(self) -> Classifier:
        """Loaded once, off the event loop: importing torch takes seconds."""
        if self._loading is None:
            self._loading = asyncio.ensure_future(
                asyncio.to_thread(Classifier, self.run, ComputeSettings(device="cpu"))
            )
        return await asyncio.shield(self._loading)

    async def warm_up(self) -> None:
        """Load what the user will want next. A damaged part is reported when it is asked for."""
        with suppress(InputError):
            await asyncio.to_thread(lambda: (self.walker, self.finder.searchable))
            await self.classifier()
            _spare_libraries_from_collection()

    def text_or_cause(self, position: int) -> str:
        """For drawing a row, which must not fail even if the run has been deleted."""
        try:
            return self.review.text(position)
        except InputError as error:
            return str(error)

    def context_of(self, position: int, word: str) -> str:
        """The document's text, from a little before its first use of the word."""
        text = self.text_or_cause(position)
        spans = self.review.corpus.vocabulary.tokenizer.spans(text)
        start = next((span.start for span in spans if span.token == word), 0) - _CONTEXT
        return text if start <= 0 else "…" + text[start:]
