"""A drift report as rows of text, for the command line and the app. > marks a numeric column."""

from textgraph_tui.analysis.drift import Drift, ShareShift, TailShift
from textgraph_tui.utils.display import percent

TEST_HEADER = ["Test", "Statistic", ">Reference", ">Now", ">p", "Drift"]

_TAILS = "lower-tail share", "upper-tail share", "upper-tail share"


def drift_rows(drift: Drift) -> list[list[str]]:
    """A row for each test that was made."""
    rows = [
        _tail_row(title, tail, test)
        for tail, (title, test) in zip(_TAILS, drift.tail_shifts.items(), strict=True)
    ]
    rows.append(_share_row("Class shares", drift.class_shares))
    if words := drift.word_shares:
        rows.append(
            _row("Word shares", "chi-square", 0, words.distance, words.p_value, words.detected)
        )
    if drift.label_shares:
        rows.append(_share_row("Label shares", drift.label_shares))
    if test := drift.score:
        rows.append(
            _row(
                "Score", test.measure, test.reference_score, test.score, test.p_value, test.detected
            )
        )
    return rows


def class_rows(shares: ShareShift) -> list[list[str]]:
    """The classes whose share changed most, with the reference's share and the new one."""
    return [
        [each.label, percent(each.reference_share), percent(each.share)] for each in shares.classes
    ]


def _tail_row(title: str, tail: str, test: TailShift) -> list[str]:
    """With whichever of its two statistics is the more significant."""
    if test.mean_rank is None or test.rank_p_value is None or test.p_value <= test.rank_p_value:
        before, now = test.reference_extreme_share, test.extreme_share
        return _row(title, tail, before, now, test.p_value, test.detected)
    return _row(title, "mean rank", 0.5, test.mean_rank, test.rank_p_value, test.detected)


def _share_row(title: str, test: ShareShift) -> list[str]:
    return _row(
        title, "total variation", test.chance_distance, test.distance, test.p_value, test.detected
    )


def _row(title: str, what: str, before: float, now: float, p: float, found: bool) -> list[str]:
    shown = f"{p:.3f}" if p >= 0.001 else "<0.001"
    return [title, what, percent(before), percent(now), shown, "yes" if found else "no"]
