"""Arguments and flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from textgraph_tui.options import Option, Options

DATA_ARGUMENT = typer.Argument(metavar="DATA", help="A known corpus's name, or a file.")
Data = Annotated[str, DATA_ARGUMENT]
RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's folder, or its name in `textgraph runs`.")
]
Limit = Annotated[int | None, typer.Option("--limit", min=0, help="List at most this many.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]


def with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each parameter that is a group of settings into a flag for each of its fields."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, type[Options]] = {}
    for parameter in inspect.signature(command).parameters.values():
        kind = parameter.annotation
        if inspect.isclass(kind) and issubclass(kind, Options):
            groups[parameter.name] = kind
            parameters += map(_flag, kind.options())
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{each.name: values.pop(each.name) for each in group.options()})
        command(**values)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {each.name: each.annotation for each in parameters}
    return expanded


def _flag(option: Option) -> inspect.Parameter:
    declared = typer.Option(option.flag, help=option.help, metavar="|".join(option.choices) or None)
    return inspect.Parameter(
        option.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=option.default,
        annotation=Annotated[option.kind | None, declared],
    )
