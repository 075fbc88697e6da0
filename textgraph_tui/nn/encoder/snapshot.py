"""An encoder's files: a folder's, or those of one commit on the Hugging Face Hub."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import RemoteEntryNotFoundError


@dataclass(frozen=True)
class Snapshot:
    name: str
    revision: str | None = None  # a commit hash; a folder has none

    @classmethod
    def resolve(cls, typed: str) -> Self:
        """From a folder, NAME or NAME@REVISION, where REVISION is a commit, a tag or a branch."""
        if Path(typed).is_dir():
            return cls(typed)
        name, at, revision = typed.partition("@")
        if at and not revision:
            raise ValueError("no revision follows its @")
        if at and Path(name).is_dir():
            raise ValueError(f"{name} is a folder, which has no revisions")
        # The cache keeps a commit's files in a folder that is named by its hash.
        config = hf_hub_download(name, "config.json", revision=revision or None)
        return cls(name, Path(config).parent.name)

    def _file(self, path: str) -> Path | None:
        """None if there is no such file. Raises LocalEntryNotFoundError if that cannot be known."""
        if self.revision is None:
            return local if (local := Path(self.name, path)).is_file() else None
        cached = try_to_load_from_cache(self.name, path, revision=self.revision)
        if cached is not None:  # a path, or the cache's mark for a file that does not exist
            return Path(cached) if isinstance(cached, str) else None
        try:
            return Path(hf_hub_download(self.name, path, revision=self.revision))
        except RemoteEntryNotFoundError:
            return None

    def read_config(self, path: str) -> dict[str, Any]:
        """The JSON object in that file, or an empty one if there is no such file."""
        if (file := self._file(path)) is None:
            return {}
        try:
            return {**json.loads(file.read_bytes())}
        except (ValueError, TypeError) as error:
            raise ValueError(f"its {path} is not a JSON object") from error
