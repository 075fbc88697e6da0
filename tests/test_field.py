"""A small, seeded part of `python -m benchmarks field`."""

from dataclasses import replace

import pytest

from benchmarks.field.report import misses, tables
from benchmarks.field.trial import Figure, Trial, play

NO_ALARM = {"fresh": False, "fresh, with labels": False}
CASES = [
    ("chosen", "agnews-sample"),
    ("groups", "snippets"),
    ("rare-60", "agnews-sample"),
    ("outsiders", "agnews-sample"),
    ("long-tail", "r52"),
    ("leak", "mr"),
    ("fixing", "mr"),
    ("drift", "agnews-sample"),
]


def test_printed_intervals_hold_the_figures_of_fresh_rows(corpora):
    trials = [play(*case, seed=0) for case in CASES]
    figures = [each for trial in trials for each in (trial.accuracy, trial.macro_f1)]
    printed = [each for each in figures if each.printed is not None]
    assert len(printed) >= 12
    assert sum(not each.is_held for each in printed) <= 2
    assert trials[-1].drift == NO_ALARM | {"half an unseen class": True, "unrelated": True}
    assert "Half the pool in no class | 0 of 1" in tables(trials)


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({}, None),
        ({"accuracy": Figure(0.7, 0.75, (0.6, 0.9))}, "5.0 points too high"),
        ({"macro_f1": Figure(0.8, 0.7, (0.6, 0.75))}, "held in 0%"),
        ({"precision": 0.9}, "--precision"),
        ({"drift": NO_ALARM | {"fresh": True}}, "false alarm"),
        ({"drift": NO_ALARM | {"unrelated": False}}, "Unrelated"),
        ({"plain": {"SVM": (0.8, 0.83)}}, "3.0 points below the plain way"),
        ({"tripled": 0.78}, "three times the labels cost 2.0"),
        ({"situation": "names-tail", "plain": {"name": (0.82, 0.8)}}, "below the nearest name"),
        ({"situation": "rare-10", "wanted": 0.1}, "over 6% of the rows"),
    ],
)
def test_each_kind_of_miss_is_named(fault, said):
    right = Figure(0.8, 0.8, (0.7, 0.9))
    trial = Trial("small", "mr", 0, right, right, 0.8, 0.96, 0.5, NO_ALARM, {"SVM": (0.8, 0.8)})
    missed = list(misses([replace(trial, **fault)]))
    assert bool(missed) == bool(said)
    assert all(said in each for each in missed)
