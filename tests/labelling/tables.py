"""Unlabelled tables whose right labels can be read from their words."""

import csv
import random

from tests.samples import TOPICS, separable_rows

_SKY = "quasar nebula pulsar comet galaxy meteor orbit eclipse zenith aurora".split()  # noqa: SIM905
# A chain: each shares words with the next, and the last none with the first.
RARE = [" ".join(_SKY[at : at + 3]) for at in range(8)]


def texts(per_class=40):
    return [row["text"] for row in separable_rows(per_class)]


def true_label(text):
    return next(label for label, words in TOPICS.items() if set(words) & set(text.split()))


def with_rare_class():
    return [*RARE, *texts(30)]


def tagged_texts(count=120):
    """Texts of one topic or of two."""
    draw = random.Random(0)
    topics = (draw.sample(sorted(TOPICS), draw.choice([1, 2])) for _ in range(count))
    return [
        " ".join(word for name in names for word in draw.sample(list(TOPICS[name]), 4))
        for names in topics
    ]


def true_labels(text):
    return tuple(sorted(name for name, words in TOPICS.items() if set(words) & set(text.split())))


def write_table(path, rows):
    """Rows are texts, or mappings of cells."""
    rows = [
        {"text": row, "owner": f"of {row[:3]}"} if isinstance(row, str) else row for row in rows
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_table(path):
    with open(path, newline="", encoding="utf-8-sig") as file:  # noqa: PTH123
        return list(csv.DictReader(file))


def with_model_labels(path):
    """A table that a model labelled, and the two fruits that it took for metal."""
    rows = [
        {"text": each, "label": true_label(each), "label_origin": "model"} for each in texts(20)
    ]
    rows[0]["label"] = rows[30]["label"] = "metal"
    return write_table(path, rows), [rows[0]["text"], rows[30]["text"]]
