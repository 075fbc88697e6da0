"""Small corpora that the tests make for themselves."""

import json
import random

TOPICS = {
    "fruit": ["apple", "pear", "plum", "mango", "peach", "grape", "lemon", "melon"],
    "metal": ["iron", "zinc", "copper", "steel", "nickel", "brass", "silver", "bronze"],
    "music": ["piano", "violin", "drum", "flute", "cello", "guitar", "oboe", "harp"],
}
FILLERS = ["the", "a", "some", "very", "old", "new", "big", "small", "good", "here"]

AWKWARD = [
    "see [/url]",
    "[urgent]",
    "[b]bold[/b] $var \\",
    "\x1b[31mred\x1b]0;title\x07",
    "\u202eשלום مرحبا",
    "宽字符 😀",
]


def separable_rows(per_class=40, seed=0):
    """Each class has words of its own. A quarter of the rows are for testing."""
    draw = random.Random(seed)
    rows = []
    for number in range(per_class):
        for label, topic in TOPICS.items():
            words = draw.choices(topic, k=draw.randint(4, 7)) + draw.choices(FILLERS, k=3)
            draw.shuffle(words)
            split = "test" if number % 4 == 3 else "train"
            rows.append(
                {"id": f"{label}{number}", "text": " ".join(words), "label": label, "split": split}
            )
    return rows


def flawed_rows():
    """Separable, but for wrong labels, copies, an empty text and an unlabelled row."""
    extra = [
        ("wrong-test", "apple pear plum mango zebra", "metal", "test"),
        ("wrong-test-2", "piano violin drum iron", "fruit", "test"),
        ("wrong-train", "iron zinc copper steel brass", "music", "train"),
        ("twin-a", "lemon melon good", "fruit", "train"),
        ("twin-b", "lemon  melon good", "metal", "train"),
        ("leak-a", "oboe harp here", "music", "train"),
        ("leak-b", "oboe harp here", "music", "test"),
        ("empty", "", "fruit", "train"),
        ("unlabelled", "silver bronze", None, None),
    ]
    keys = ("id", "text", "label", "split")
    return separable_rows() + [dict(zip(keys, row, strict=True)) for row in extra]


def awkward_rows():
    """Ids, labels and texts that a terminal or a markup parser would act on."""
    labels = dict(zip(TOPICS, AWKWARD[:2] + AWKWARD[3:4], strict=True))
    return [
        row
        | {
            "id": f"{AWKWARD[at % len(AWKWARD)]}#{at}",
            "text": f"{' '.join(AWKWARD)} {row['text']}",
            "label": labels[row["label"]],
        }
        for at, row in enumerate(flawed_rows()[:-1])
    ]


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def tagged_rows(count=240, seed=0):
    """Each text has words of one or two topics, and those topics for its labels."""
    draw = random.Random(seed)
    rows = []
    for number in range(count):
        labels = sorted(draw.sample(list(TOPICS), draw.choice([1, 1, 2])))
        words = [word for label in labels for word in draw.choices(TOPICS[label], k=4)]
        words += draw.choices(FILLERS, k=3)
        draw.shuffle(words)
        split = "test" if number % 4 == 3 else "train"
        rows.append({"id": f"d{number}", "text": " ".join(words), "labels": labels, "split": split})
    flaws = [
        ("missed", "apple pear plum mango", ["fruit", "metal"]),
        ("swapped", "piano violin drum flute", ["metal"]),
        ("unseen", "iron zinc copper steel", ["metal", "rust"]),
    ]
    return rows + [
        {"id": name, "text": text, "labels": labels, "split": "test"}
        for name, text, labels in flaws
    ]


def rare_word_topics(size=300):
    """Three lists of words, which share no spelling that could give them away."""
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(3 * size)]
    return dict(zip(TOPICS, (words[at::3] for at in range(3)), strict=True))


def rare_word_rows(labelled, unlabelled=0, tested=150):
    """Texts of two words of a topic, so a few labels leave most of the words unseen."""
    draw, topics, rows = random.Random(1), rare_word_topics(), []
    for number in range(labelled + unlabelled + tested):
        label = list(topics)[number % 3]
        row = {"id": f"d{number}", "text": " ".join(draw.sample(topics[label], 2)), "label": label}
        row["split"] = "train" if number < labelled + unlabelled else "test"
        rows.append(row | {"label": None} if labelled <= number < labelled + unlabelled else row)
    return rows
