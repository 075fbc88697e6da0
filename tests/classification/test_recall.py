import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from textgraph_tui.classification.decision_rule import ABSTAINED, DecisionRule
from textgraph_tui.classification.recall import ClassExamples, Examples, precision_recall_curve
from textgraph_tui.classification.thresholds import Thresholds
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.errors import InputError


def examples_of(values, size=None):
    return Examples(np.sort(np.asarray(values, np.float32))[::-1], size or len(values))


def test_the_curve_agrees_with_scikit_learn_under_ties_and_weights():
    random = np.random.default_rng(0)
    probabilities = random.random(500).round(2).astype(np.float32)
    is_member, weights = random.random(500) < probabilities**3, random.random(500)
    points = precision_recall_curve(probabilities, is_member, weights, 20)
    assert points[-1].recall == 1
    for point in points:
        given = probabilities >= point.threshold
        expected = [
            score(is_member, given, sample_weight=weights)
            for score in (precision_score, recall_score)
        ]
        assert [point.precision, point.recall] == pytest.approx(expected)
        assert point.given == given.sum()


@pytest.mark.parametrize("count", [25, 40, 100, 1000])
def test_a_recall_is_kept_in_over_nine_draws_of_ten_and_not_by_far(count):
    # These are uniform above a half, where no margin is added for the shipped model.
    draws = np.random.default_rng(count).uniform(0.5, 1, (400, count))
    recalls = np.array([2 * (1 - examples_of(each).threshold(0.9)) for each in draws])
    assert np.mean(recalls >= 0.9) > 0.9
    assert recalls.mean() < 0.9 + 0.6 / count**0.5


@pytest.mark.parametrize("recall", [0.5, 0.8, 0.9, 0.99])
def test_the_examples_that_are_said_to_be_lacking_are_just_enough(recall):
    lacking = examples_of([0.5]).lacking(recall)
    assert examples_of(np.linspace(0, 1, lacking + 1)).threshold(recall) is not None
    assert examples_of(np.linspace(0, 1, lacking)).threshold(recall) is None


def test_copies_of_an_example_count_once():
    probabilities, targets = (
        np.tile(np.float32([0.2, 0.8]), (60, 1)),
        np.tile([False, True], (60, 1)),
    )
    copied = ClassExamples.of(probabilities, targets, targets, np.arange(60) // 6).of_class(1)
    assert (copied.size, copied.threshold(0.9), copied.lacking(0.9)) == (10, None, 15)


def test_an_example_that_a_competing_class_takes_is_a_miss():
    probabilities = np.float32([[0.6, 0.3, 0.1]] * 20 + [[0.1, 0.8, 0.1]] * 80)
    targets = np.tile([False, True, False], (100, 1))
    examples = ClassExamples.of(probabilities, targets, targets, np.arange(100))
    assert examples.of_class(1, {2}).threshold(0.9) == pytest.approx(0.274, abs=0.001)
    assert examples.of_class(1, {0}).threshold(0.9) is None


def test_a_class_is_given_from_its_threshold_whatever_would_abstain():
    probabilities = np.float32([[0.7, 0.25, 0.05], [0.7, 0.1, 0.2], [0.3, 0.3, 0.4], [1, 0, 0]])
    rule = DecisionRule("abc", None, {1: 0.25, 2: 0.35}, min_probability=0.8, max_novelty=0.5)
    decided = rule.apply(probabilities, np.array([0.9, 0, 0, 0]))
    assert decided.predicted.tolist() == [1, 0, 2, 0]
    assert decided.given.tolist() == [1, ABSTAINED, 2, 0]
    assert decided.probability == pytest.approx([0.25, 0.7, 0.4, 1])


def test_a_threshold_adds_its_label_to_a_set():
    rule = DecisionRule("ab", Thresholds([0.5, 0.5], at_least_one=False), {1: 0.2})
    decided = rule.apply(np.float32([[0.9, 0.3], [0.9, 0.1], [0.1, 0.1]]))
    assert [decided.labels[at] for at in decided.given] == [("a", "b"), ("a",), ()]


@pytest.mark.parametrize(
    "given", ["0.9", "=0.9", "a=", "a=90", "a=0", "a=nan", ["a=0.8", "a=0.9"], {"a": "high"}]
)
def test_a_malformed_recall_is_refused(given):
    with pytest.raises(InputError, match="--recall"):
        AbstentionSettings(recall=given)


def test_settings_replace_the_defaults_of_their_own_kind_only():
    defaults = AbstentionSettings(precision=0.9, recall={"a=b": 0.8})
    assert defaults.recalls == {"a=b": 0.8}
    merged = AbstentionSettings(min_probability=0.5).over(defaults)
    assert merged == AbstentionSettings(min_probability=0.5, recall="a=b=0.8")
    assert AbstentionSettings(recall="").over(defaults).recalls == {}
