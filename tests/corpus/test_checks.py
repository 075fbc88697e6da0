"""What `check` and `train` say of copies and splits agrees with what the score then does."""

from pathlib import Path

from tests.samples import write_rows
from tests.texts import coin_flip_rows


def warnings_of(textgraph, rows):
    return textgraph("check", write_rows(Path("rows.jsonl"), rows), "--json").json["warnings"]


def test_a_text_in_capitals_is_a_copy_and_its_leak_is_not_scored(textgraph):
    rows = [row | {"split": "train"} for row in coin_flip_rows(60, copies=1)]
    rows.append({"text": rows[0]["text"].upper() + "!", "label": "other", "split": "test"})
    warnings = warnings_of(textgraph, rows)
    assert "1 document repeats an earlier text." in warnings
    assert "1 text has copies with different labels." in warnings
    assert any(each.endswith("documents. The score leaves it out.") for each in warnings)
    assert not any("near-copy" in each or "flatters" in each for each in warnings)


def test_a_corpus_that_is_cross_validated_is_not_told_that_it_has_no_score(textgraph):
    texts = [row["text"] for row in coin_flip_rows(8, copies=1)]
    rows = [{"text": text, "label": "abcd"[at // 2]} for at, text in enumerate(texts)]
    assert not any("will be no" in each for each in warnings_of(textgraph, rows))
    run = textgraph("train", "rows.jsonl", "--threads", 1, "--json").json
    assert run["test"]["protocol"] == "cross-validation"
