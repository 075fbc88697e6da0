"""What `check` and `train` say of copies and splits agrees with what the score then does."""

from pathlib import Path
from random import Random

from tests.samples import write_rows
from tests.texts import coin_flip_rows, with_word_changed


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


def test_near_copies_with_different_labels_are_counted_as_the_findings_count_them(textgraph):
    rows = coin_flip_rows(60, copies=1)
    rows.append({"text": with_word_changed(rows[0]["text"], Random(0)), "label": "other"})
    assert "1 text has copies with different labels." in warnings_of(textgraph, rows)
    textgraph("train", "rows.jsonl", "--model", "linear", "-o", "run")
    assert len(textgraph("suspects", "run", "--json").json["conflicting"]) == 1


def test_a_corpus_that_is_cross_validated_is_not_told_that_it_has_no_score(textgraph):
    texts = [row["text"] for row in coin_flip_rows(8, copies=1)]
    rows = [{"text": text, "label": "abcd"[at // 2]} for at, text in enumerate(texts)]
    assert not any("will be no" in each for each in warnings_of(textgraph, rows))
    run = textgraph("train", "rows.jsonl", "--threads", 1, "--json").json
    assert run["test"]["protocol"] == "cross-validation"
