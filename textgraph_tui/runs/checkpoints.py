"""A run's checkpoints, which it keeps until it has finished so that it can be resumed."""

import shutil
import time
from pathlib import Path

from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.arrays import load_arrays, save_arrays
from textgraph_tui.utils.arrays import Arrays, Floats

# Slow epochs are each saved. Quick ones wait, so that saving takes at most this share of the time.
SHARE_OF_TIME = 0.03


class Checkpoints:
    def __init__(self, run: Path) -> None:
        self._folder = run / layout.CHECKPOINTS
        self._next_due = 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._next_due

    def has(self, name: str) -> bool:
        return self._path(name).exists()

    def save(self, name: str, arrays: Arrays) -> None:
        started = time.monotonic()
        save_arrays(self._path(name), arrays)
        self._next_due = started + (time.monotonic() - started) / SHARE_OF_TIME

    def load(self, name: str) -> Arrays:
        return load_arrays(self._path(name), migration=migrations.checkpoint)

    def save_word_vectors(self, vectors: Floats) -> None:
        """Pretrained ones, so that resuming does not need their file."""
        self.save("vectors", {"vectors": vectors})

    def load_word_vectors(self) -> Floats:
        return self.load("vectors")["vectors"]

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.safetensors"
