"""Joined text columns, feature columns and ids, from training through to prediction."""

import json
import random
from pathlib import Path

import openpyxl
import pytest

import textgraph_tui as tg
from tests.samples import FILLERS, separable_rows, write_rows
from textgraph_tui.runs.record import RunRecord


def titled_rows():
    for row in separable_rows(12):
        title, _, body = row["text"].partition(" ")
        yield {"ticket_id": row["id"], "title": title, "body": body, "label": row["label"]}


def test_joined_columns_are_the_joined_text_in_training_and_prediction(textgraph, tmp_path):
    data = write_rows(tmp_path / "a.jsonl", titled_rows())
    flags = ["--text-column", "title", "--text-column", "body"]
    assert " ".join(flags) in textgraph("check", data).out
    assert "not read as text" not in textgraph("check", data, *flags).out

    textgraph("train", data, *flags, "-m", "linear", "-o", "run")
    request = RunRecord.load(Path("run")).request
    assert request.reading.text_column == ("title", "body")
    assert " ".join(flags) in request.command_line
    stored = tg.load("run").run.documents.all()
    assert [each[:2] for each in stored] == [(r["id"], r["text"]) for r in separable_rows(12)]

    Path("new.csv").write_text("ticket_id,body,title\nT1,,iron\nT2,harp,\n")
    answers = textgraph("predict", "run", "new.csv", "--json").json_lines
    assert [(each["id"], each["label"]) for each in answers] == [("T1", "metal"), ("T2", "music")]
    Path("new.csv").write_text("body\nharp\n")
    assert 'only "body" was read' in textgraph("predict", "run", "new.csv").err

    tg.ignore("run", "iron")
    tg.retrain("run", output="again", report=lambda _: None)
    again = tg.load("again")
    assert again.request.reading.text_column == ("title", "body")
    assert "iron" not in again.vocabulary.words


def test_the_label_cannot_be_an_input_now_or_after_export():
    with pytest.raises(tg.InputError, match="every score would be false"):
        tg.ReadSettings(label_column="kind", feature_column=["desk", "kind"])
    reading = tg.ReadSettings(label_column="gold", feature_column="label")
    assert reading.for_export(multi_label=False).feature_column == ("input_label",)


def test_evaluate_matches_another_spelling_of_a_class(textgraph, tmp_path):
    def write(name, kind):
        numbers = {"fruit": kind(0), "metal": kind(1), "music": kind(2)}
        rows = [row | {"label": numbers[row["label"]]} for row in separable_rows(12)]
        return write_rows(tmp_path / name, rows)

    textgraph("train", write("a.jsonl", int), "-m", "linear", "-o", "run")
    assert textgraph("evaluate", "run", write("b.jsonl", float), "--json").json["accuracy"] == 1


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("customer_id,store_id,TicketId,text\nc,s,T1,a\nd,t,T2,b\n", ["T1", "T2"]),
        ("ticket_id,uuid,text\nT1,u1,a\nT1,u2,b\n", ["u1", "u2"]),
        ("ticket_id,paid,text\nT1,x,a\n,y,b\n", ["0", "1"]),
    ],
)
def test_an_id_column_is_recognised_if_its_values_are_distinct(content, ids):
    Path("a.csv").write_text(content)
    assert [each.id for each in tg.read("a.csv")] == tg.build_graph("a.csv").ids == ids


def test_a_feature_reaches_the_model_its_explanations_and_its_retraining(textgraph, tmp_path):
    draw, desks = random.Random(0), {"Front desk": "fruit", "web": "metal"}
    rows = [
        {"text": " ".join(draw.choices(FILLERS, k=6)), "desk": desk, "label": desks[desk]}
        for desk in [*desks] * 40
    ]
    flags = ["--feature-column", "desk", "-m", "linear", "-o", "run", "--json"]
    trained = textgraph("train", write_rows(tmp_path / "a.jsonl", rows), *flags).json
    assert trained["test"]["accuracy"] == 1
    inspected = textgraph("inspect", "run", "0", "--json").json
    assert inspected["words"][0]["word"] == "desk=front_desk"
    assert (inspected["text"], inspected["columns"]) == (rows[0]["text"], {"desk": "Front desk"})

    Path("new.csv").write_text("text,Desk\nold,front DESK\nold,web\n")
    answers = textgraph("predict", "run", "new.csv", "--json").json_lines
    assert [each["label"] for each in answers] == ["fruit", "metal"]
    assert [each.label for each in tg.predict("run", tg.read("new.csv"))] == ["fruit", "metal"]
    assert "also uses desk" in textgraph("predict", "run", "-", stdin=b"old").err
    Path("new.csv").write_text("text\nold\n")
    assert "--feature-column ''" in textgraph("predict", "run", "new.csv").err
    assert textgraph("predict", "run", "new.csv", "--feature-column", "").code == 0

    textgraph("export-corpus", "run", "-o", "out.jsonl")
    assert json.loads(Path("out.jsonl").read_text().splitlines()[0])["text"] == rows[0]["text"]
    textgraph("mark", "run", "0", "--exclude")
    assert textgraph("retrain", "run").code == 0
    again, _ = textgraph("runs", "--json").json
    assert again["run"] != trained["run"]
    assert again["test"]["accuracy"] == 1


def workbook():
    book = openpyxl.Workbook()
    for row in (["text"], ["iron"], [], ["harp"]):
        book.active.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


@pytest.mark.parametrize(
    "content",
    [
        "text\niron\n\nharp\n\n",
        "n,text\n1,iron\n,\n\n3,harp",
        'text\r\r\niron\r\r\n""\r\r\nharp',
        None,
    ],
)
def test_a_blank_row_gets_an_answer(textgraph, trained, content):
    Path("a.csv").write_text(content or "")
    answers = textgraph("predict", trained(), "a.csv" if content else workbook(), "--json")
    assert [(each["id"], each["known_words"]) for each in answers.json_lines] == [
        ("0", 1),
        ("1", 0),
        ("2", 1),
    ]
