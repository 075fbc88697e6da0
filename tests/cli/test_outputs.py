"""`-o` never destroys what cannot be made again, and always replaces what can."""

import csv
import json
import shutil
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.samples import separable_rows, write_rows
from textgraph_tui.runs.outputs import check_output

UNLABELLED = [{"id": f"new{n}", "text": f"apple café number{n}", "label": None} for n in range(9)]


@pytest.fixture(autouse=True)
def data():
    return write_rows(Path("data.jsonl"), [*separable_rows(), *UNLABELLED])


@pytest.fixture
def run(trained):
    return Path(shutil.copytree(trained(), "run"))


@pytest.fixture
def shell(textgraph):
    def succeeds(command):
        outcome = textgraph(*command.split())
        assert outcome.code == 0, outcome.err

    return succeeds


@pytest.fixture
def refused(textgraph):
    """Checks that a command, whose last word is its output, leaves that alone and says why."""

    def check(command, cause):
        output = Path(command.split()[-1])
        before = output.read_bytes()
        outcome = textgraph(*command.split())
        assert (outcome.code, cause in outcome.err, "--force" in outcome.err) == (2, True, True)
        assert output.read_bytes() == before

    return check


def type_label(name, label, encoding="utf-8", delimiter=","):
    """Into the first row, as someone with a spreadsheet would."""
    path = Path(name)
    lines = path.read_text("utf-8-sig").splitlines()
    if path.suffix == ".jsonl":
        first, *rest = map(json.loads, lines)
        write_rows(path, [first | {"label": label}, *rest])
        return
    header, *rows = csv.reader(lines)
    rows[0][header.index("label")] = label
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])


@pytest.mark.parametrize("todo", ["todo.csv", "todo.jsonl"])
def test_typed_labels_are_safe_until_they_are_imported(shell, refused, todo):
    suggest = f"suggest data.jsonl -n 3 -o {todo}"
    shell(suggest)
    shell(suggest)
    type_label(todo, "FRUIT")
    refused(suggest, "1 label that nobody has imported")
    shell(f"answer data.jsonl --from {todo}")
    shell("answer data.jsonl --undo")
    refused(suggest, "1 label that nobody has imported")
    shell(f"answer data.jsonl --from {todo}")
    shell("answer data.jsonl --rename fruit food")
    shell(suggest)
    assert "FRUIT" not in Path(todo).read_text("utf-8")


@pytest.mark.parametrize(("encoding", "delimiter"), [("cp1252", ";"), ("utf-16", "\t")])
def test_so_are_those_that_a_spreadsheet_saved_its_own_way(shell, refused, encoding, delimiter):
    shell("suggest data.jsonl -o todo.csv")
    type_label("todo.csv", "fruit", encoding, delimiter)
    shutil.copy("todo.csv", "sent-back.csv")
    refused("suggest data.jsonl -o todo.csv", "nobody has imported")
    refused("suggest data.jsonl -o sent-back.csv", "nobody has imported")


WRITERS = [
    "build-graph data.jsonl -o out.npz",
    "export-model run -o run/model.safetensors",
    "topics data.jsonl -o out.csv",
    "suggest data.jsonl -o out.csv",
    "export-corpus data.jsonl -o out.csv",
    "export-corpus run -o out.jsonl",
    "export-run run predictions -o run/out.csv",
    "predict run data.jsonl -o out.csv",
    "predict run data.jsonl -o out.jsonl",
]


@pytest.mark.parametrize("command", WRITERS)
def test_a_script_rewrites_its_own_output_even_on_another_machine(shell, run, home, command):
    shell(command)
    shell(command)
    shutil.rmtree(home, ignore_errors=True)
    shell(command)


@pytest.mark.parametrize("command", WRITERS)
def test_no_command_replaces_a_log_unless_forced(shell, refused, run, command):
    output = command.split()[-1]
    shell(f"answer data.jsonl new1 --label fruit --answers {output}")
    refused(command, "log of answers")
    shell(f"{command} --force")
    assert b"answers_format_version" not in Path(output).read_bytes()


@pytest.mark.parametrize("command", WRITERS[-5:])
def test_a_label_corrected_in_an_output_is_safe(shell, refused, run, command):
    shell(command)
    type_label(command.split()[-1], "corrected")
    refused(command, "nobody has imported")


def test_topics_do_not_replace_a_labelled_table_that_has_their_columns(refused):
    Path("mine.csv").write_text("id,topic,text\n1,2,my card is late\n")
    refused("topics data.jsonl -o mine.csv", "1 label that nobody has imported")


def test_an_export_is_rewritten_after_the_corpus_has_changed(shell, data):
    shell("answer data.jsonl new1 --label fruit")
    shell("export-corpus data.jsonl -o out.csv")
    write_rows(data, [*separable_rows()[5:], *UNLABELLED])
    shell("export-corpus data.jsonl -o out.csv")


def test_side_files_are_inputs_of_whatever_comes_of_them(shell, refused):
    Path("links.csv").write_text("new1,new2\n")
    Path("classes.csv").write_text("fruit\nvehicle\n")
    flags = "--links links.csv --classes classes.csv"
    refused(f"suggest data.jsonl {flags} -o classes.csv", "is the input")
    refused("topics data.jsonl --links links.csv -o links.csv", "is the input")
    shell(f"train data.jsonl {flags} --threads 1 -o linked")
    for name in ("links.csv", "classes.csv"):
        refused(f"export-corpus linked -o {name}", "is the input")
        refused(f"predict linked data.jsonl -o {name}", "is the input")
    shutil.copy("links.csv", "more.csv")
    refused("predict linked data.jsonl --links more.csv -o more.csv", "is the input")


def test_every_file_of_any_run_is_safe_under_any_name(shell, refused, run):
    for command in ("mark run fruit1 --exclude", "suspects run", "retrain run -o again"):
        shell(command)
    shell("evaluate run data.jsonl -o evaluation")
    for folder in ("run", "again", "evaluation"):
        for path in filter(Path.is_file, Path(folder).rglob("[!.]*")):
            if path.suffix != ".lock":
                with pytest.raises(tg.InputError, match="file of a run"):
                    check_output(path)
    Path("link.jsonl").symlink_to("again/documents.jsonl")
    refused("predict run data.jsonl -o link.jsonl", "file of a run")


def test_python_has_the_same_rule(run, data):
    graph, session = tg.build_graph(data), tg.label(data)
    for path, write in {
        run / "map.safetensors": lambda path, **force: tg.save_graph(graph, path, **force),
        run / "stop": lambda path, **force: tg.export_model(run, path, **force),
        run / "marks.jsonl": session.export,
    }.items():
        with pytest.raises(tg.InputError, match="file of a run"):
            write(path)
        write(path, force=True)
        assert path.stat().st_size
