"""Unlabelled tables whose right labels can be read from their words."""

import csv

from tests.samples import TOPICS, separable_rows


def texts(per_class=40):
    return [row["text"] for row in separable_rows(per_class)]


def true_label(text):
    return next(label for label, words in TOPICS.items() if set(words) & set(text.split()))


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
