import importlib
import pkgutil
from collections import Counter

import pytest
from textual.binding import Binding
from textual.color import Color
from textual.dom import DOMNode

from textgraph_tui import tui
from textgraph_tui.tui.keys import KEYS
from textgraph_tui.utils.palette import category_color


def test_a_key_means_one_thing_everywhere():
    meanings = {key: meaning for meaning, keys in KEYS.items() for key in keys.split(",")}
    assert max(Counter(",".join(KEYS.values()).split(",")).values()) == 1
    checked = 0
    for found in pkgutil.walk_packages(tui.__path__, f"{tui.__name__}."):
        for kind in vars(importlib.import_module(found.name)).values():
            if (
                isinstance(kind, type)
                and issubclass(kind, DOMNode)
                and kind.__module__ == found.name
            ):
                for binding in Binding.make_bindings(vars(kind).get("BINDINGS", [])):
                    if binding.description and (
                        binding.key in meanings or (binding.key.isalpha() and len(binding.key) == 1)
                    ):
                        assert binding.description == meanings.get(binding.key), (kind, binding.key)
                        checked += 1
    assert checked > len(KEYS)


def luminance(color):
    channels = (
        each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4
        for each in Color.parse(color).normalized
    )
    return sum(
        weight * each for weight, each in zip((0.2126, 0.7152, 0.0722), channels, strict=True)
    )


def contrast(*colors):
    low, high = sorted(map(luminance, colors))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize(("dark", "background"), [(True, "#121212"), (False, "#e0e0e0")])
def test_every_category_is_legible_in_both_themes(dark, background):
    for index in range(200):
        assert contrast(category_color(index, dark), background) >= 3, index


async def test_every_theme_draws_the_overview(launch, trained):
    async with launch(trained()) as user:
        await user.sees("Confused pair")
        for theme in ("textual-light", "ansi-dark", "ansi-light", "dracula"):
            user.app.theme = theme
            await user.pilot.pause()
            assert "Confused pair" in user.screen
