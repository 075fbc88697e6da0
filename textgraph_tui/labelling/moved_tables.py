"""Finding a table's answers again after it was renamed or moved.

A default log goes by its table's path, and notes the table's fingerprint.
"""

import heapq
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError
from textgraph_tui.labelling.answers import AnswerLog, Fingerprint, resumed, table_identity
from textgraph_tui.labelling.pool import NONE, Pool
from textgraph_tui.utils.locks import locked

_HASHES = 32


def fingerprint(data: str, pool: Pool) -> Fingerprint:
    hashes = heapq.nsmallest(_HASHES, _hashes(pool))
    return Fingerprint(cell_text(table_identity(data)), tuple(hashes))


def adopt_log(request: LabellingRequest, path: Path) -> str | None:
    """Move to `path` the log of a table that is gone, if DATA has most of that table's texts.

    A copy of a table gets no answers, since it may be meant for other classes.

    Returns:
        Where that table was, or None if there is no such log.
    """

    @cache
    def hashes(reading: ReadSettings) -> set[int]:
        try:
            return _hashes(Pool.of(Source(request.data, reading)))
        except InputError:  # another table's flags
            return set()

    for log in _logs_beside(path):
        table = log.table
        if table is None or not Path(table.path).is_absolute() or Path(table.path).exists():
            continue
        with suppress(InputError):
            shared = hashes(resumed(request, log)[0].reading).intersection(table.hashes)
            if 2 * len(shared) > len(table.hashes):
                with locked(path.parent):
                    if not path.exists():
                        log.path.rename(path)
                return table.path
    return None


def log_with_answers_for(pool: Pool, path: Path) -> Path | None:
    """Another table's log, most of whose answers are for texts that the pool has no label for."""
    for log in _logs_beside(path):
        nodes = [pool.node_of(text) for answer in log.answers() for text in answer.keys]
        wanted = [node for node in nodes if node != NONE and pool.given_label(node) is None]
        if 2 * len(wanted) > len(nodes):
            return log.path
    return None


def _hashes(pool: Pool) -> set[int]:
    return set(map(zlib.crc32, pool.keys))


def _logs_beside(path: Path) -> Iterator[AnswerLog]:
    """Yield the other logs in the folder that have answers, the latest first."""
    others = [each for each in path.parent.glob("*.jsonl") if each != path and each.is_file()]
    for other in sorted(others, key=lambda each: -each.stat().st_mtime):
        try:
            log = AnswerLog(other)
        except InputError:  # its own table will report the damage
            continue
        if log.steps:
            yield log
