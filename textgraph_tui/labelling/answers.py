"""The log of a table's answers, and the flags that it remembers so that DATA alone resumes it."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from textgraph_tui.classification.labels import Label, shown, with_names_mapped
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.config.options import Options
from textgraph_tui.config.settings import (
    EncoderSettings,
    ProtocolSettings,
    ReadSettings,
    SupervisionSettings,
)
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.labelling.estimate import AccuracyEstimate
from textgraph_tui.pipeline.encoders import resolve_encoder
from textgraph_tui.pipeline.supervision import resolve_supervision
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.edits import EditLog, Exclude, Note, Record, Relabel, Rename, Step
from textgraph_tui.runs.folders import run_stem
from textgraph_tui.utils.display import one_line, quoted
from textgraph_tui.utils.paths import home, user_path

_DIGITS = 12  # of the hash of a path, in the name of its log
# The flags that are remembered, by the name of their note.
_SETTINGS: dict[str, type[Options]] = {
    "reading": ReadSettings,
    "encoder": EncoderSettings,
    "supervision": SupervisionSettings,
    "protocol": ProtocolSettings,
}

OptionsT = TypeVar("OptionsT", bound=Options)
Answer = Relabel | Exclude  # an exclusion is a skip


class Fingerprint(msgspec.Struct, frozen=True):
    """What a table is known by, once it has another name.

    Attributes:
        path: Where it was.
        hashes: The least hashes of its texts, which are a random sample of them.
    """

    path: str
    hashes: tuple[int, ...]


class AnswerLog(EditLog):
    """A table's log of edits, with the flags and the accuracy estimates of its sessions.

    Attributes:
        estimates: In order of their number of labels.
        table: The one that was last answered, if this is its default log.
    """

    kind = "answers"
    remedy = "Repair or delete that line, or give another file with --answers."

    def answers(self) -> Iterator[Answer]:
        """Yield the answers, newest first, with their classes' present names."""
        renamed: dict[str, str] = {}

        def present(name: str) -> str:
            return renamed.get(name, name)

        for step in reversed(self.steps):
            for edit in step.edits:
                match edit:
                    case Rename(classes, into):
                        renamed |= dict.fromkeys(classes, present(into))
                    case Relabel(label=label) if label and renamed:
                        yield msgspec.structs.replace(edit, label=with_names_mapped(label, present))
                    case Exclude(hunt=str(name)) if name in renamed:
                        yield msgspec.structs.replace(edit, hunt=renamed[name])
                    case Relabel() | Exclude():
                        yield edit

    def settings(self, kind: type[OptionsT]) -> OptionsT:
        """The flags of this kind with which the last answer was given."""
        remembered: OptionsT = self._settings.get(kind) or kind()
        return remembered

    def remember(self, groups: list[Options], table: Fingerprint | None) -> None:
        """Note those of the flags and the table that are not noted already."""
        names = {kind: name for name, kind in _SETTINGS.items()}
        with self._editing():
            notes = [
                Note(names[type(group)], {option.name: value for option, value in group.changed()})
                for group in groups
                if group != self.settings(type(group))
            ]
            if table and table != self.table:
                notes.append(Note("table", msgspec.structs.asdict(table)))
            if notes:
                self._append(notes)

    def add_estimate(self, estimate: AccuracyEstimate) -> None:
        with self._editing():
            self._append([Note("estimate", asdict(estimate))])

    def _content(self) -> bytes:
        content = super()._content()
        with layout.reading(self.path, self.remedy):
            return migrations.answers(content)

    @contextmanager
    def _editing(self) -> Iterator[None]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with super()._editing():
            yield

    def _forget(self) -> None:
        super()._forget()
        self.estimates: list[AccuracyEstimate] = []
        self.table: Fingerprint | None = None
        self._settings: dict[type[Options], Any] = {}

    def _apply(self, record: Record) -> None:
        match record:
            case Note("estimate", fields):
                estimate = msgspec.convert(fields, AccuracyEstimate)
                earlier = [each for each in self.estimates if each.labels < estimate.labels]
                self.estimates = [*earlier, estimate]
            case Note("table", fields):
                self.table = msgspec.convert(fields, Fingerprint)
            case Note(name, fields) if name in _SETTINGS:
                self._settings[_SETTINGS[name]] = _SETTINGS[name](**fields)
            case _:
                super()._apply(record)


def in_words(step: Step, visible: Callable[[str], str]) -> str:
    """A step as the labelling screen tells it. `visible` takes the markup out of a text."""
    match step:
        case Step([Relabel() | Exclude() as answer], file=""):
            texts = quoted(one_line(visible(answer.keys[0]), 40))
            if others := len(answer.keys) - 1:
                texts += f" and {others:,} more"
            if hunt := hunt_of(answer):
                return f"not {one_line(hunt, 30)}: {texts}"
            label = label_of(answer)
            return f"skipped {texts}" if label is None else f"{one_line(shown(label))} for {texts}"
        case Step([Rename([old], new)]):
            return f"renamed {quoted(old)} to {quoted(new)}"
    return str(step)


def label_of(answer: Answer) -> Label | None:
    """The answer's label, or None for a skip."""
    return answer.label if isinstance(answer, Relabel) else None


def hunt_of(answer: Answer) -> str | None:
    """The class or search that the answer only rules its texts out of, if it is such a one."""
    return answer.hunt or None if isinstance(answer, Exclude) else None


def table_identity(data: str) -> str:
    """DATA as it is spelled from any folder: a known corpus's name, or a resolved path."""
    return data.lower() if data.lower() in known_corpora() else str(user_path(data).resolve())


def default_log_path(data: str) -> Path:
    """Where the answers for DATA, a path or a known corpus's name, are kept."""
    identity = table_identity(data)
    digest = hashlib.sha256(os.fsencode(identity)).hexdigest()[:_DIGITS]
    return home() / "answers" / f"{run_stem(identity, digest)}.jsonl"


def lasting_settings(request: LabellingRequest) -> list[Options]:
    """What to remember of a request, with paths that hold in any folder."""
    training = request.for_training()
    seed = ProtocolSettings(request.seed)  # the random order depends on it
    return [request.reading, resolve_encoder(training), resolve_supervision(training), seed]


def resumed(request: LabellingRequest, log: AnswerLog) -> tuple[LabellingRequest, list[str]]:
    """Fill in the flags that the request leaves out. An empty value drops a remembered one.

    Returns:
        The request, and a warning for each remembered file that is gone. The answers do not
        depend on such a file, so it must not keep anyone from them.
    """
    warnings = []

    def chosen(flag: str, given: str | None, remembered: str | None) -> str | None:
        if given is not None:
            return given or None
        if remembered and Path(remembered).is_absolute() and not Path(remembered).exists():
            warnings.append(f"{remembered} is gone. To go on with it, give --{flag} its new path.")
            return None
        return remembered

    encoder = chosen("encoder", request.encoder.encoder, log.settings(EncoderSettings).encoder)
    files = {
        flag: chosen(flag, getattr(request.supervision, flag), remembered)
        for flag, remembered in asdict(log.settings(SupervisionSettings)).items()
    }
    request = replace(
        request,
        seed=request.seed or log.settings(ProtocolSettings).seed,
        reading=_with_flags(log.settings(ReadSettings), request.reading),
        encoder=EncoderSettings(encoder),
        supervision=SupervisionSettings(**files),
    )
    return request, warnings


def _with_flags(remembered: ReadSettings, given: ReadSettings) -> ReadSettings:
    """For a column, the empty value means that there is none, and so it is kept."""
    flags: dict[str, Any] = {
        option.name: option.default
        if value in ("", ("",)) and not option.name.endswith("_column")
        else value
        for option, value in given.changed()
    }
    return replace(remembered, **flags)
