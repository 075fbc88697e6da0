"""Titles with a natural vocabulary, and the small edits that make near-copies of them."""

import random
from itertools import accumulate, product

WORDS = ["".join(each) for each in product("bdfgklmnprst", "aeiou", "bdgklmnrst", "aeiou")]
_ZIPF = list(accumulate(1 / rank for rank in range(10, len(WORDS) + 10)))


def titles(count, seed=0):
    draw = random.Random(seed)
    return [
        " ".join(draw.choices(WORDS, cum_weights=_ZIPF, k=draw.randint(6, 12)))
        for _ in range(count)
    ]


def with_word_changed(text, draw):
    words = text.split()
    words[draw.randrange(len(words))] = draw.choice(WORDS)
    return " ".join(words)


EDITS = {
    "case and punctuation": lambda text, draw: text.title().replace(" ", ",  ", 2) + "!",
    "word": with_word_changed,
    "number": lambda text, draw: f"{text} #{draw.randrange(10**6)}",
    "signature": lambda text, draw: f"RE: {text}\n--\nKind regards, Ana. Sent from my phone",
}


def coin_flip_rows(count=300, copies=4, edit=lambda text, draw: text):
    """Nothing predicts these labels but a copy of the text."""
    draw = random.Random(1)
    labelled = [(text, draw.choice("ab")) for text in titles(count)]
    return [
        {"text": edit(text, draw) if copy else text, "label": label, "title": str(number)}
        for copy in range(copies)
        for number, (text, label) in enumerate(labelled)
    ]
