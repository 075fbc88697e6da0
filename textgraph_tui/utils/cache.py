"""Arrays that are slow to make, kept on disk under a hash of all that they depend on."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.utils.files import atomic_write
from textgraph_tui.utils.paths import cache_folder

# Raise it when anything that is cached would be made differently.
_VERSION = 1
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
    with suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as file:
        return dict(np.load(file))
    arrays = make()
    with suppress(OSError), atomic_write(path) as written:
        np.savez(written, allow_pickle=False, **arrays)
    return arrays
