"""Labelling a folder of shards: as one stream, or into a folder that a later call resumes."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from textgraph_tui.config.settings import ClusterSettings
from textgraph_tui.deployment.new_data import Labelled, PredictRequest, predict_file
from textgraph_tui.deployment.prediction_rows import write_json_lines
from textgraph_tui.deployment.shards import Shard, map_shards
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, silent
from textgraph_tui.runs import layout
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.utils.files import check_new_folder, write_bytes, write_json

MANIFEST, SUCCESS = "_manifest.json", "_SUCCESS"


def predict_shards(
    model: StoredModel,
    shards: Sequence[Shard],
    request: PredictRequest,
    cluster: ClusterSettings,
    report: Listener = silent,
) -> Iterator[Labelled]:
    """The batches of all the shards, in order. A cluster's worker holds a whole shard's."""
    task = partial(_listed if cluster.changed() else _batches, request)
    for batches in map_shards(task, model, shards, cluster, report):
        yield from batches


def write_shards(
    model: StoredModel,
    shards: Sequence[Shard],
    folder: Path,
    request: PredictRequest,
    cluster: ClusterSettings,
    report: Listener = silent,
) -> int:
    """Write a JSON Lines file for each shard that lacks one, or that has changed since.

    Returns:
        How many shards were labelled in this call.

    Raises:
        InputError: The folder holds other files, or predictions made with other settings.
    """
    _check_places(shards, folder)
    settings = json.loads(json.dumps({"model": model.checksum} | asdict(request)))
    stamps = {each.name: [(stat := each.path.stat()).st_size, stat.st_mtime_ns] for each in shards}
    for name, stamp in _earlier_stamps(folder, settings).items():
        if stamps.get(name) != stamp:
            _part(folder, name).unlink(missing_ok=True)
    (folder / SUCCESS).unlink(missing_ok=True)
    write_json(folder / MANIFEST, {"settings": settings, "shards": stamps})
    missing = [each for each in shards if not _part(folder, each.name).exists()]
    task = partial(_write_part, request, folder.absolute())
    for part in map_shards(task, model, missing, cluster, report):
        if not part.exists():
            raise InputError(f"A worker wrote {part} elsewhere. Give -o a folder that all share.")
    write_bytes(folder / SUCCESS, b"")
    return len(missing)


def _check_places(shards: Sequence[Shard], folder: Path) -> None:
    """Each shard needs a file of its own, where the next call will not take it for a shard."""
    sources = {each.path.parents[up] for each in shards for up in range(each.name.count("/") + 1)}
    for source in sources:  # a linked subfolder may be anywhere
        if folder.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{folder} is among the shards. Give -o a folder outside {source}.")
    owners: dict[str, str] = {}
    for shard in shards:
        part = _part(folder, shard.name)
        # Many file systems ignore case.
        if (owner := owners.setdefault(str(part).casefold(), shard.name)) != shard.name:
            raise InputError(
                f"The shards {owner} and {shard.name} would both be written to {part}. Rename one."
            )


def _earlier_stamps(folder: Path, settings: object) -> dict[str, list[int]]:
    if not (folder / MANIFEST).exists():
        check_new_folder(folder)
        return {}
    with layout.reading(folder / MANIFEST, "Give -o a new folder.") as path:
        manifest = json.loads(path.read_bytes())
        if manifest["settings"] != settings:
            raise InputError(
                f"{folder} has predictions from another model, or with other flags. "
                "Give -o a new folder, or delete that one."
            )
        stamps = manifest["shards"].items()
        inside = folder.resolve()
        return {
            name: stamp
            for name, stamp in stamps
            if _part(inside, name).resolve().is_relative_to(inside)
        }


def _part(folder: Path, name: str) -> Path:
    return folder / f"{name.removesuffix('.jsonl')}.jsonl"


def _batches(
    request: PredictRequest, model: StoredModel, shard: Shard, report: Listener
) -> Iterator[Labelled]:
    return predict_file(model, str(shard.path), request, report, shard.id_prefix)


def _listed(
    request: PredictRequest, model: StoredModel, shard: Shard, report: Listener
) -> list[Labelled]:
    return list(_batches(request, model, shard, report))


def _write_part(
    request: PredictRequest, folder: Path, model: StoredModel, shard: Shard, report: Listener
) -> Path:
    part = _part(folder, shard.name)
    write_json_lines(part, _batches(request, model, shard, report), request)
    return part
