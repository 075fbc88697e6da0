import random
import sys
import unicodedata

import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st

from tests.corpus.reference_tokenizers import REFERENCES, normalized
from textgraph_tui.corpus.text.native_tokenizer import number_words
from textgraph_tui.corpus.text.tokenizers import MAX_TOKEN_LENGTH, TOKENIZERS
from textgraph_tui.features.characters import normalize_text

pieces = st.lists(st.sampled_from([*"aN7' ,!()?`_é", "n't", "'s", "'ve", "'re", "'d", "'ll"])).map(
    "".join
)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Don't STOP, not now!", ["don't", "stop", "not", "now"]),
        ("don’t", ["don't"]),
        ("Café cafe\u0301 Straße", ["café", "café", "strasse"]),
        ("Привет, мир", ["привет", "мир"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("房间很好。好", ["房间", "间很", "很好", "好"]),
        ("ＡＢＣ手机", ["abc", "手机"]),
        ("so😀good", ["so", "😀", "good"]),
        ("hy\u00adphen", ["hyphen"]),
    ],
)
def test_the_default_reads_any_language(text, tokens):
    assert TOKENIZERS["unicode"].tokens(text) == tokens


def test_the_papers_recipe_keeps_its_quirks():
    assert TOKENIZERS["textgcn"].tokens("It's (DON'T) café, don't?") == [
        *("it", "'s", r"\(", "don't", r"\)", "caf", ",", "do", "n't", r"\?")
    ]


@pytest.mark.parametrize("name", TOKENIZERS)
@given(text=st.text() | st.text(st.characters(codec="ascii")) | pieces)
@example(text="x" * 200 + " n't'd \ud83d")
def test_spans_give_the_extensions_tokens_in_order(name, text):
    spans = list(TOKENIZERS[name].spans(text))
    assert spans == list(REFERENCES[name].spans(text))
    words, tokens = number_words(["", text], name)
    assert [span.token for span in spans] == [words[at] for at in tokens.ids]
    assert tokens.lengths.tolist() == [0, len(spans)]
    assert all(0 <= span.start < span.end <= len(text) for span in spans)
    assert spans == sorted(spans, key=lambda span: span.start)


# Each kind of character that a rule tells from the others
KINDS = [
    *("aZ7", " \n\t\0\x1c\xa0\u3000", "'`’,(?=_", "⟦⟧", "⟦a=", "n't", "éÉßİıſΣςǅŉẞᾳΐ"),
    *("\u00ad\u200c\u200d\u2060\ufe0f\u034f\u3164", "\u0301\u0316\u0323\u0307\u0345\u0344\u0327"),
    *("가각힣ㄱㅋㅠ\u1100\u1161\u11a8\u11a7", "房间豈〆ーｰかカｶﾞﾟ\u3099", "น้ำก่ຳ\u0f73"),
    *("कक़\u093c\u094d\u093e\u0903\u09c7\u09be", "ﬁ™½ﷺ①Ａ𝐀Å²", "🇫🇷", "👍🏽👩❤ℹ©\U000e0067\u20e3"),
    *("\ud83d\udc00\U0010ffff\ue000\u0600", "Ꭰꭰ"),
]


@pytest.mark.parametrize("name", TOKENIZERS)
def test_mixtures_of_scripts_give_the_references_tokens(name):
    draw = random.Random(0)
    for _ in range(10_000 if name == "unicode" else 1000):
        alphabet = [
            each for kind in draw.sample(KINDS, draw.randint(1, 4)) for each in (*kind, kind)
        ]
        text = "".join(draw.choices(alphabet, k=draw.choice([2, 5, 12, 40])))
        if regex.search(r"\p{Extended_Pictographic}", text):
            # Whether a virama joins an emoji to a consonant depends on the version of `regex`.
            text = text.replace("\u094d", "")
        assert list(TOKENIZERS[name].spans(text)) == list(REFERENCES[name].spans(text)), ascii(text)
        assert normalize_text(text) == normalized(text), ascii(text)


def test_every_character_is_read_as_the_reference_reads_it():
    every = map(chr, range(sys.maxunicode + 1))
    assigned = [each for each in every if unicodedata.category(each) not in ("Cn", "Co")]
    # Ideographs and syllables are much alike, so a few stand for them all.
    chosen = [each for at, each in enumerate(assigned) if at % 29 == 0 or not is_alike(each)]
    text = " ".join(f"{each} a{unicodedata.normalize('NFD', each)}" for each in chosen)
    assert TOKENIZERS["unicode"].tokens(text) == [
        s.token for s in REFERENCES["unicode"].spans(text)
    ]
    # Python would write a mathematical capital sigma that ends a word as a final one.
    assert normalize_text(text).replace("ς", "σ") == normalized(text).replace("ς", "σ")


def is_alike(character):
    return unicodedata.name(character, "CJK UNIFIED").startswith(("CJK UNIFIED", "HANGUL SYLLABLE"))


@pytest.mark.parametrize("name", TOKENIZERS)
def test_a_long_text_gives_the_references_spans(name):
    text = "Don't j.doe@uni 房间很好 ⟦a=b⟧ 👍🏽 " * 1000
    assert list(TOKENIZERS[name].spans(text)) == list(REFERENCES[name].spans(text))


def test_a_span_is_in_the_original_text():
    text = "ﬁne Straße"
    assert [
        text[span.start : span.end] for span in TOKENIZERS["unicode"].spans(text)
    ] == text.split()


@pytest.mark.parametrize("name", TOKENIZERS)
def test_a_token_is_capped(name):
    assert TOKENIZERS[name].tokens("x" * 10_000) == ["x" * MAX_TOKEN_LENGTH]


def test_splitting_beside_reading_gives_the_same_ids(monkeypatch):
    monkeypatch.setattr("textgraph_tui.corpus.text.native_tokenizer._CHARACTERS_AT_ONCE", 20)
    texts = [f"word{number % 7} naïve{number} 房间很好" for number in range(200)]
    (words, alone), (same, threaded) = (number_words(texts, "unicode", each) for each in (1, 2))
    assert words == same
    assert alone.ids.tolist() == threaded.ids.tolist()
    assert threaded.lengths.tolist() == [5] * 200


def test_sgcs_cleaning_deletes_punctuation():
    tokens = TOKENIZERS["sgc"].tokens("(Mail) j.doe@Uni.edu -- don't\ncafé?")
    assert tokens == ["mail", "jdoeuniedu", "dont", "caf"]


@given(text=st.text("🇫🇷🇩👍🏽\u200d\ufe0f\u0301\u0903 "))
def test_flags_and_emoji_are_grapheme_clusters(text):
    clusters = regex.finditer(r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}])\X", text)
    spans = TOKENIZERS["unicode"].spans(text)
    assert [(span.start, span.end) for span in spans] == [each.span() for each in clusters]


def test_a_run_of_combining_marks_is_cut_before_it_is_normalised():
    # Sorting the marks takes quadratic time, and would bring the last of these to the front.
    [token] = TOKENIZERS["unicode"].tokens("x" + "\u0301" * 5000 + "\u0316")
    assert token == "x" + "\u0301" * (MAX_TOKEN_LENGTH - 1)
