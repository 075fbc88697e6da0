"""A folder of tables, taken one shard at a time, here or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, TypeVar

from textgraph_tui.config.settings import STANDARD_INPUT, ClusterSettings, ComputeSettings
from textgraph_tui.corpus.readers.compression import inner_name
from textgraph_tui.corpus.readers.formats import is_table
from textgraph_tui.corpus.readers.table_folders import data_files, is_shard, missing_shards
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.pipeline.cluster import connect, map_in_order
from textgraph_tui.runs.classifier import StoredModel, load_model
from textgraph_tui.utils.display import listing
from textgraph_tui.utils.paths import user_path

T = TypeVar("T")

# Any other table may lie among folders of classes, so alone it does not make a folder of shards.
_SHARD_SUFFIXES = {".parquet", ".pq", ".jsonl", ".ndjson"}


class Shard(NamedTuple):
    path: Path  # absolute
    name: str  # relative to the folder


ShardTask = Callable[[StoredModel, Shard, Listener], T]


def find_shards(name: str, cluster: ClusterSettings, report: Listener = silent) -> list[Shard]:
    """The shards under a folder, in order of name. There are none if `name` is anything else.

    Names that begin with a dot or an underscore are skipped, as Spark and Arrow skip them. So
    are read-mes, licences, checksums and Hugging Face's metadata.

    Raises:
        InputError: Some other file is among the shards, or there are no shards and yet a cluster
            is asked for.
    """
    folder = user_path(name).absolute()
    shards = _shards_under(folder) if name != STANDARD_INPUT and folder.is_dir() else []
    if cluster.changed() and not shards:
        raise InputError(
            f"{cluster.arguments()[0]} shares out a folder of Parquet, JSON Lines or CSV files, "
            f"and {name} is not one. Drop it, or split the data into such files."
        )
    for notice in missing_shards(folder, [each.path for each in shards], name):
        report(notice)
    return shards


def _shards_under(folder: Path) -> list[Shard]:
    files = sorted(data_files(folder))
    tables = list(filter(is_table, files))
    may_have_classes = any(each.parent != folder and not is_table(each) for each in files)
    has_shards = any(is_shard(each, each.parent.relative_to(folder).parts) for each in tables)
    if not has_shards or (
        may_have_classes and not any(inner_name(each).suffix in _SHARD_SUFFIXES for each in tables)
    ):
        return []
    if others := [each for each in files if not (is_table(each) and each.is_file())]:
        raise InputError(
            f"{folder} has shards, and also what cannot be read as one: "
            f"{listing((each.relative_to(folder).as_posix() for each in others), 5)}. End each "
            "name with its format, such as .jsonl, or begin it with _ to have it skipped."
        )
    return [Shard(each, each.relative_to(folder).as_posix()) for each in tables]


def map_shards(
    task: ShardTask[T],
    model: StoredModel,
    shards: Sequence[Shard],
    cluster: ClusterSettings,
    report: Listener = silent,
) -> Iterator[T]:
    """Run the task on each shard, here or on a cluster, and yield the results in order."""
    if cluster.changed() and shards:
        results = _on_cluster(task, model, shards, cluster, report)
    else:
        results = (task(model, shard, report) for shard in shards)
    for done, result in enumerate(results, start=1):
        report(Progress(f"{done} of {len(shards)} shards done", done / len(shards)))
        yield result


def _on_cluster(
    task: ShardTask[T],
    model: StoredModel,
    shards: Sequence[Shard],
    settings: ClusterSettings,
    report: Listener,
) -> Iterator[T]:
    compute = model.request.compute.shared_by(settings.workers)
    source = model.path.absolute(), model.checksum, compute
    report(Progress("Reaching the cluster"))
    with connect(settings) as client:
        yield from map_in_order(client, _on_worker, shards, report, task, source)


def _on_worker(
    shard: Shard, report: Listener, task: ShardTask[T], source: tuple[Path, str, ComputeSettings]
) -> T:
    if not (source[0].exists() and shard.path.exists()):
        raise InputError(
            f"A worker cannot see {source[0]} or {shard.path}. Every worker must have the model "
            "and the shards under the same paths."
        )
    return task(_worker_model(*source), shard, report)


@lru_cache(maxsize=1)
def _worker_model(path: Path, checksum: str, compute: ComputeSettings) -> StoredModel:
    model = load_model(path, compute, silent)
    if model.checksum != checksum:
        raise InputError(f"A worker has another model at {path}. Give them all the same one.")
    return model
