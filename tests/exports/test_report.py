from html.parser import HTMLParser
from pathlib import Path

from tests.samples import flawed_rows, write_rows

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "</title></style></svg><!-- {{ 7 * 7 }} &amp; \x1b\u202e",
]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= set(attributes)

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_hostile_text_stays_text(textgraph, tmp_path):
    labels = dict(zip(("fruit", "metal", "music"), HOSTILE, strict=True))
    rows = [
        {**row, "id": HOSTILE[1] + row["id"], "label": labels[row["label"]]}
        | {"text": f"{row['text']} {HOSTILE[at % 3]}"}
        for at, row in enumerate(flawed_rows()[:-1])
    ]
    textgraph("train", write_rows(tmp_path / "a.jsonl", rows), "-m", "linear", "-o", "run")
    errors = textgraph("errors", "run", "--json").json
    assert textgraph("export-run", "run", "report", "-o", "report.html").code == 0

    page = Page("report.html")
    assert not {"script", "img", "link", "iframe"} & set(page.tags)
    assert not [name for name, _ in page.attributes if name == "src" or name.startswith("on")]
    assert all(value.startswith("#") for name, value in page.attributes if name == "href")
    assert (page.tags.count("circle"), page.tags.count("article")) == (len(rows), len(errors))
    assert errors and all(each["id"] in page.text for each in errors)
    assert all(text in page.text for text in (HOSTILE[0], "{{ 7 * 7 }} &amp; ␛�", "95% CI"))
    assert not {"\x1b", "\u202e"} & set(page.text)
