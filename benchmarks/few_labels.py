"""The default model with few labels or none, beside logistic regression on the same features.

python -m benchmarks few_labels [accuracy|names|robustness|links|variations|curve|setfit]...
"""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.few_label_tasks import (
    Result,
    Task,
    kept,
    logistic_regression,
    result_path,
    setfit,
    textgraph,
)

INTENTS = ("banking77", "clinc150")
CURVES = {"banking77": (1, 2, 5, 10, 20), "snippets": (1, 2, 5, 10, 20)}
SETFIT_POINTS = {"banking77": (2,), "snippets": (2, 5)}
PICTURE = Path(__file__).parents[1] / "docs" / "images" / "few-labels.png"


def draws(task: Task, count: int) -> list[Task]:
    return [replace(task, draw=draw) for draw in range(count)]


def times_held(results: list[Result], key: str) -> int:
    """How many of the estimates' intervals hold this score."""
    bounds = ((*each["estimate"]["interval"], each[key]) for each in results)
    return sum(low <= score <= high for low, high, score in bounds)


def report(title: str, tasks: Iterable[Task]) -> None:
    """One line: the means over the tasks."""
    tasks = list(tasks)
    ours = [kept(textgraph, task) for task in tasks]
    accuracies = [100 * each["accuracy"] for each in ours]
    line = f"{title}: {np.mean(accuracies):.1f} ({min(accuracies):.1f} to {max(accuracies):.1f})"
    line += f", calibration error {np.mean([each['calibration_error'] for each in ours]):.3f}"
    if estimated := [each for each in ours if each["estimate"]]:
        line += f", estimate {100 * np.mean([e['estimate']['accuracy'] for e in estimated]):.1f}"
        line += f", on the pool {100 * np.mean([e['pool_accuracy'] for e in estimated]):.1f}"
        on_pool, on_test = (times_held(estimated, key) for key in ("pool_accuracy", "accuracy"))
        line += f", interval held the pool in {on_pool} and test in {on_test} of {len(estimated)}"
    if tasks[0].per_class:
        baseline = np.mean([kept(logistic_regression, task)["accuracy"] for task in tasks])
        line += f", logistic regression {100 * baseline:.1f}"
    print(line, flush=True)


def accuracy() -> None:
    """The intent corpora's published shots, and draws of the snippets."""
    for encoder in (True, False):
        for shots in (5, 10):
            title = f"{shots} a class, {'MiniLM' if encoder else 'no encoder'}"
            for corpus in INTENTS:
                report(f"{corpus}, {title}", [Task(corpus, shots, None, encoder)])
            report(f"snippets, {title}", draws(Task("snippets", shots, encoder=encoder), 3))


def names() -> None:
    for encoder in (True, False):
        for corpus in (*INTENTS, "snippets"):
            report(f"{corpus}, names, encoder={encoder}", [Task(corpus, 0, encoder=encoder)])


def robustness() -> None:
    """Where a graph could do harm."""
    for encoder in (True, False):
        small = Task("banking77", 5, encoder=encoder, pool=500)
        report(f"banking77, pool of 500, encoder={encoder}", draws(small, 2))
        report(f"mr, encoder={encoder}", draws(Task("mr", 5, encoder=encoder), 6))
        report(f"r52, encoder={encoder}", draws(Task("r52", 5, encoder=encoder), 2))


def variations() -> None:
    """Other draws than the published one, and numbers for names."""
    for corpus in INTENTS:
        report(f"{corpus}, 5 a class, drawn", draws(Task(corpus, 5), 2))
    report("banking77, 5 a class, numbered", [Task("banking77", 5, None, numbered=True)])
    report("snippets, 5 a class, numbered", draws(Task("snippets", 5, numbered=True), 3))


def links() -> None:
    for shots in (5, 20):
        for linked in (True, False):
            task = Task("cora", shots, encoder=False, links=linked)
            report(f"cora, {shots} a class, links={linked}", draws(task, 5))


def fine_tune() -> None:
    """SetFit's points of the curve. They need the setfit package, and minutes each."""
    for corpus, counts in SETFIT_POINTS.items():
        for count in counts:
            kept(setfit, Task(corpus, count))
    curve()


def curve() -> None:
    """Accuracy against labels for one nested draw, as a table and as the manual's picture."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for axes, (corpus, counts) in zip(figure.subplots(1, 2), CURVES.items(), strict=True):
        fine_tuned = [each for each in counts if result_path(setfit, Task(corpus, each)).exists()]
        methods = {
            "textgraph": (textgraph, (0, *counts)),
            "logistic regression": (logistic_regression, counts),
            "SetFit": (setfit, fine_tuned),
        }
        for name, (method, points) in methods.items():
            if scores := [100 * kept(method, Task(corpus, each))["accuracy"] for each in points]:
                print(corpus, name, *map("{}: {:.1f}".format, points, scores), sep="  ", flush=True)
                axes.plot(points, scores, marker="o", label=name)
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set_xticks([0, *counts], ["names\nonly", *map(str, counts)])
        axes.set(title=corpus, xlabel="labels a class", ylabel="test accuracy (%)")
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    sections = {
        each.__name__: each for each in (accuracy, names, robustness, links, variations, curve)
    }
    for name in sys.argv[1:] or sections:
        (sections | {"setfit": fine_tune})[name]()
