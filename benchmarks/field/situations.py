"""What users do. Each situation ends with a model, and with fresh rows that it has never seen."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import textgraph_tui as tg
from benchmarks.common import corpus_path
from benchmarks.field.corpora import (
    Rows,
    classes_by_size,
    one_against_rest,
    parted,
    shots,
    shuffled,
    unlabelled,
    with_sentiments_named,
    with_shares,
    with_skew,
)
from textgraph_tui.events import silent

POOL = 2000
_ANSWERS_BETWEEN_REFITS = 10


@dataclass(frozen=True)
class User:
    """Someone with a shuffled corpus to draw their data from, and a folder to work in."""

    rows: Rows
    seed: int
    folder: Path
    encoder: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        compute = tg.ComputeSettings(threads=1, device="cpu")
        return {"encoder": self.encoder, "compute": compute, "report": silent}

    def write(self, rows: Rows, name: str = "table.jsonl") -> Path:
        (self.folder / name).write_bytes(b"".join(each.json_line() for each in rows))
        return self.folder / name

    def train(self, table: Path, name: str = "run", **more: Any) -> tg.Classifier:
        protocol = tg.ProtocolSettings(seed=self.seed)
        return tg.train(table, output=self.folder / name, protocol=protocol, **self.options, **more)


@dataclass(frozen=True)
class Ending:
    """Where a situation leaves its user.

    Attributes:
        run: The run that they trained last.
        fresh: Rows from the source of their data, with the true labels.
        file: The model file that they ship in the run's place, if they do.
        foreign: Files that are drift, by name.
    """

    run: tg.Classifier
    fresh: Rows
    file: Path | None = None
    foreign: dict[str, Rows] = field(default_factory=dict)


def all_labelled(user: User, size: int) -> Ending:
    table, fresh = parted(user.rows, size)
    return Ending(user.train(user.write(table)), fresh)


def random_labels(user: User, labels: int) -> Ending:
    table, fresh = parted(user.rows, labels + POOL)
    return Ending(user.train(user.write(table[:labels] + unlabelled(table[labels:]))), fresh)


def chosen_labels(user: User, answers: int, groups: int = 0) -> Ending:
    """The labelling screen's questions. The first `groups` take their neighbours that agree."""
    pool, fresh = parted(user.rows, POOL)
    truth = {each.id: str(each.label) for each in pool}
    table, log = user.write(unlabelled(pool), "pool.jsonl"), user.folder / "answers.jsonl"
    session = tg.label(table, answers=log, seed=user.seed, **user.options)
    for number in range(answers):
        if number % _ANSWERS_BETWEEN_REFITS == 0 or number < groups:
            session.refit()
        question = session.next_question()
        assert question is not None
        ids = [question.document.id]
        if number < groups:
            alike = (each.id for each in session.neighbours(ids[0]))
            ids += [each for each in alike if truth[each] == truth[ids[0]]]
        session.label(ids, truth[ids[0]])
    session.export(user.folder / "labelled.csv")
    return Ending(user.train(user.folder / "labelled.csv"), fresh)


def equal_labels(user: User, count: int) -> Ending:
    labelled, rest = shots(user.rows, count)
    pool, fresh = parted(rest, POOL)
    return Ending(user.train(user.write(labelled + unlabelled(pool))), fresh)


def hunted_labels(user: User, answers: int) -> Ending:
    """One example of a 2% class, and then only a hunt's questions."""
    rows = one_against_rest(user.rows, user.seed)
    pool, fresh = parted(with_shares(rows, {"wanted": 0.02, "other": 0.98}, user.seed), POOL)
    truth = {each.id: str(each.label) for each in pool}
    table, log = user.write(unlabelled(pool), "pool.jsonl"), user.folder / "answers.jsonl"
    session = tg.label(table, answers=log, seed=user.seed, **user.options)
    session.label(next(each.id for each in pool if each.label == "wanted"), "wanted")
    session.refit()
    session.hunt("wanted")
    for _ in range(answers):
        question = session.next_question()
        assert question is not None
        session.label(question.document.id, truth[question.document.id])
    session.export(user.folder / "labelled.csv")
    return Ending(user.train(user.folder / "labelled.csv"), fresh)


def equal_labels_for_rare_class(user: User, count: int, rest_name: str = "other") -> Ending:
    rows = one_against_rest(user.rows, user.seed)
    rows = [each._replace(label=rest_name) if each.label == "other" else each for each in rows]
    labelled, rest = shots(rows, count)
    pool, fresh = parted(with_shares(rest, {"wanted": 0.02, rest_name: 0.98}, user.seed), POOL)
    return Ending(user.train(user.write(labelled + unlabelled(pool))), fresh)


def all_labelled_with_rare_class(user: User, size: int) -> Ending:
    rows = one_against_rest(user.rows, user.seed)
    table, fresh = parted(with_shares(rows, {"wanted": 0.02, "other": 0.98}, user.seed), size)
    return Ending(user.train(user.write(table)), fresh)


def half_outsiders(user: User, count: int) -> Ending:
    """Every other class is labelled. The rest are in the pool, and count as mistakes."""
    labelled, rest = shots(user.rows, count, classes_by_size(user.rows)[::2])
    pool, fresh = parted(rest, POOL)
    return Ending(user.train(user.write(labelled + unlabelled(pool))), fresh)


def names_only(user: User, size: int = POOL) -> Ending:
    pool, fresh = parted(user.rows, size)
    names = user.folder / "classes.txt"
    names.write_text("".join(f"{name}\n" for name in classes_by_size(user.rows)))
    return Ending(user.train(user.write(unlabelled(pool)), classes=names), fresh)


def skewed_names(user: User, skew: str, size: int = 3000) -> Ending:
    """Two thirds of at most `size` rows are the pool."""
    rows = with_skew(with_sentiments_named(user.rows), skew, user.seed)[:size]
    return names_only(replace(user, rows=rows), 2 * len(rows) // 3)


def leaking_split(user: User, size: int) -> Ending:
    """Half of the given test rows are training rows again, in capitals."""
    table, fresh = parted(user.rows, size)
    new = size // 6
    training = [each._replace(split=tg.Split.TRAIN) for each in table[new:]]
    copies = [tg.Document(f"copy-{e.id}", e.text.upper(), e.label) for e in training[:new]]
    test = [each._replace(split=tg.Split.TEST) for each in table[:new] + copies]
    return Ending(user.train(user.write(training + test)), fresh)


def fix_loop(user: User, size: int, *, exclude: bool = False) -> Ending:
    """Every confident suspect takes its suggested label, or is excluded, and training repeats."""
    table, fresh = parted(user.rows, size)
    first = user.train(user.write(table), "first")
    ids: dict[str, list[str]] = {}
    for suspect in tg.suspects(first):
        if suspect.confident:
            ids.setdefault(suspect.suggested, []).append(suspect.id)
    for label, own in ids.items():
        tg.mark(first, own, None if exclude else label, exclude=exclude)
    run = tg.load(tg.retrain(first, output=user.folder / "run", report=silent).folder)
    assert isinstance(run, tg.Classifier)
    return Ending(run, fresh)


def model_file(user: User, size: int, *, links: bool = False) -> Ending:
    table, fresh = parted(user.rows, size)
    more: dict[str, Any] = {}
    if links:
        more["links"] = corpus_path("cora").with_name("cora-links.tsv")
    run = user.train(user.write(table), **more)
    return Ending(run, fresh, tg.export_model(run, user.folder / "model.safetensors").path)


def watching_for_drift(user: User, size: int, unrelated: str, labels: int | None = None) -> Ending:
    """One class is unknown in training, and later makes up half of a file."""
    classes = sorted(map(str, classes_by_size(user.rows)[:4]))
    unseen = classes[user.seed % len(classes)]
    table, fresh = parted([each for each in user.rows if each.label != unseen], size)
    if labels is not None:
        table = table[:labels] + unlabelled(table[labels:])
    novel = [each for each in user.rows if each.label == unseen][:250]
    other = shuffled(tg.read(corpus_path(unrelated)), user.seed)[:500]
    foreign = {"half an unseen class": fresh[:250] + novel, "unrelated": other}
    return Ending(user.train(user.write(table)), fresh, foreign=foreign)


@dataclass(frozen=True)
class Situation:
    """One row of the table: what is done, by corpus.

    Attributes:
        is_random: Whether the labels are a random sample of the data.
        amount: The argument that says how many labels there are, if they can be tripled.
        needs_encoder: Whether it is played by default only with one.
    """

    title: str
    plays: dict[str, partial[Ending]]
    is_random: bool = False
    amount: str | None = None
    needs_encoder: bool = False

    def play(self, corpus: str, user: User, factor: int = 1) -> Ending:
        """Play it with this many times its labels."""
        play = self.plays[corpus]
        return play(
            user, **{self.amount: factor * play.keywords[self.amount]} if self.amount else {}
        )


def _on(corpora: str, play: Callable[..., Ending], **more: Any) -> dict[str, Any]:
    return {name: partial(play, **more) for name in corpora.split()}


def _skewed_names(title: str, skew: str) -> Situation:
    plays = _on(f"{_NEWS} snippets technical-titles mr", skewed_names, skew=skew)
    plays |= _on("imdb", skewed_names, skew=skew, size=750)  # long texts are slow to encode
    return Situation(f"Class names alone, {title}", plays, needs_encoder=True)


_NEWS = "agnews-sample"
SITUATIONS = {
    "chosen": Situation(
        "120 answers to `label`",
        _on(f"{_NEWS} r8 banking77", chosen_labels, answers=120),
        amount="answers",
    ),
    "chosen-many": Situation(
        "260 answers", _on(f"{_NEWS} mr", chosen_labels, answers=260), amount="answers"
    ),
    "groups": Situation(
        "60 answers, 15 of them groups",
        _on(f"{_NEWS} snippets", chosen_labels, answers=60, groups=15),
        amount="answers",
    ),
    "random": Situation(
        "A few random labels",
        _on(f"{_NEWS} r8", random_labels, labels=60) | _on("banking77", random_labels, labels=400),
        amount="labels",
        is_random=True,
    ),
    "equal": Situation(
        "Equal labels, equal classes",
        _on(f"{_NEWS} mr", equal_labels, count=10) | _on("banking77", equal_labels, count=5),
        amount="count",
    ),
    "unequal": Situation(
        "Equal labels, unequal classes", _on("r8 dblp", equal_labels, count=10), amount="count"
    ),
    "rare-10": Situation(
        "A 2% class, 10 labels a side",
        _on(f"{_NEWS} dblp", equal_labels_for_rare_class, count=10),
        amount="count",
    ),
    "rare-10-unnamed": Situation(
        "The same, if the rest is not called `other`",
        _on(f"{_NEWS} dblp", equal_labels_for_rare_class, count=10, rest_name="usual"),
        amount="count",
    ),
    "hunted": Situation(
        "A 2% class, 50 hunted answers",
        _on(f"{_NEWS} snippets", hunted_labels, answers=50),
        amount="answers",
    ),
    "rare-60": Situation(
        "A 2% class, 60 labels a side",
        _on(f"{_NEWS} dblp", equal_labels_for_rare_class, count=60),
        amount="count",
    ),
    "outsiders": Situation(
        "Half the pool in no class",
        _on(f"{_NEWS} snippets", half_outsiders, count=10)
        | _on("clinc150", half_outsiders, count=5),
        amount="count",
    ),
    "names": Situation("Class names alone", _on(f"{_NEWS} r8", names_only)),
    "names-equal": _skewed_names("equal classes", "equal"),
    "names-major": _skewed_names("one large class", "major"),
    "names-tail": _skewed_names("a long tail", "tail"),
    "small": Situation(
        "600 labelled rows",
        _on(f"{_NEWS} mr nsmc-sample banking77", all_labelled, size=600),
        amount="size",
        is_random=True,
    ),
    "long-tail": Situation(
        "Long-tailed classes",
        _on("r52 ohsumed", all_labelled, size=600)
        | _on("reuters-multilabel", all_labelled, size=1000),
        amount="size",
        is_random=True,
    ),
    "skewed": Situation(
        "A 2% class, all labelled",
        _on(f"{_NEWS} dblp", all_labelled_with_rare_class, size=2000),
        is_random=True,
    ),
    "leak": Situation("A given split that leaks", _on("mr dblp", leaking_split, size=1800)),
    "fixing": Situation(
        "Suspects accepted, or excluded",
        _on("mr", fix_loop, size=1500) | _on("dblp", fix_loop, size=1500, exclude=True),
    ),
    "file": Situation(
        "A model file's card",
        _on("snippets", model_file, size=1500) | _on("cora", model_file, size=1000, links=True),
    ),
    "drift": Situation(
        "Watching for drift",
        _on(_NEWS, watching_for_drift, size=500, unrelated="mr")
        | _on("dblp", watching_for_drift, size=500, unrelated="banking77")
        | _on("snippets", watching_for_drift, size=POOL, unrelated="clinc150", labels=70),
        is_random=True,
    ),
}
