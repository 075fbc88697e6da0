"""What Python programs, and scikit-learn above all, expect of errors, seeds and equality."""

from dataclasses import replace

import numpy as np
import pytest

import textgraph_tui as tg
from tests import samples
from textgraph_tui.runs import layout
from textgraph_tui.runs.record import RunRecord


def seed_of(random_state, folder):
    rows = samples.flawed_rows()[:-1]
    estimator = tg.TextGraphClassifier("linear", threads=1, random_state=random_state)
    estimator.fit([row["text"] for row in rows], [row["label"] for row in rows]).save(folder)
    return RunRecord.load(folder).request.protocol.seed


def test_no_random_state_draws_a_seed_from_numpys_generator(tmp_path):
    np.random.seed(5)
    first, second = seed_of(None, tmp_path / "a"), seed_of(None, tmp_path / "b")
    np.random.seed(5)
    assert second != first == seed_of(None, tmp_path / "c")
    assert seed_of(np.int64(7), tmp_path / "d") == 7


def test_a_bad_parameter_is_a_value_error():
    with pytest.raises(ValueError, match="--window cannot be 0"):
        tg.TextGraphClassifier(window=0).fit(["a", "b"], [0, 1])


def test_a_refusal_is_not_taken_for_damage(tmp_path):
    with pytest.raises(tg.InputError, match=r"^Too new\.$"), layout.reading(tmp_path):
        raise tg.InputError("Too new.")


def test_predictions_that_differ_are_unequal():
    abstained = tg.Prediction("0", None, 0.4, 3, (), "billing", 0.5)
    assert abstained == replace(abstained)
    assert abstained != replace(abstained, predicted="refund")
    assert abstained != replace(abstained, novelty=0.9)


@pytest.mark.parametrize(
    ("given", "held", "columns", "flags"),
    [
        (None, (), None, []),
        ("tag", ("tag",), ("tag",), ["--label-column", "tag"]),
        (["a", "b", "a"], ("a", "b"), ("a", "b"), ["--label-column", "a", "--label-column", "b"]),
        ("", ("",), (), ["--label-column", ""]),
    ],
)
def test_a_repeatable_setting_holds_a_tuple(given, held, columns, flags):
    reading = replace(tg.ReadSettings(label_column=given))
    assert (reading.label_column, reading.columns_for("label")) == (held, columns)
    assert reading.arguments() == flags


@pytest.mark.parametrize("name", [name for name in tg.__all__ if name.endswith("Settings")])
def test_help_explains_every_setting(name):
    group = getattr(tg, name)
    summary, _, fields = group.__doc__.partition("Attributes:")
    assert summary.strip()
    assert all(f"{each.name}: {each.help}" in fields for each in group.options())
