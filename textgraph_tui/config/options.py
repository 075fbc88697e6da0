"""Settings as dataclass fields that carry their help and their range.

Flags, `--set`, the TUI's forms and validation are all made from these, so they cannot disagree.
"""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from inspect import cleandoc
from types import NoneType
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast, get_args, get_type_hints

from textgraph_tui.errors import InputError
from textgraph_tui.utils.display import quoted

T = TypeVar("T")
Value = str | int | float | bool | None
_JOINER = " + "  # between a repeated flag's values, where they must fit one field

_SWITCHES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

if TYPE_CHECKING:

    class Repeated:
        """The field of a repeatable flag: it takes one string or several, and holds a tuple."""

        def __get__(self, instance: object, owner: type) -> tuple[str, ...]: ...
        def __set__(self, instance: object, value: str | Sequence[str] | None) -> None: ...
else:
    Repeated = str | tuple[str, ...] | None


@dataclass(frozen=True)
class Option:
    """One setting's name, type, default, help and range."""

    name: str
    kind: type
    default: Value
    help: str
    at_least: float | None = None
    at_most: float | None = None
    above: float | None = None
    below: float | None = None
    choices: tuple[str, ...] = ()
    repeatable: bool = False

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def expected(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        kind = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
        bounds = [
            f"{name.replace('_', ' ')} {bound:,}"
            for name in ("at_least", "above", "at_most", "below")
            if (bound := getattr(self, name)) is not None
        ]
        return kind[self.kind] + (", " + " and ".join(bounds) if bounds else "")

    def allows(self, value: Any) -> bool:
        if value is None:
            return self.default is None
        if self.repeatable and isinstance(value, tuple):
            return value == ("",) or all(isinstance(each, str) and each for each in value)
        if type(value) not in ((int, float) if self.kind is float else (self.kind,)):
            return False
        return not (
            (self.choices and value not in self.choices)
            or (isinstance(value, float) and not math.isfinite(value))
            or (self.at_least is not None and value < self.at_least)
            or (self.at_most is not None and value > self.at_most)
            or (self.above is not None and value <= self.above)
            or (self.below is not None and value >= self.below)
        )

    def convert(self, text: str) -> Any:
        """The value that the text spells, or else the text, for validation to refuse."""
        if self.repeatable:
            return tuple(text.split(_JOINER))
        try:
            return _SWITCHES[text.lower()] if self.kind is bool else self.kind(text)
        except (KeyError, ValueError):
            return text


def as_text(value: Value | tuple[str, ...]) -> str:
    """The inverse of `Option.convert`."""
    return _JOINER.join(value) if isinstance(value, tuple) else str(value)


def option(default: T, help: str, **limits: float | tuple[str, ...]) -> T:
    return dataclasses.field(default=default, metadata={"help": help, **limits})


def repeated_option(help: str) -> Repeated:
    return cast(Repeated, option(None, help))


@dataclass(frozen=True)
class Options:
    """A group of settings, valid once it exists. Each is a flag, unless `spell` says otherwise."""

    def __init_subclass__(cls) -> None:
        """End the docstring with each field's help, so that `help` explains them as flags do."""
        declared = getattr(cls, "__dataclass_fields__", {}) | vars(cls)
        helps = [
            f"    {name}: {each.metadata['help']}"
            for name, each in declared.items()
            if isinstance(each, dataclasses.Field)
        ]
        if helps:
            cls.__doc__ = "\n".join([cleandoc(cls.__doc__ or ""), "", "Attributes:", *helps])

    def __post_init__(self) -> None:
        for each in self.options():
            if hasattr(value := getattr(self, each.name), "item"):  # one of NumPy's numbers
                object.__setattr__(self, each.name, value := value.item())
            if each.repeatable and isinstance(value, str | list | tuple | None):
                value = (value,) if isinstance(value, str) else tuple(dict.fromkeys(value or ()))
                object.__setattr__(self, each.name, value)
            if not each.allows(value):
                shown = quoted(value) if isinstance(value, str) else value
                raise InputError(f"{self.spell(each)} cannot be {shown}. Give {each.expected}.")

    @classmethod
    @cache
    def options(cls) -> tuple[Option, ...]:
        hints, found = get_type_hints(cls), []
        for field in dataclasses.fields(cls):
            hint, default = hints[field.name], getattr(cls, field.name)
            kind, repeatable = _kind(hint), hint == Repeated
            found.append(Option(field.name, kind, default, repeatable=repeatable, **field.metadata))
        return tuple(found)

    @classmethod
    def spell(cls, option: Option) -> str:
        return option.flag

    @classmethod
    def parse(cls, texts: Mapping[str, str], owner: str | None = None) -> Self:
        known = {each.name: each for each in cls.options()}
        if unknown := [name for name in texts if name not in known]:
            lacks = f"{owner} has" if owner else "There is"
            raise InputError(
                f"{lacks} no setting {quoted(unknown[0])}. Choose from: {', '.join(known)}."
            )
        return cls(**{name: known[name].convert(text) for name, text in texts.items()})

    def changed(self) -> list[tuple[Option, Value | tuple[str, ...]]]:
        """The settings that differ from their defaults, with their values."""
        values = [(each, getattr(self, each.name)) for each in self.options()]
        return [(each, value) for each, value in values if value not in (each.default, ())]

    def arguments(self) -> list[str]:
        """The command-line words that give these settings."""
        return [
            word
            for each, value in self.changed()
            for item in (value if isinstance(value, tuple) else [value])
            for word in ([each.flag] if each.kind is bool else [each.flag, str(item)])
        ]


def _kind(hint: Any) -> type:
    kind: type = next((member for member in get_args(hint) if member is not NoneType), hint)
    return kind
