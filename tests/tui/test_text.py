import pytest

from textgraph_tui.tui.text import elided, from_near


@pytest.mark.parametrize(
    ("text", "width", "shown"),
    [
        ("card_arrival", 12, "card_arrival"),
        ("talk.politics.guns", 12, "talk.po…guns"),
        ("talk.politics.guns", 6, "talk.…"),
        ("一二三四五六七八", 11, "一二三…七八"),
    ],
)
def test_a_label_is_cut_in_the_middle(text, width, shown):
    assert elided(text, width) == shown


@pytest.mark.parametrize(
    ("text", "word", "shown"),
    [
        ("where is my card", "card", "where is my card"),
        ("please tell me where on earth is my card", "card", "…on earth is my card"),
        ("and so it was my card that they had kept for a week", "card", "…my card that"),
        ("这家酒店的位置非常不错，离海边很近，早餐也好吃", "不错", "…置非常不错，"),
    ],
)
def test_an_excerpt_shows_its_word_and_fills_the_width(text, word, shown):
    assert from_near(text, text.index(word), 21).startswith(shown)
