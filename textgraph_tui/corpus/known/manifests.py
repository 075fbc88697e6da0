"""The corpora that textgraph knows by name, from the manifests in `datasets/`."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from pathlib import Path

from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.paths import home


@dataclass(frozen=True)
class RemoteFile:
    repository: str
    commit: str
    path: str
    bytes: int
    sha256: str
    place: str | None = None  # under the home folder, if a library expects it by name

    @property
    def local(self) -> Path:
        return home() / (self.place or f"downloads/{self.sha256[:16]}-{Path(self.path).name}")


@dataclass(frozen=True)
class KnownCorpus:
    name: str
    description: str
    credit: str
    terms: str
    preset: str | None = None
    documents: int | None = None
    classes: int | None = None
    encoding: str = "utf-8"
    id_prefix: str = ""  # dropped from the source's names
    files: dict[str, RemoteFile] = field(default_factory=dict)

    @property
    def available(self) -> bool:
        return all(file.local.exists() for file in self.files.values())

    @property
    def state(self) -> str:
        if not self.files:
            return "built in"
        return "fetched" if self.available else "to fetch"


@cache
def known_corpora() -> dict[str, KnownCorpus]:
    """The known corpora by name, with the one that needs no download first."""
    corpora = []
    for entry in resources.files("textgraph_tui.datasets").iterdir():
        if entry.name.endswith(".toml"):
            manifest = tomllib.loads(entry.read_text("utf-8"))
            origin = manifest.pop("origin", {})
            files = manifest.pop("files", {})
            remote = {role: RemoteFile(**origin, **file) for role, file in files.items()}
            corpora.append(KnownCorpus(entry.name.removesuffix(".toml"), **manifest, files=remote))
    corpora.sort(key=lambda corpus: (corpus.documents or 0, corpus.name))
    return {corpus.name: corpus for corpus in corpora}


def find_corpus(name: str) -> KnownCorpus:
    if name.lower() not in known_corpora():
        raise InputError(
            f"There is no known corpus {quoted(name)}. Choose from: {', '.join(known_corpora())}."
        )
    return known_corpora()[name.lower()]
