"""The trials as the manual's tables, and the targets that they miss."""

from collections.abc import Iterable, Iterator
from statistics import fmean

from benchmarks.field.situations import SITUATIONS
from benchmarks.field.trial import PRECISION, Figure, Trial

_HELD_IN_ALL, _HELD_IN_EACH = 0.9, 0.8
_MOST_EXCESS = 0.03
_LEAST_DELIVERED, _KEPT_IN = PRECISION - 0.01, 0.9
_MOST_FALSE_ALARMS = 0.05
# The most that may be lost to the plain way in macro-F1, to the nearest name in accuracy, and by
# tripling the labels; and the most rows that a 2% class may be given.
_BELOW_PLAIN, _BELOW_NEAREST_NAME, _TRIPLING_COST, _MOST_WANTED = 0.01, 0.015, 0.01, 0.06
_MEASURES = {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}


def tables(trials: list[Trial]) -> str:
    """Markdown: the printed figures, the plain ways, and the promises."""
    scores = [["Situation", "Scored"]]
    for title in _MEASURES.values():
        scores[0] += [f"{title}: printed", "fresh", "held", "width"]
    plain = [
        ["Situation", "Accuracy", "plain", "Macro-F1", "plain", "3× labels", "Mean probability"]
    ]
    for title, own in [*_by_situation(trials), ("All", trials)]:
        row = [title, f"{len(_printed(own, 'accuracy'))} of {len(own)}"]
        for measure in _MEASURES:
            row += _cells(_printed(own, measure))
        scores.append(row)
        gain = _gain_from_tripling(own)
        cells = [_mean([each]) for measure in _MEASURES for each in _beside_plain(own, measure)]
        cells.append("–" if gain is None else f"{100 * gain:+.1f}")
        plain.append([title, *cells, _mean(each.probability for each in own)])
    names = [["Situation", "Corpus", "Accuracy", "Nearest name"]]
    for title, corpus, own in _of_skewed_names(trials):
        names.append([title, corpus, *(_mean([each]) for each in _beside_plain(own, "accuracy"))])
    filled = [_markdown(each) for each in (scores, plain, names) if len(each) > 1]
    return "\n\n".join([*filled, *_promises(trials)])


def misses(trials: list[Trial]) -> Iterator[str]:
    """A sentence for each target that these trials miss."""
    groups = [(title, own, _HELD_IN_EACH) for title, own in _by_situation(trials)]
    for title, own, least in [*groups, ("All", trials, _HELD_IN_ALL)]:
        for measure, name in _MEASURES.items():
            if not (figures := _printed(own, measure)):
                continue
            if (held := fmean(each.is_held for each in figures)) < least:
                yield f"{title}: {name}'s interval held in {held:.0%} of the runs."
            if (excess := fmean((e.printed or 0) - e.fresh for e in figures)) > _MOST_EXCESS:
                yield f"{title}: {name} is {100 * excess:.1f} points too high."
    yield from _losses(trials)
    if (delivered := _delivered(trials)) and fmean(_are_kept(delivered)) < _KEPT_IN:
        yield f"--precision was kept in {fmean(_are_kept(delivered)):.0%} of the runs."
    for title in "fresh", "fresh, with labels":
        if (alarms := fmean(bool(each.drift[title]) for each in trials)) > _MOST_FALSE_ALARMS:
            yield f"Drift was a false alarm in {alarms:.0%} of the runs ({title})."
    if any(each.drift.get("unrelated") is False for each in trials):
        yield "Unrelated text passed the test for drift."


def _losses(trials: list[Trial]) -> Iterator[str]:
    """Where the plain way is ahead, more labels score lower, or a rare class is given to many."""
    for title, own in _by_situation(trials):
        ours, plain = _beside_plain(own, "macro_f1")
        if plain - ours > _BELOW_PLAIN:
            yield f"{title}: macro-F1 is {100 * (plain - ours):.1f} points below the plain way's."
        if (gain := _gain_from_tripling(own) or 0) < -_TRIPLING_COST:
            yield f"{title}: three times the labels cost {-100 * gain:.1f} points of macro-F1."
    for title, corpus, own in _of_skewed_names(trials):
        ours, plain = _beside_plain(own, "accuracy")
        if plain - ours > _BELOW_NEAREST_NAME:
            yield f"{title}, {corpus}: {100 * (plain - ours):.1f} points below the nearest name."
    for corpus, share in _wanted_shares(trials).items():
        if share > _MOST_WANTED:
            yield f"A 2% class of {corpus} was given to over {_MOST_WANTED:.0%} of the rows."


def _gain_from_tripling(trials: list[Trial]) -> float | None:
    gains = [each.tripled - each.macro_f1.fresh for each in trials if each.tripled is not None]
    return fmean(gains) if gains else None


def _wanted_shares(trials: list[Trial]) -> dict[str, float]:
    cases = _by_case(each for each in trials if each.situation.startswith("rare-10"))
    return {
        f"{corpus} ({name})": fmean(each.wanted for each in own)
        for (name, corpus), own in cases.items()
    }


def _of_skewed_names(trials: list[Trial]) -> Iterator[tuple[str, str, list[Trial]]]:
    for (name, corpus), own in _by_case(trials).items():
        if name.startswith("names-"):
            yield SITUATIONS[name].title, corpus, own


def _by_case(trials: Iterable[Trial]) -> dict[tuple[str, str], list[Trial]]:
    cases: dict[tuple[str, str], list[Trial]] = {}
    for each in trials:
        cases.setdefault((each.situation, each.corpus), []).append(each)
    return cases


def _by_situation(trials: list[Trial]) -> Iterator[tuple[str, list[Trial]]]:
    for name, situation in SITUATIONS.items():
        if own := [each for each in trials if each.situation == name]:
            yield situation.title, own


def _printed(trials: list[Trial], measure: str) -> list[Figure]:
    figures = (getattr(each, measure) for each in trials)
    return [each for each in figures if each.printed is not None]


def _cells(figures: list[Figure]) -> list[str]:
    if not figures:
        return ["–"] * 4
    intervals = [each.interval for each in figures if each.interval]
    return [
        _mean(each.printed or 0 for each in figures),
        _mean(each.fresh for each in figures),
        f"{fmean(each.is_held for each in figures):.0%}",
        _mean(high - low for low, high in intervals),
    ]


def _beside_plain(trials: list[Trial], measure: str) -> tuple[float, float]:
    """Ours, and the plain way that is best on average on each corpus."""
    column = list(_MEASURES).index(measure)
    totals = (
        max(sum(each.plain[way][column] for each in own) for way in own[0].plain)
        for own in _by_case(trials).values()
    )
    return fmean(getattr(each, measure).fresh for each in trials), sum(totals) / len(trials)


def _promises(trials: list[Trial]) -> Iterator[str]:
    delivered = _delivered(trials)
    yield (
        f"--precision {PRECISION} was accepted in {len(delivered)} of {len(trials)} runs, and "
        f"delivered {_LEAST_DELIVERED:.0%} in {sum(_are_kept(delivered))} of them."
    )
    for corpus, share in _wanted_shares(trials).items():
        yield f"With 10 labels a side, a 2% class of {corpus} was given to {share:.1%} of rows."
    for title in dict.fromkeys(name for each in trials for name in each.drift):
        verdicts = [each.drift[title] for each in trials if title in each.drift]
        yield (
            f"Drift, {title}: found {verdicts.count(True)}, not found {verdicts.count(False)}, "
            f"cannot tell {verdicts.count(None)}."
        )


def _delivered(trials: list[Trial]) -> list[float]:
    return [each.precision for each in trials if each.precision is not None]


def _are_kept(delivered: list[float]) -> list[bool]:
    return [each >= _LEAST_DELIVERED for each in delivered]


def _mean(fractions: Iterable[float]) -> str:
    return f"{100 * fmean(fractions):.1f}"


def _markdown(rows: list[list[str]]) -> str:
    header, *body = rows
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])
