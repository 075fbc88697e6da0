"""Arrays that are slow to make, kept on disk under a hash of all that they depend on."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.utils.arrays import checksum_of
from textgraph_tui.utils.cache_folder import cache_folder, mark_used, prune_cache
from textgraph_tui.utils.files import atomic_write

# Raise it when anything that is cached would be made differently.
_VERSION = 1
_CHECKSUM = "cache-checksum"
# The variable by which a sweep tells its runs where to keep their graphs.
SHARED_GRAPHS = "TEXTGRAPH_SHARED_GRAPHS"


def cached_arrays(
    kind: str,
    inputs: Iterable[bytes | str],
    make: Callable[[], dict[str, NDArray[Any]]],
    folder: Path | None = None,
) -> dict[str, NDArray[Any]]:
    """What `make` returns. It is called again if the cache is damaged or cannot be written."""
    digest = hashlib.sha256()
    for part in inputs:
        encoded = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(hashlib.sha256(encoded).digest())
    path = (folder or cache_folder()) / f"{kind}-{_VERSION}-{digest.hexdigest()[:32]}.npz"
    # NumPy and zipfile raise a dozen kinds of error for a damaged file, and none for some damage.
    with suppress(Exception), path.open("rb") as file:
        arrays = dict(np.load(file))
        if arrays.pop(_CHECKSUM) == _checksum(path.name, arrays):
            mark_used(path)
            return arrays
    arrays = make()
    with suppress(OSError), atomic_write(path) as written:
        checksum = {_CHECKSUM: np.array(_checksum(path.name, arrays))}
        np.savez(written, allow_pickle=False, **arrays, **checksum)
    if folder is None:
        prune_cache()
    return arrays


def _checksum(file_name: str, arrays: dict[str, NDArray[Any]]) -> str:
    return f"{file_name} {checksum_of(arrays)}"
