"""A drift report as rows of text, for the command line and the app. > marks a numeric column."""

from textgraph_tui.analysis.drift import Drift
from textgraph_tui.utils.display import percent

TEST_HEADER = ["Test", "Statistic", ">Reference", ">Now", ">p", "Drift"]
CLASS_HEADER = ["Predicted class", ">Reference", ">Now"]

_TAILS = "lower-tail share", "upper-tail share", "upper-tail share"


def drift_rows(drift: Drift) -> list[list[str]]:
    """A row for each of the four tests."""
    shares = drift.class_shares
    rows = [
        (title, tail, test.reference_extreme_share, test.extreme_share, test.p_value, test.detected)
        for tail, (title, test) in zip(_TAILS, drift.tail_shifts.items(), strict=True)
    ]
    rows.append(
        (
            "Class shares",
            "total variation",
            shares.chance_distance,
            shares.distance,
            shares.p_value,
            shares.detected,
        )
    )
    return [
        [
            title,
            what,
            percent(before),
            percent(now),
            f"{p:.3f}" if p >= 0.001 else "<0.001",
            "yes" if found else "no",
        ]
        for title, what, before, now, p, found in rows
    ]


def class_rows(drift: Drift) -> list[list[str]]:
    """The classes whose share of the predictions changed most."""
    classes = drift.class_shares.classes
    return [[each.label, percent(each.reference_share), percent(each.share)] for each in classes]
