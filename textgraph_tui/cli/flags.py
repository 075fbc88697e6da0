"""Arguments and flags that several commands share."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from textgraph_tui.cli.output import warn_of_notice
from textgraph_tui.config.options import Option, Options
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.startup import starting_up

if TYPE_CHECKING:
    from textgraph_tui.analysis.open_run import OpenRun


class Only(frozenset[str]):
    """Annotates a group of settings with the only fields that a command offers."""


class Without(frozenset[str]):
    """Annotates a group of settings with the fields that a command has no use for."""


_FORMAT = {"input_format", "encoding", "header", "sheet", "texts_file", "delimiter", "quote"}
_LABELS = {"label_column", "label_separator", "multi_label", "missing_label", "literal_labels"}
_SPLIT_FILES = {"validation_file", "test_file"}
_DRAWN_SPLITS = {"group_column", "time_column", "date_format"}
_FOR_FITTING = {*_DRAWN_SPLITS, "weight_column", "hierarchy"}

# For commands that read no labels, or whose documents are new to a model, or both.
ReadTexts = Annotated[ReadSettings, Without({*_FOR_FITTING, *_LABELS, "split_column"})]
ReadNewLabels = Annotated[ReadSettings, Without({*_FOR_FITTING, *_SPLIT_FILES})]
ReadNewTexts = Annotated[
    ReadSettings, Without({*_FOR_FITTING, *_SPLIT_FILES, *_LABELS, "split_column"})
]

# The headings of --help. The flags of any other group stand among the command's own.
_SPLITS, _INPUTS = "Splits and seed", "Other inputs"
_READING_HEADINGS = {
    "File format": _FORMAT,
    "Labels": {*_LABELS, "hierarchy"},
    _SPLITS: {"split_column", *_SPLIT_FILES, *_DRAWN_SPLITS},
}
_HEADINGS = {
    "VectorSettings": _INPUTS,
    "EncoderSettings": _INPUTS,
    "SupervisionSettings": _INPUTS,
    "ProtocolSettings": _SPLITS,
    "IgnoreSettings": "Text to ignore",
    "GraphSettings": "Vocabulary and graph",
    "AbstentionSettings": "Operating point",
    "ServerSettings": "Server",
    "ThreadSettings": "Hardware",
    "ComputeSettings": "Hardware",
    "ClusterSettings": "Hardware",
}

DATA_ARGUMENT = typer.Argument(
    metavar="DATA",
    help="A known corpus's name, a file, a folder of classes, or - for standard input.",
)
Data = Annotated[str, DATA_ARGUMENT]
RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's folder, or its name in `textgraph runs`.")
]
ModelName = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A run, by its folder or its name, or a file from `export-model`."
    ),
]
NewData = Annotated[
    str,
    typer.Argument(
        metavar="FILE",
        help="A table or a folder, as for DATA, or a folder of Parquet, JSON Lines or CSV shards. "
        "Any other file, or -, has a document a line.",
    ),
]
Answers = Annotated[
    Path | None,
    typer.Option("--answers", help="The file of answers. Default: DATA's own, beside your runs."),
]
Top = Annotated[int, typer.Option(min=0, metavar="N", help="List the N most probable classes.")]
Limit = Annotated[int | None, typer.Option("--limit", min=0, help="List at most this many.")]
Seeds = Annotated[int, typer.Option(min=1, max=1000, help="How many, from --seed on.")]
ReportOnly = Annotated[
    bool, typer.Option("--report-only", help="Train nothing: show what has finished.")
]
ScoredSplit = Annotated[
    str | None,
    typer.Option(
        "--split",
        metavar="test|validation|train",
        help="Default: the first of these that is scored.",
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", help="Let -o replace an input, a run's file, a log or typed labels."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]


def items(given: Sequence[str] | None) -> list[str]:
    """Split a flag that is repeated or has commas. A file's name may have a comma in it."""
    # Path.is_file would raise for a list that is longer than a name can be.
    groups = ([each] if os.path.isfile(each) else each.split(",") for each in given or ())  # noqa: PTH113
    return list(dict.fromkeys(item.strip() for group in groups for item in group if item.strip()))


def key_and_value(assignment: str) -> tuple[str, str]:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--set {quoted(assignment)} has no value. Write it as KEY=VALUE.")
    return key.strip().replace("-", "_"), value.strip()


def open_run(name: str) -> "OpenRun":
    """Open a RUN argument."""
    with starting_up():
        from textgraph_tui.analysis.open_run import OpenRun

        return OpenRun(name, report=warn_of_notice)


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is a group of settings into a flag for each of its fields.

    `Annotated[GROUP, Only(...)]` or `Without(...)` offers some of them. `Annotated[dict, GROUP]`
    gets the several values typed for each field, and the command's other groups then lack those.
    """
    declared = inspect.signature(command).parameters.values()
    groups = {each.name: group for each in declared if (group := _Group.of(each.annotation))}
    varied = [option for group in groups.values() if group.is_varied for option in group.options]
    parameters: list[inspect.Parameter] = []
    for parameter in declared:
        if group := groups.get(parameter.name):
            if not group.is_varied:
                group.options = [each for each in group.options if each not in varied]
            parameters += (_flag(each, group) for each in group.options)
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group.value({each.name: values.pop(each.name) for each in group.options})
        command(**values)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


@dataclass
class _Group:
    """The flags that one parameter of a command stands for."""

    kind: type[Options]
    options: list[Option]
    is_varied: bool

    @classmethod
    def of(cls, annotation: object) -> "_Group | None":
        parts = get_args(annotation) or (annotation,)
        kinds = [each for each in parts if inspect.isclass(each) and issubclass(each, Options)]
        if not kinds:
            return None
        options = list(kinds[0].options())
        if isinstance(parts[-1], Only):
            options = [each for each in options if each.name in parts[-1]]
        elif isinstance(parts[-1], Without):
            options = [each for each in options if each.name not in parts[-1]]
        return cls(kinds[0], options, is_varied=parts[0] is not kinds[0])

    def value(self, typed: dict[str, Any]) -> Options | dict[str, list[str]]:
        if self.is_varied:
            return {name: items(each) for name, each in typed.items() if items(each)}
        return self.kind(**typed)

    def heading(self, option: Option) -> str | None:
        if self.kind is ReadSettings:
            fitting = (title for title, names in _READING_HEADINGS.items() if option.name in names)
            return next(fitting, "Columns")
        return _HEADINGS.get(self.kind.__name__)


def _flag(option: Option, group: _Group) -> inspect.Parameter:
    metavar = "|".join(option.choices) or ("<str>" if option.repeatable else None)
    declared = typer.Option(
        option.flag, help=option.help, metavar=metavar, rich_help_panel=group.heading(option)
    )
    kind = list[str] if group.is_varied or option.repeatable else option.kind
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if group.is_varied else option.default,
        annotation=Annotated[kind | None, declared],
    )
