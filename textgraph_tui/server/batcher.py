"""Dynamic batching: the texts that arrive while the model is busy go through it together."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.predictions import Inference

T = TypeVar("T")

_BATCH_SIZE = 256


class _Job(NamedTuple):
    texts: list[str]
    result: asyncio.Future[Inference]


class Batcher:
    """Runs a model on one thread while the event loop goes on, batching the requests that wait."""

    def __init__(self, model: FittedModel) -> None:
        self._model = model
        self._thread = ThreadPoolExecutor(1, "textgraph-model")
        self._waiting: deque[_Job] = deque()
        self._draining: asyncio.Task[None] | None = None

    async def infer(self, texts: list[str]) -> Inference:
        """The model's inference for these texts, as if they had been given alone."""
        job = _Job(texts, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return await job.result

    async def call(self, work: Callable[[], T]) -> T:
        """Do other work with the model, between two batches."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def _drain(self) -> None:
        while self._waiting:
            jobs, size = [], 0
            while self._waiting and size < _BATCH_SIZE:
                jobs.append(self._waiting.popleft())
                size += len(jobs[-1].texts)
            await self._run(jobs)

    async def _run(self, jobs: list[_Job]) -> None:
        texts = [text for job in jobs for text in job.texts]
        try:
            inference = await self.call(lambda: self._model.infer(texts))
        except Exception as error:
            if len(jobs) > 1:
                # One request's text must not fail the others of its batch.
                for job in jobs:
                    await self._run([job])
            elif not jobs[0].result.cancelled():
                jobs[0].result.set_exception(error)
            return
        start = 0
        for job in jobs:
            if not job.result.cancelled():
                job.result.set_result(inference[start : start + len(job.texts)])
            start += len(job.texts)
