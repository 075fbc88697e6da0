"""The locks by which processes share a run folder, whichever version each of them runs."""

import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from threading import Timer
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from textgraph_tui.errors import describe
from textgraph_tui.runs import journal, layout
from textgraph_tui.runs.edits import Relabel
from textgraph_tui.runs.folders import check_vacant
from textgraph_tui.runs.journal import JournalWriter, is_being_written
from textgraph_tui.runs.marks import Marks
from textgraph_tui.utils import locks

fcntl = pytest.importorskip("fcntl")


@contextmanager
def flock(path, kind):
    """As earlier versions take their locks."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        yield descriptor
    finally:
        os.close(descriptor)


@pytest.fixture
def events(tmp_path):
    (tmp_path / layout.EVENTS).touch()
    return tmp_path / layout.EVENTS


@pytest.fixture(params=["linux", "win32"])
def platform(request, monkeypatch):
    monkeypatch.setattr(locks, "sys", SimpleNamespace(platform=request.param))


def test_a_run_that_holds_a_plain_flock_is_seen_and_left_alone(tmp_path, events, monkeypatch):
    monkeypatch.setattr(journal, "_SECONDS_TO_LOCK", 0)
    events.write_text("half a line")
    with flock(events, fcntl.LOCK_EX):
        assert is_being_written(tmp_path)
        with pytest.raises(BlockingIOError):
            JournalWriter(tmp_path, time.monotonic(), resuming=True)
    assert events.read_text() == "half a line"
    assert not is_being_written(tmp_path)


def test_a_plain_flock_sees_a_writer(tmp_path, events):
    writer = JournalWriter(tmp_path, time.monotonic())
    with closing(writer), pytest.raises(BlockingIOError), flock(events, fcntl.LOCK_SH):
        pass
    assert list(tmp_path.iterdir()) == [events]


def test_a_plain_flock_sees_a_mark_being_made(tmp_path):
    with Marks(tmp_path)._editing(), pytest.raises(BlockingIOError), flock(tmp_path, fcntl.LOCK_EX):
        pass


def test_a_probe_is_not_taken_for_a_writer_and_a_writer_waits_for_it(tmp_path, events):
    with flock(events, fcntl.LOCK_SH) as probe:
        assert not is_being_written(tmp_path)
        Timer(0.05, fcntl.flock, [probe, fcntl.LOCK_UN]).start()
        with closing(JournalWriter(tmp_path, time.monotonic())):
            assert is_being_written(tmp_path)


def test_a_writer_that_wrote_nothing_leaves_the_folder_vacant(tmp_path, platform):
    assert not is_being_written(tmp_path)
    assert not list(tmp_path.iterdir())
    with closing(JournalWriter(tmp_path, time.monotonic())):
        assert is_being_written(tmp_path)
    assert not is_being_written(tmp_path)
    check_vacant(tmp_path)


def test_marks_made_at_once_are_all_kept(tmp_path, platform):
    ids = [str(number) for number in range(40)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda each: Marks(tmp_path).add(Relabel([each], "x")), ids))
    assert set(Marks(tmp_path).current) == set(ids)


def test_a_file_system_without_locks_is_named_as_the_cause(tmp_path, monkeypatch):
    refuse = Mock(side_effect=OSError(errno.ENOLCK, "No locks available"))
    monkeypatch.setattr("portalocker.portalocker.LOCKER", refuse)
    with pytest.raises(OSError, match="No locks available") as raised:
        JournalWriter(tmp_path, time.monotonic())
    assert layout.EVENTS in describe(raised.value)
