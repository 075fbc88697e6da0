import numpy as np
import pytest

from tests.samples import TOPICS, separable_rows, write_rows
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.runs.run import Run


@pytest.mark.parametrize(
    ("flag", "value", "kept"),
    [("--labels-per-class", 2, 2), ("--label-share", 0.33, 9), ("--label-share", 0.001, 1)],
)
def test_the_other_documents_stay_in_the_graph_unlabelled(textgraph, separable, flag, value, kept):
    whole, few = (
        Run(textgraph("train", separable, *flags, "--json").json["run"]).corpus
        for flags in ([], [flag, value])
    )
    assert np.bincount(few.labels[few.members(Split.TRAIN)]).tolist() == [kept] * 3
    assert set(few.labels[few.members(Split.UNLABELLED)]) == {NO_LABEL}
    assert len(few.in_graph) == 90  # all but the test texts
    for split in (Split.VALIDATION, Split.TEST):
        np.testing.assert_array_equal(few.members(split), whole.members(split))


@pytest.mark.parametrize(("flags", "learnt"), [([], True), (["--labels-per-class", 1], False)])
def test_validation_labels_are_learnt_from_only_when_none_are_hidden(
    textgraph, tmp_path, flags, learnt
):
    answers = set()
    for label in TOPICS:
        row = {"text": "quince quince quince", "label": label, "split": "validation"}
        data = write_rows(tmp_path / "data.jsonl", [*separable_rows(), row])
        run = textgraph("train", data, "-m", "linear", *flags, "--json").json["run"]
        answers.add(textgraph("predict", run, "-", "--json", stdin=b"quince").json["label"])
    assert len(answers) == (3 if learnt else 1)
