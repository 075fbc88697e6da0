import pytest

from tests.samples import separable_rows, write_rows
from textgraph_tui.corpus.dates_and_numbers import NotADateError, parse_dates
from textgraph_tui.errors import InputError


def read(*cells, date_format=None):
    return parse_dates(cells, "opened", date_format).astype("datetime64[m]").astype(str).tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-03-04 15:30",
        " 2024-03-04T15:30:00.000Z ",
        "2024-03-04T17:30+02:00",
        "2024-03-04 15:30:00 UTC",
        "2024/3/4 15:30",
        "1709566200",
        "1709566200000",
        "4.3.2024 15:30",
        "4 Mar 2024 3:30 pm",
        "04-Mar-24 15:30",
        "March 4th, 2024 at 15:30",
        "Mon, 04 Mar 2024 10:30:00 EST",
        "Mon Mar 04 15:30:00 +0000 2024",
        "2024年3月4日 15:30",
    ],
)
def test_the_usual_spellings(cell):
    assert read(cell, "", "NaT") == ["2024-03-04T15:30", "NaT", "NaT"]


def test_the_column_settles_the_order_of_day_and_month():
    assert read("03/04/2024", "13/04/24", "2024/04/03")[::2] == ["2024-04-03T00:00"] * 2
    assert read("03/04/2024", "4/13/2024")[0] == "2024-03-04T00:00"
    assert read("03/04/2024", date_format="%d/%m/%Y") == ["2024-04-03T00:00"]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["03/04/2024", "05/04/2024"], "ambiguous: 03/04/2024"),
        (["13/04/2024", "04/14/2024"], r"day first \(13/04/2024\)"),
        (["2024-01-01", "soon"], '"soon", which is not a date'),
        (["10:30"], "not a date"),
        (["31/02/2024"], "not a date"),
    ],
)
def test_what_cannot_be_read_is_named(cells, cause):
    with pytest.raises(InputError, match=cause):
        read(*cells)


def test_prose_that_mentions_dates_is_no_column_of_dates():
    with pytest.raises(NotADateError):
        parse_dates(["broken since 28.2.2021 at least", "paid on 4/19/2022 by card"], "note")


def test_findings_pass_over_text_columns_and_ambiguous_dates(textgraph, tmp_path):
    days = ["28.2.2021", "4/19/2022"]
    rows = [
        row | {"body": f"seen {days[at % 2]} no {at}", "sent": f"{at % 11 + 1}/12/{2000 + at}"}
        for at, row in enumerate(separable_rows(12))
    ]
    flags = ["--text-column", "text", "--text-column", "body", "-m", "linear", "-o", "run"]
    textgraph("train", write_rows(tmp_path / "a.jsonl", rows), *flags)
    assert textgraph("findings", "run").code == 0
    assert "Choose from: sent" in textgraph("slices", "run", "--by", "body").err
