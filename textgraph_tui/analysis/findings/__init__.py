"""What to look at first in a run: a few findings of each kind, with their evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

from textgraph_tui.analysis.classes import ClassReport, class_report
from textgraph_tui.analysis.findings.shortcuts import REPEATED, Shortcut, find_shortcuts
from textgraph_tui.analysis.findings.similar_errors import error_clusters
from textgraph_tui.analysis.pairs import confused_pairs, errors_between
from textgraph_tui.analysis.query import Slicing
from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.analysis.search import DocumentSearch
from textgraph_tui.analysis.slices import slice_columns, slice_scores, slice_values
from textgraph_tui.analysis.suspects import METHOD, Suspects, find_copies
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, silent
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.utils.display import counted, one_line, percent, percent_range, quoted

Kind = Literal[
    "confused pair",
    "similar errors",
    "suspect labels",
    "weak slice",
    "shortcut",
    "copies",
    "warning",
]
_PAIRS, _CLUSTERS, _SLICES, _SHORTCUTS = 3, 2, 2, 3
_MAX_SLICES, _MIN_SLICE_SIZE = 200, 20


@dataclass(frozen=True)
class Finding:
    """Something that lowers the score, or that makes it less trustworthy.

    Attributes:
        summary: What was found, in a line.
        advice: What it means and what to do.
        documents: The ids of the documents that show it.
        classes: A confused pair's two classes.
        pattern: For a shortcut, the regular expression that would remove it.
    """

    kind: Kind
    summary: str
    advice: str
    documents: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    pattern: str | None = None


def score_lines(record: RunRecord) -> list[str]:
    """The headline score with its interval and baseline, and then the other scores."""
    if not record.scores:
        return ["There is no score: no held-out label stands for new text."]
    (split, score), *others = reversed(record.shown_scores.items())
    headline = f"{split.capitalize()} {record.measure} {percent(score.headline)}"
    if score.headline_interval:
        headline += f" (95% CI {percent_range(score.headline_interval)})"
    details = [f"macro-F1 {percent(score.macro_f1)}"]
    details += [f"{name} {percent(each.headline)}" for name, each in others]
    details += [record.request.model, score.protocol]
    baseline = [] if score.baseline is None else [f"majority baseline {percent(score.baseline)}"]
    if record.multi_label:
        baseline.insert(0, f"subset accuracy {percent(score.accuracy)}")
        return [headline, " · ".join(baseline), " · ".join(details)]
    return [" · ".join([headline, *baseline]), " · ".join(details)]


def findings(review: Review, report: Listener = silent, *, suspects: bool = True) -> list[Finding]:
    """All of a run's findings. The first search for `suspects` cross-validates."""
    return [
        *pair_findings(review, class_report(review)),
        *cluster_findings(review, TermIndex(review.corpus)),
        *(suspect_findings(review, Suspects(review, report)) if suspects else ()),
        *slice_findings(review),
        *shortcut_findings(review),
        *copy_findings(review),
        *warning_findings(review.run.record),
    ]


def warning_findings(record: RunRecord) -> list[Finding]:
    """Those about the scores come first, and then those about the data."""
    warnings = (*record.score_warnings, *record.score_notes, *record.warnings)
    return [Finding("warning", each, "") for each in warnings]


def pair_findings(review: Review, report: ClassReport) -> Iterator[Finding]:
    for pair in confused_pairs(report)[:_PAIRS]:
        remedy = " If the two classes mean the same, merge them." * (len(report.classes) > 2)
        yield Finding(
            "confused pair",
            str(pair),
            f"{counted(pair.first_as_second, 'error')} one way and {pair.second_as_first:,} the "
            f"other: {percent(pair.errors / report.mistakes, 0)} of the {report.split} errors."
            + remedy,
            _ids(
                review,
                errors_between(DocumentSearch(review), report.split, pair.first, pair.second),
            ),
            [pair.first, pair.second],
        )


def cluster_findings(review: Review, terms: TermIndex) -> Iterator[Finding]:
    for cluster in error_clusters(review, terms)[:_CLUSTERS]:
        yield Finding(
            "similar errors",
            f"about {', '.join(cluster.words)}" if cluster.words else "with much the same words",
            "These errors have similar texts, so they may have one cause: labels that disagree, "
            "or a kind of text that training lacks.",
            _ids(review, cluster.positions),
        )


def suspect_findings(review: Review, suspects: Suspects) -> Iterator[Finding]:
    if suspects.confident:
        first = suspects.at(suspects.confident[0])
        yield Finding(
            "suspect labels",
            f"such as {quoted(first.label)}, which may be {quoted(first.suggested)}",
            f"In {METHOD}, these documents confidently got another label. Read each before you "
            "relabel it.",
            _ids(review, suspects.confident),
        )


def slice_findings(review: Review) -> Iterator[Finding]:
    """Slices whose whole interval is below the split's, those that cost the most errors first."""
    if (score := review.run.record.scores.get(review.scored_splits[0])) is None:
        return
    members = review.labelled().tolist()
    weak = [
        (column, each)
        for column in slice_columns(review)
        if column not in ("label", "predicted") and _has_few_slices(review, column, members)
        for each in slice_scores(review, column)
        if each.documents >= _MIN_SLICE_SIZE and each.interval[1] < score.interval[0]
    ]
    weak.sort(key=lambda pair: (pair[1].accuracy - score.accuracy) * pair[1].documents)
    for column, each in weak[:_SLICES]:
        yield Finding(
            "weak slice",
            f"{column} {each.value or '(empty)'}: {percent(each.accuracy)} right",
            f"These documents score {percent(each.accuracy)} (95% CI "
            f"{percent_range(each.interval)}), against {percent(score.accuracy)} overall. More "
            "training documents like them may help.",
            _ids(review, slice_members(review, column, each.value)),
        )


def _has_few_slices(review: Review, column: str, members: list[int]) -> bool:
    try:
        return len(set(slice_values(review, column, Slicing(), members))) <= _MAX_SLICES
    except InputError:  # its dates are ambiguous, which `slices` explains to whoever asks for them
        return False


def slice_members(review: Review, column: str, value: str, split: str | None = None) -> list[int]:
    """The positions of a slice's documents, the errors first."""
    members = review.labelled(split).tolist()
    values = slice_values(review, column, Slicing(), members)
    own = [at for at, each in zip(members, values, strict=True) if each == value]
    return sorted(own, key=lambda at: bool(review.labels[at] == review.predicted[at]))


def shortcut_findings(review: Review) -> Iterator[Finding]:
    by_pattern: dict[str, list[Shortcut]] = {}
    for shortcut in find_shortcuts(review):
        by_pattern.setdefault(shortcut.pattern, []).append(shortcut)
    covered = {
        pattern: list(dict.fromkeys(at for each in group for at in each.positions))
        for pattern, group in by_pattern.items()
    }
    for pattern in sorted(covered, key=lambda each: -len(covered[each]))[:_SHORTCUTS]:
        first, *others = by_pattern[pattern]
        more = f" and {len(others):,} more" * bool(others)
        what = "this line" if first.kind == REPEATED else f"every {first.kind}"
        yield Finding(
            "shortcut",
            f"{first.kind} {quoted(first.text)}{more}",
            f"{quoted(first.text)} is in {counted(len(first.positions), 'training document')}, "
            f"{percent(first.purity, 0)} of them {one_line(first.label, 60)}. If new text will not "
            f"have it, ignore {what} and retrain, to see the score without it.",
            _ids(review, covered[pattern]),
            pattern=pattern,
        )


def copy_findings(review: Review) -> Iterator[Finding]:
    copies = find_copies(review)
    kinds = (
        (copies.conflicting, "with conflicting labels", "Relabel or exclude the wrong copies."),
        (copies.leaked, "in both training and test", "They inflate the score: exclude one side."),
    )
    for groups, trouble, advice in kinds:
        if groups:
            summary = f"{counted(len(groups), 'text')} {trouble}"
            yield Finding("copies", summary, advice, _ids(review, chain.from_iterable(groups)))


def _ids(review: Review, positions: Iterable[int]) -> list[str]:
    return [review.corpus.ids[at] for at in positions]
