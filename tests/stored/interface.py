"""Describe the public interface: commands, models, JSON keys, CSV headers and the Python API.

    python -m tests.stored.interface tests/stored/interface.json

Run that at a release, once the tests pass. Each entry is a name and a list of facts about it,
chosen so that a compatible change only adds entries or facts. The exception is a fact that begins
with "requires", which may go and may not come. No entry names a module. A model's defaults
may be retuned, which the changelog says, and an attribute counts only if the manual names it.
"""

import csv
import dataclasses
import enum
import inspect
import json
import os
import re
import sys
import tempfile
from collections import defaultdict
from contextlib import chdir
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints
from unittest.mock import patch

import typer

import textgraph_tui as tg
from tests import samples
from tests.stored import command_line
from tests.stored.command_line import json_of, output_of

LABELS = {*samples.TOPICS, "rust"}
# Textgraph sets this one for its own child processes.
PRIVATE_VARIABLES = {"TEXTGRAPH_SHARED_GRAPHS"}
# The manual promises these by calling the estimator one of scikit-learn's.
SCIKIT_LEARN = {"classes_", "predict_proba", "set_params"}


def commands(textgraph):
    # The app is caught as it starts, so that it can be defined in any module.
    with patch.object(typer.Typer, "__call__", autospec=True, side_effect=SystemExit(0)) as start:
        textgraph("--help")
    root = typer.main.get_command(start.call_args.args[0])
    entries = {}
    for name, command in {"textgraph": root, **root.commands}.items():
        hints = get_type_hints(command.callback)
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        options = [each for each in command.params if each not in arguments]
        entries[name] = [f"requires {each.opts[0]}" for each in options if each.required]
        for position, argument in enumerate(arguments, 1):
            entries[name] += [f"requires argument {position}"] * argument.required
            entries[f"{name} argument {position}"] = _parameter(argument, hints)
        for option in options:
            for spelling in [*option.opts, *option.secondary_opts]:
                entries[f"{name} {spelling}"] = _parameter(option, hints)
    return entries


def _choices(kind):
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    if isinstance(kind, enum.EnumType):
        return [each.value for each in kind]
    return [choice for each in get_args(kind) for choice in _choices(each)]


def _parameter(parameter, hints):
    choices = _choices(hints.get(parameter.name))
    if not choices and "|" in (parameter.metavar or ""):
        choices = parameter.metavar.split("|")
    facts = ["switch" if getattr(parameter, "is_flag", False) else "takes a value"]
    facts += ["repeatable"] * (parameter.multiple or parameter.nargs == -1)
    facts += [f"choice {choice}" for choice in choices]
    return facts + [f"default {_value(parameter.default)}"] * (not parameter.required)


def models(textgraph):
    entries = {}
    for model in json_of(textgraph, "models"):
        abilities = ("default", "transductive", "uses_vectors", "uses_encoder", "multi_label")
        entries[model["name"]] = [key for key in abilities if model[key]] + [
            f"--set {key}" for key in model["settings"]
        ]
    return entries


def environment(textgraph):
    sources = Path(tg.__file__).parent.rglob("*.py")
    literal = re.compile(r'"(TEXTGRAPH_[A-Z_]+)"')
    names = {name for path in sources for name in literal.findall(path.read_text("utf-8"))}
    return {"variables": sorted(names - PRIVATE_VARIABLES)}


def single_label_outputs(textgraph):
    entries = _outputs(textgraph, samples.flawed_rows(), "fruit0")
    trials = ["--model", "linear", "--seeds", 1, "--threads", 1]
    for arguments in [
        ["datasets"],
        ["fetch", "pydoc"],
        ["models"],
        ["sweep", "data.jsonl", *trials, "-o", "sweep"],
        ["reproduce", "--corpus", "data.jsonl", *trials, "-o", "reproduce"],
    ]:
        entries |= _json_keys(arguments[0], json_of(textgraph, *arguments))
    del entries["models [].settings"]  # the section `models` has them, model by model
    return entries


def multi_label_outputs(textgraph):
    rows = samples.tagged_rows(120)
    rows += [
        rows[0] | {"id": "leak", "split": "test"},
        rows[1] | {"id": "twin", "labels": ["rust"]},
    ]
    return _outputs(textgraph, rows, "d0")


def _outputs(textgraph, rows, document):
    data = samples.write_rows(Path("data.jsonl"), rows)
    gcn = ["--model", "textgcn", "--set", "hidden=8", "--set", "epochs=2", "--device", "cpu"]
    printed = defaultdict(list)
    for arguments in [
        ["check", data],
        ["build-graph", data, "-o", "graph.npz"],
        ["train", data, "--set", "width=8", "--threads", 1, "-o", "runs/first"],
        ["train", data, *gcn, "--threads", 1, "-o", "runs/second"],
        ["runs", "runs"],
        ["predict", "runs/first", data],
        *([name, "runs/first"] for name in ("errors", "documents", "classes", "suspects")),
        ["curves", "runs/second"],
        ["compare", "runs/first", "runs/second"],
        ["inspect", "runs/first", document],
        ["inspect", "runs/first", document, "--label", "fruit", "--against", "metal"],
        ["explain", "runs/first", "apple iron"],
        ["word", "runs/first", "apple"],
        ["mark", "runs/first", document, "--label", "metal"],
        ["export-corpus", "runs/first", "-o", "corpus.csv"],
        ["export-graph", "runs/first", "--format", "edges", "-o", "graph"],
        *(
            ["export-run", "runs/first", part, "-o", f"{part}.csv"]
            for part in ("predictions", "word-vectors", "document-vectors")
        ),
    ]:
        printed[arguments[0]].append(json_of(textgraph, *arguments))
    output_of(textgraph, "predict", "runs/first", data, "-o", "predict.csv")
    output_of(textgraph, "export-corpus", "runs/first", "-o", "corpus.jsonl")
    for name in ("corpus.jsonl", "graph/nodes.jsonl"):
        printed[name] = map(json.loads, Path(name).read_text("utf-8").splitlines())
    printed["graph/manifest.json"] = [json.loads(Path("graph/manifest.json").read_bytes())]

    entries = {}
    for name, values in printed.items():
        entries |= _json_keys(name, *values)
    for path in [*sorted(Path().glob("*.csv")), Path("graph/nodes.csv")]:
        with path.open(encoding="utf-8-sig", newline="") as file:
            header = next(csv.reader(file))
        entries[path.as_posix()] = [f"column {at}: {name}" for at, name in enumerate(header, 1)]
    return entries


def _json_keys(name, *values):
    """An entry for each object, with its keys and their types. A null has no type to keep."""
    entries = defaultdict(dict)

    def visit(path, value):
        if isinstance(value, list):
            for item in value:
                visit(f"{path}[]", item)
        elif isinstance(value, dict):
            for key, item in value.items():
                key = "LABEL" if key in LABELS else key
                entries[path.strip()] |= dict.fromkeys(_typed(key, item))
                visit(f"{path}{'' if path.endswith(' ') else '.'}{key}", item)

    for value in values:
        visit(f"{name} ", value)
    return {path: list(facts) for path, facts in entries.items()}


def _typed(key, value):
    if value is None:
        return [key]
    items = value if isinstance(value, list) else []
    kinds = [type(value).__name__, *(f"list of {type(item).__name__}" for item in items)]
    return [f"{key}: {kind}" for kind in kinds]


def python(textgraph):
    rows, events = samples.flawed_rows()[:-1], []
    documents = tg.read(samples.write_rows(Path("data.jsonl"), rows))
    settings, compute = {"hidden": 8, "epochs": 2}, tg.ComputeSettings(1, "cpu")
    rare = tg.Document("rare", "apple", "rare", tg.Split.TRAIN)  # which is warned of
    classifier = tg.train(
        [*documents, rare], "textgcn", settings, output="run", compute=compute, report=events.append
    )
    estimator = tg.TextGraphClassifier("linear", threads=1)
    estimator.fit([row["text"] for row in rows], [row["label"] for row in rows])

    entries = {"__all__": list(tg.__all__)}
    for name in tg.__all__:
        member = getattr(tg, name)
        if not inspect.isclass(member):
            entries[f"{name}()"] = _signature(member)
        elif issubclass(member, enum.Enum):
            entries[name] = [f"{each.name} = {each.value!r}" for each in member]
        elif issubclass(member, Exception):
            entries[name] = [f"exit_code = {member.exit_code}"]
        else:
            entries[f"{name}()"] = _signature(member)
        if dataclasses.is_dataclass(member):
            entries[name] = [f"field {each.name}" for each in dataclasses.fields(member)]
        if inspect.isclass(member):
            public = [base for base in member.__mro__[1:-1] if _is_public(base)]
            if bases := [f"is a {base.__name__}" for base in public]:
                entries[name] = entries.get(name, []) + bases
    record = classifier.run.record
    groups = ("ComputeSettings", "GraphSettings", "ProtocolSettings", "ReadSettings")
    for name, instance in {
        "Classifier": classifier,
        "Document": documents[0],
        "NamedGraph": tg.build_graph(documents),
        "Prediction": tg.predict(classifier, ["apple"])[0],
        "Split": tg.Split.TRAIN,
        "TextGraphClassifier": estimator,
        **{name: getattr(tg, name)() for name in groups},
    }.items():
        names = _attributes(instance)
        entries[name] = entries.get(name, []) + names
        for each in names:
            if inspect.ismethod(method := getattr(instance, each)):
                entries[f"{name}.{each}()"] = _signature(method)
    # An object with no public name goes by the way to it. Its data is kept, and not its methods.
    for name, instance in {
        "Classifier.run": classifier.run,
        "Classifier.run.record": record,
        "Classifier.run.record.test": record.test,
        "Classifier.run.record.validation": record.validation,
        **{f"report({type(event).__name__})": event for event in events},
    }.items():
        names = _attributes(instance)
        entries[name] = [each for each in names if not inspect.ismethod(getattr(instance, each))]
    fields = dataclasses.fields(record.request)
    entries["Classifier.run.record.request"] = [each.name for each in fields]
    entries["Classifier.run.record.status"] = [each.value for each in type(record.status)]
    return entries


def _is_ours(kind):
    return kind.__module__.startswith("textgraph_tui")


def _is_public(kind):
    if _is_ours(kind):
        return kind.__name__ in tg.__all__
    return kind.__name__ in ("BaseEstimator", "ClassifierMixin", "Exception", "int", "tuple")


def _attributes(instance):
    """Those that textgraph defines, and not a library's base class."""
    owners = filter(_is_ours, type(instance).__mro__)
    names = {name for owner in owners for name in vars(owner)} & set(dir(instance))
    names |= set(getattr(instance, "__dict__", ()))
    names -= set(getattr(type(instance), "__members__", ()))  # dir() varies with Python's version
    if dataclasses.is_dataclass(instance):
        names |= {field.name for field in dataclasses.fields(instance)}
    # scikit-learn adds set_fit_request and the like to its subclasses.
    return sorted(name for name in names if not re.fullmatch(r"_.*|set_\w+_request", name))


def _signature(function):
    facts = []
    for position, each in enumerate(inspect.signature(function).parameters.values(), 1):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            facts.append("*args" if each.kind is each.VAR_POSITIONAL else "**kwargs")
            continue
        if each.kind is not each.KEYWORD_ONLY:
            facts.append(f"{position}: {each.name}")
        if each.default is each.empty:
            facts.append(f"requires {each.name}")
        else:
            facts.append(f"{each.name}={_value(each.default)}")
        facts += [f"{each.name} is positional only"] * (each.kind is each.POSITIONAL_ONLY)
    return facts


def _value(value):
    if inspect.isfunction(value):
        return "<function>"
    return repr(value.value if isinstance(value, enum.Enum) else value)


SECTIONS = {
    section.__name__: section
    for section in (
        commands,
        models,
        environment,
        single_label_outputs,
        multi_label_outputs,
        python,
    )
}


def losses(released, current):
    lost = []
    for name, facts in released.items():
        if name not in current:
            lost.append(name)
            continue
        # A key that was null may have gained a type.
        kept = {*current[name], *(fact.partition(": ")[0] for fact in current[name])}
        for fact in dict.fromkeys([*facts, *current[name]]):
            if fact not in (facts if fact.startswith("requires ") else kept):
                lost.append(f"{name}: {fact}")
    return lost


def documented(entries, manual):
    """The Python entries, less the attributes and methods that the manual does not name."""
    words = set(re.findall(r"\w+", manual)) | SCIKIT_LEARN
    kept = {}
    for name, facts in entries.items():
        method = re.fullmatch(r"\w+\.(\w+)\(\)", name)
        if not method or method[1] in words:
            kept[name] = [fact for fact in facts if not fact.isidentifier() or fact in words]
    return kept | {"__all__": entries["__all__"]}


def main(destination):
    root = Path(__file__).resolve().parents[2]
    manual = " ".join(
        page.read_text("utf-8") for page in [root / "README.md", *root.glob("docs/*.md")]
    )
    blocks = []
    for name, section in SECTIONS.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            os.environ["TEXTGRAPH_HOME"] = str(Path(folder, "home"))
            entries = section(command_line.textgraph)
        if section is python:
            entries = documented(entries, manual)
        lines = [f"    {json.dumps(key)}: {json.dumps(facts)}" for key, facts in entries.items()]
        blocks.append(f'  "{name}": {{\n' + ",\n".join(lines) + "\n  }")
    destination.write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
