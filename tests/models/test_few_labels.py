import numpy as np
import pytest

from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.runs import layout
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
    assert len(few.in_graph) == 120
    for split in (Split.VALIDATION, Split.TEST):
        np.testing.assert_array_equal(few.members(split), whole.members(split))


def test_validation_labels_are_not_learnt_from(textgraph, separable, tmp_path):
    for name, flags in (("all", []), ("few", ["--labels-per-class", 1])):
        textgraph("train", separable, "-m", "linear", *flags, "-o", name)
    assert (tmp_path / "all" / layout.VALIDATION_WEIGHTS).exists()
    assert not (tmp_path / "few" / layout.VALIDATION_WEIGHTS).exists()
