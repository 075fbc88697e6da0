"""Real corpora, shuffled and reshaped as people's data are."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cache

import textgraph_tui as tg
from benchmarks.common import corpus_path
from textgraph_tui.classification.labels import Label

Rows = list[tg.Document]

FRESH = 3000  # rows that give the truth
_SENTIMENTS = {"0": "negative", "1": "positive", "neg": "negative", "pos": "positive"}


@cache
def corpus(name: str) -> Rows:
    """Its distinct texts with their labels, and no split."""
    documents = (tg.Document(each.id, each.text, each.label) for each in tg.read(corpus_path(name)))
    return list({each.text: each for each in documents if each.text.strip()}.values())


def shuffled(rows: Iterable[tg.Document], seed: int) -> Rows:
    copy = list(rows)
    random.Random(seed).shuffle(copy)
    return copy


def parted(rows: Rows, size: int) -> tuple[Rows, Rows]:
    """The user's table of this many rows, and fresh rows from the same source."""
    return rows[:size], rows[size : size + FRESH]


def classes_by_size(rows: Rows) -> list[Label | None]:
    return [label for label, _ in Counter(each.label for each in rows).most_common()]


def with_shares(rows: Rows, shares: Mapping[Label | None, float], seed: int) -> Rows:
    """As many of the rows as can have these shares of the classes."""
    members = defaultdict(list)
    for each in rows:
        members[each.label].append(each)
    total = min(len(members[label]) / share for label, share in shares.items())
    kept = (members[label][: round(total * share)] for label, share in shares.items())
    return shuffled((each for some in kept for each in some), seed)


def with_skew(rows: Rows, skew: str, seed: int) -> Rows:
    """The rows with "equal" shares, a "major" class of 70% (85% of two), or a long "tail"."""
    classes = sorted(map(str, classes_by_size(rows)))
    random.Random(seed).shuffle(classes)
    others = len(classes) - 1
    sizes = {
        "equal": [1.0] * len(classes),
        "major": [0.85, 0.15] if others == 1 else [0.7] + [0.3 / others] * others,
        "tail": [1 / rank for rank in range(1, len(classes) + 1)],
    }[skew]
    return with_shares(rows, dict(zip(classes, sizes, strict=True)), seed)


def with_sentiments_named(rows: Rows) -> Rows:
    return [each._replace(label=_SENTIMENTS.get(str(each.label), each.label)) for each in rows]


def one_against_rest(rows: Rows, seed: int) -> Rows:
    """One of the four largest classes as "wanted", and all the others as "other"."""
    largest = sorted(map(str, classes_by_size(rows)[:4]))
    wanted = largest[seed % len(largest)]
    return [each._replace(label="wanted" if each.label == wanted else "other") for each in rows]


def shots(rows: Rows, count: int, classes: Collection[Label | None] = ()) -> tuple[Rows, Rows]:
    """The first rows of each class, or of each of `classes`; and the other rows."""
    seen: Counter[Label | None] = Counter()
    taken: Rows = []
    rest: Rows = []
    for each in rows:
        seen[each.label] += 1
        is_taken = seen[each.label] <= count and (not classes or each.label in classes)
        (taken if is_taken else rest).append(each)
    return taken, rest


def unlabelled(rows: Rows) -> Rows:
    return [each._replace(label=None) for each in rows]
