"""Arguments and flags that several commands share."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from typing import Annotated, Any, get_args

import typer

from textgraph_tui.config.options import Option, Options
from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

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
    """From a flag that is repeated or has commas. A file's name may have a comma in it."""
    # Path.is_file would raise for a list that is longer than a name can be.
    groups = ([each] if os.path.isfile(each) else each.split(",") for each in given or ())  # noqa: PTH113
    return list(dict.fromkeys(item.strip() for group in groups for item in group if item.strip()))


def key_and_value(assignment: str) -> tuple[str, str]:
    key, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"--set {quoted(assignment)} has no value. Write it as KEY=VALUE.")
    return key.strip().replace("-", "_"), value.strip()


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is a group of settings into a flag for each of its fields.

    One that is `Annotated[dict, GROUP, *FIELDS]` gets the several values typed for each of those
    fields, or for all the group's. A parameter that is the group itself then lacks them.
    """
    declared = inspect.signature(command).parameters.values()
    varied = {each.name: options for each in declared if (options := _varied(each.annotation))}
    taken = [option for options in varied.values() for option in options]
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[type[Options], list[Option]]] = {}
    for parameter in declared:
        if _is_group(kind := parameter.annotation):
            groups[parameter.name] = kind, [each for each in kind.options() if each not in taken]
            parameters += map(_flag, groups[parameter.name][1])
        elif parameter.name in varied:
            parameters += (_flag(each, several=True) for each in varied[parameter.name])
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        for name, (group, options) in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in options})
        for name, options in varied.items():
            typed = {each.name: items(values.pop(each.name)) for each in options}
            values[name] = {field: each for field, each in typed.items() if each}
        command(**values)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


def _varied(annotation: object) -> list[Option]:
    _, group, *fields = get_args(annotation) if len(get_args(annotation)) > 1 else (None, None)
    options = group.options() if _is_group(group) else ()
    return [each for each in options if each.name in fields or not fields]


def _is_group(kind: object) -> bool:
    return inspect.isclass(kind) and issubclass(kind, Options)


def _flag(option: Option, *, several: bool = False) -> inspect.Parameter:
    metavar = "|".join(option.choices) or ("<str>" if option.repeatable else None)
    declared = typer.Option(option.flag, help=option.help, metavar=metavar)
    kind = list[str] if several or option.repeatable else option.kind
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None if several else option.default,
        annotation=Annotated[kind | None, declared],
    )
