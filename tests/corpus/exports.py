"""One small corpus, and the means to save it as other programs do and to read it back."""

import csv
import io
import json
from pathlib import Path

from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.source import Source

_TEXTS = {
    "fruit": ["ripe pears fell early", "a basket of sour plums", "we stewed the quinces slowly"],
    "metal": ["the copper pipe leaks", "rust has eaten the iron gate", "tin roofs rattle at night"],
    "music": ["her oboe needs a reed", "the choir sang far too flat", "drums echo in the old hall"],
}
PAIRS = [(texts[at], label) for at in range(3) for label, texts in _TEXTS.items()]


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def csv_text(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def table(*rows, name="a.csv", **dialect):
    return write(name, csv_text(rows, **dialect))


def json_lines(rows, name="a.jsonl"):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def read(name, **flags):
    """The documents, and the warnings as one string."""
    notices = []
    documents = Source(name, ReadSettings(**flags), lambda each: notices.append(each.text)).read()
    return documents, " ".join(notices)


def pairs(name, **flags):
    return [(each.text, each.label) for each in read(name, **flags)[0]]
