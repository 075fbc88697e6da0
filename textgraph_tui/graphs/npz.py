"""The graph file: what `scipy.sparse.save_npz` writes, with the nodes' names beside it."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, BinaryIO
from zipfile import ZIP_STORED, BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy

from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.errors import InputError, check_version
from textgraph_tui.ops.conversions import CsrArrays, native_rows
from textgraph_tui.ops.matrices import matrix_from
from textgraph_tui.utils.files import atomic_write, start_writeback
from textgraph_tui.utils.permissions import note_input

if TYPE_CHECKING:  # `build-graph` does without this slow import
    from scipy.sparse import csr_array

FORMAT_VERSION = 1
_BLOCK_BYTES = 1 << 21


@dataclass(frozen=True)
class NamedGraph:
    adjacency: csr_array  # documents, then words; symmetric, with ones on the diagonal
    ids: list[str]
    words: list[str]
    settings: GraphSettings


def save_graph(path: Path, graph: NamedGraph) -> None:
    write_graph(path, graph.adjacency, graph.ids, graph.words, graph.settings)


def write_graph(
    path: Path,
    adjacency: csr_array | CsrArrays,
    ids: list[str],
    words: list[str],
    settings: GraphSettings,
) -> None:
    documents = len(ids)
    document_edges = int(adjacency.indptr[documents]) - documents
    # Nothing here may depend on the time, the machine or the threads: equal input, equal bytes.
    manifest = {
        "format": "textgraph-graph",
        "format_version": FORMAT_VERSION,
        "documents": documents,
        "words": len(words),
        "word_edges": (len(adjacency.data) - adjacency.shape[0]) // 2 - document_edges,
        "document_edges": document_edges,
        "self_loops": True,
        "normalized": False,
        "settings": asdict(settings),
    }
    arrays = {
        "format": b"csr",
        "shape": adjacency.shape,
        "data": adjacency.data,
        "indices": adjacency.indices,
        "indptr": adjacency.indptr,
        "ids": np.array(ids, dtype=str),
        "words": np.array(words, dtype=str),
        "manifest": json.dumps(manifest),
    }
    with atomic_write(path) as file:
        _savez(file, arrays)


def _savez(file: BinaryIO, arrays: dict[str, Any]) -> None:
    """The bytes of `np.savez`, without its copy of each array, and with the disk kept busy."""
    with ZipFile(file, "w") as archive:
        for name, value in arrays.items():
            array = np.asarray(value, order="C")
            content = array.reshape(-1).view(np.uint8)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array_header_1_0(member, npy.header_data_from_array_1_0(array))
                for start in range(0, len(content), _BLOCK_BYTES):
                    count = member.write(content[start : start + _BLOCK_BYTES].data)
                    start_writeback(file, count)


def load_graph(path: Path) -> NamedGraph:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give one that `textgraph build-graph` wrote.")
    note_input(path)
    try:
        with path.open("rb") as file:
            with ZipFile(file) as archive:
                if any(member.compress_type != ZIP_STORED for member in archive.infolist()):
                    raise ValueError("it is compressed")
            file.seek(0)
            return _graph_of(np.load(file, allow_pickle=False), path)
    except InputError:
        raise
    except (
        AttributeError,
        BadZipFile,
        EOFError,
        LookupError,
        OSError,
        RuntimeError,
        SyntaxError,
        TokenError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(
            f"{path} is damaged, or is not textgraph's graph file ({error}). Build it again."
        ) from error


def _graph_of(arrays: Any, path: Path) -> NamedGraph:
    manifest = json.loads(_strings(arrays["manifest"].ravel())[0])
    check_version(path, manifest["format_version"], FORMAT_VERSION)
    adjacency, ids, words = matrix_from(arrays), _strings(arrays["ids"]), _strings(arrays["words"])
    adjacency.check_format(full_check=True)
    native_rows(adjacency)  # SciPy's check passes any offsets that end at zero
    if adjacency.dtype != np.float32:
        raise ValueError("its weights are not float32")
    if adjacency.shape != (len(ids) + len(words),) * 2:
        raise ValueError("its nodes and their names do not match")
    return NamedGraph(adjacency, ids, words, GraphSettings(**manifest["settings"]))


def _strings(array: Any) -> list[str]:
    """An array of text as a list, or a ValueError for anything else.

    NumPy makes a string of any numbers, and Python then fails wherever that is used.
    """
    if array.dtype.kind != "U" or array.view("u4").max(initial=0) > sys.maxunicode:
        raise ValueError("its names are not text")
    return list(array.tolist())
