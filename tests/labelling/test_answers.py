"""The log of answers, and the commands that add to it and export it."""

import os
import shutil
import signal
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import pytest

import textgraph_tui as tg
from tests.labelling.tables import read_table, texts, true_label, write_table
from tests.samples import AWKWARD, tagged_rows, write_rows
from textgraph_tui.labelling.answers import AnswerLog


@pytest.fixture
def tickets(tmp_path):
    return write_table(tmp_path / "tickets.csv", texts(5))


def labelled(session):
    return {each.text: each.label for each in session.documents() if each.label}


def test_the_export_has_the_answers_and_the_other_columns_and_the_data_is_unchanged(
    textgraph, tickets
):
    before, given = tickets.read_bytes(), texts(5)
    assert textgraph("answer", tickets, 0, 3, "--label", "fruit").code == 0
    assert textgraph("answer", tickets, 1, "--skip", "--json").json["skipped"] == 1
    exported = textgraph("export-corpus", tickets, "-o", "out.csv", "--json").json
    assert (exported["documents"], exported["labelled"]) == (15, 2)
    rows = read_table("out.csv")
    assert [row["label"] for row in rows[:5]] == ["fruit", "", "", "fruit", ""]
    assert [(row["text"], row["owner"]) for row in rows] == [
        (each, f"of {each[:3]}") for each in given
    ]
    assert "is the input file" in textgraph("export-corpus", tickets, "-o", tickets).err
    assert tickets.read_bytes() == before


def test_answers_follow_their_texts_when_the_table_is_sorted_extended_and_saved_again(tickets):
    session, given = tg.label(tickets), texts(5)
    for number in range(4):
        session.label(str(number), true_label(given[number]))
    write_table(tickets, ["a new row", *(f" {each}\r\n" for each in sorted(given[1:]))])
    with pytest.warns(UserWarning, match="1 answered text is no longer in tickets.csv"):
        found = labelled(tg.label(tickets))
    assert found == {f" {each}\r\n": true_label(each) for each in given[1:4]}


def test_an_answer_covers_copies_but_never_a_label_or_a_test_row_of_the_data(tmp_path):
    cells = [("a", "", ""), ("a", "", ""), ("a", "", "test"), ("b", "given", ""), ("", "", "train")]
    rows = [dict(zip(("text", "label", "split"), row, strict=True)) for row in cells]
    session = tg.label(write_table(tmp_path / "copies.csv", rows))
    session.label("1", "new")
    assert [each.label for each in session.documents()] == ["new", "new", None, "given", None]
    for identifier, cause in ("2", "test split"), ("3", "already gives"), ("9", "no document"):
        with pytest.raises(tg.InputError, match=cause):
            session.label(["0", identifier], "other")
    assert len(session.log.steps) == 1


def test_undo_takes_back_a_group_a_merge_and_a_correction_in_turn(tickets):
    session = tg.label(tickets)
    session.label(["0", "3"], "friut")
    session.label("6", "fruit")
    session.rename("friut", "fruit")
    session.label("0", "friut")
    counts = []
    for _ in range(5):
        counts.append((session := tg.label(tickets)).labels.class_counts())
        session.undo()
    assert counts == [
        {"friut": 1, "fruit": 2},
        {"fruit": 3},
        {"friut": 2, "fruit": 1},
        {"friut": 2},
        {},
    ]


def test_two_sessions_keep_each_others_answers_and_undo_their_own(tickets):
    first, second = tg.label(tickets), tg.label(tickets)
    first.label("0", "fruit")
    second.label("1", "metal")
    first.undo()
    assert tg.label(tickets).labels.class_counts() == {"metal": 1}


def test_a_log_cut_anywhere_in_its_last_line_keeps_the_rest_and_takes_more(tickets):
    session = tg.label(tickets)
    session.label("0", "fruit")
    whole = session.log.path.stat().st_size
    session.label("1", "金属")
    written = session.log.path.read_bytes()
    for end in range(whole, len(written) - 1, 7):
        session.log.path.write_bytes(written[:end])
        tg.label(tickets).label("2", "music")
        assert [each.label for each in AnswerLog(session.log.path).answers()] == ["music", "fruit"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda log: log.rstrip(),
        lambda log: b"\xef\xbb\xbf" + log.replace(b"\n", b"\r\n\r\n"),
        lambda log: b"".join(line for line in log.splitlines(True) if b"typo" not in line),
    ],
)
def test_a_log_that_was_edited_keeps_its_answers_and_its_undos(tickets, edit):
    session = tg.label(tickets)
    session.label("0", "typo")
    session.label("1", "undone")
    session.undo()
    session.label("0", "fruit")
    session.log.path.write_bytes(edit(session.log.path.read_bytes()))
    tg.label(tickets).label("2", "music")
    assert tg.label(tickets).labels.class_counts() == {"fruit": 1, "music": 1}


@pytest.mark.parametrize(
    "damage", [(b'"fruit"', b"3"), (b'"keys":[', b'"keys":[1,'), (b'"number":1}', b"")]
)
def test_a_damaged_line_is_named(tickets, damage):
    (session := tg.label(tickets)).label("0", "fruit")
    session.log.path.write_bytes(session.log.path.read_bytes().replace(*damage))
    with pytest.raises(tg.InputError, match="line 3 is not an edit"):
        tg.label(tickets)


@pytest.mark.parametrize("kept", [slice(3), slice(1), slice(0)])
def test_a_log_that_is_shortened_while_it_is_open_takes_more_answers(tickets, kept):
    session = tg.label(tickets)
    for identifier, label in enumerate(["fruit", "metal", "music"]):
        session.label(str(identifier), label)
    path = session.log.path
    path.write_bytes(b"".join(path.read_bytes().splitlines(True)[kept]))
    session.label("6", "new")
    expected = {"new": 1} | ({"fruit": 1} if kept.stop == 3 else {})
    assert session.labels.class_counts() == tg.label(tickets).labels.class_counts() == expected


def test_a_log_that_is_corrected_while_it_is_open_is_read_again(tickets):
    (session := tg.label(tickets)).label("0", "friut")
    session.log.path.write_bytes(session.log.path.read_bytes().replace(b"friut", b"fruit"))
    session.label("3", "fruit")
    assert session.labels.class_counts() == {"fruit": 2}


def test_copies_share_an_answer_unless_each_was_given_its_own(tmp_path):
    session = tg.label(write_table(tmp_path / "a.csv", ["good :)", "good :(", "GOOD", "other"]))
    session.label("0", "happy")
    assert [each.label for each in session.documents()] == ["happy", "happy", "happy", None]
    session.label("1", "sad")
    assert [each.label for each in session.documents()] == ["happy", "sad", "sad", None]


def test_an_answer_is_synced_before_the_call_returns(tickets, monkeypatch):
    session, synced = tg.label(tickets), []
    session.label("0", "fruit")
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_size))
    session.label("1", "metal")
    assert synced == [session.log.path.stat().st_size]


def test_a_kill_loses_no_acknowledged_answer(tmp_path):
    data = write_table(tmp_path / "many.csv", [f"text {number}" for number in range(5000)])
    script = (
        "import sys, textgraph_tui as tg\n"
        "session = tg.label(sys.argv[1])\n"
        "while question := session.next_question():\n"
        "    session.label(question.document.id, 'seen')\n"
        "    print(question.document.text, flush=True)\n"
    )
    with subprocess.Popen([sys.executable, "-c", script, data], stdout=subprocess.PIPE) as process:
        acknowledged = [process.stdout.readline() for _ in range(30)]
        process.kill()
        acknowledged += process.stdout.readlines()
    assert process.returncode == -getattr(signal, "SIGKILL", -1)
    assert {line.decode().strip() for line in acknowledged} <= set(labelled(tg.label(data)))


@pytest.mark.parametrize("content", [b"my notes", b'{"text": "a"}\n', b"\xff\xfe\n"])
def test_another_file_is_not_taken_for_a_log(textgraph, tickets, tmp_path, content):
    (other := tmp_path / "other.jsonl").write_bytes(content)
    outcome = textgraph("answer", tickets, 0, "--label", "fruit", "--answers", other)
    assert (outcome.code, other.read_bytes()) == (2, content)
    assert "not a file of answers" in outcome.err


def test_the_flags_for_reading_are_remembered(textgraph, tmp_path):
    data = write_table(tmp_path / "odd.csv", [{"said": each, "text": "x"} for each in texts(2)])
    textgraph("answer", data, 1, "--label", "metal", "--text-column", "said")
    assert textgraph("export-corpus", data, "-o", "out.csv").code == 0
    row = read_table("out.csv")[1]
    assert (row["text"], row["label"]) == (texts(2)[1], "metal")


def test_one_flag_for_reading_leaves_the_others_as_they_were(textgraph, tmp_path):
    data = write_table(tmp_path / "odd.csv", [{"said": each, "text": "x"} for each in texts(2)])
    textgraph("answer", data, 1, "--label", "metal", "--text-column", "said")
    outcome = textgraph("answer", data, 0, "--label", "fruit", "--input-format", "csv", "--json")
    assert outcome.json["classes"] == {"fruit": 1, "metal": 1}
    assert tg.label(data).request.reading == tg.ReadSettings(text_column="said", input_format="csv")


def test_the_encoder_classes_and_links_are_remembered_until_they_are_dropped_or_gone(
    textgraph, tickets, tmp_path, monkeypatch
):
    Path("classes.txt").write_text("fruit\nmusic\tpiano violin\n")
    Path("links.tsv").write_text("0\t3\n")
    tg.label(tickets, classes="classes.txt", links="links.tsv").label("0", "fruit")
    classes, links = Path("classes.txt").absolute(), Path("links.tsv").absolute()
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    assert "music" in {each.predicted for each in tg.suggest(tickets)}
    tg.label(tickets, encoder="some/encoder").label("1", "metal")
    request = tg.label(tickets).request
    assert request.encoder.encoder == "some/encoder"
    assert astuple(request.supervision) == (str(classes), str(links))

    classes.unlink()
    outcome = textgraph("answer", tickets, 3, "--label", "fruit", "--encoder", "", "--json")
    assert outcome.json["classes"] == {"fruit": 2, "metal": 1}
    assert "classes.txt is gone" in outcome.err
    request = tg.label(tickets).request
    assert (request.encoder.encoder, *astuple(request.supervision)) == (None, None, str(links))


def test_answers_follow_a_table_that_is_renamed_moved_and_renamed_back(textgraph, tmp_path):
    rows = [{"said": each, "text": "x"} for each in texts(5)]
    data = write_table(tmp_path / "tickets.csv", rows)
    textgraph("answer", data, 0, "--label", "fruit", "--text-column", "said")
    data.unlink()
    stranger = write_table(tmp_path / "other.csv", [rows[0], *({"said": each} for each in AWKWARD)])
    assert textgraph("answer", stranger, "--json").json["labelled"] == 0

    (tmp_path / "archive").mkdir()
    moved = write_table(tmp_path / "archive" / "march.csv", rows[:-1])
    outcome = textgraph("export-corpus", moved, "-o", "out.csv", "--json")
    assert outcome.json["answered"] == 1
    assert "tickets.csv is gone" in outcome.err
    textgraph("answer", moved, 1, "--label", "metal")
    assert textgraph("answer", moved.rename(data), "--json").json["labelled"] == 2


def test_a_copy_of_a_table_is_told_of_its_answers_and_spares_its_export(textgraph, tickets):
    log = textgraph("answer", tickets, 0, "--label", "fruit", "--json").json["answers"]
    assert textgraph("export-corpus", tickets, "-o", "out.csv").code == 0
    exported, copy = Path("out.csv").read_bytes(), shutil.copy(tickets, "copy.csv")
    outcome = textgraph("export-corpus", copy, "-o", "out.csv")
    assert (outcome.code, Path("out.csv").read_bytes()) == (2, exported)
    assert f"--answers {log}" in outcome.err
    assert textgraph("export-corpus", copy, "-o", "out.csv", "--answers", log).code == 0
    assert Path("out.csv").read_bytes() == exported
    assert not textgraph("answer", "out.csv").err


@pytest.mark.parametrize("has_ids", [False, True])
def test_a_deleted_rows_label_goes_to_no_other_text(textgraph, tmp_path, has_ids):
    def table(name, rows):
        numbers = [{"id": at} if has_ids else {} for at in range(len(rows))]
        return write_table(tmp_path / name, [a | b for a, b in zip(numbers, rows, strict=True)])

    given = texts(2)
    done = [{"id": at, "text": given[at], "label": f"class {at}"} for at in (1, 4)]
    data = table("a.csv", [{"text": each} for each in given if each != given[1]])
    outcome = textgraph("answer", data, "--from", write_table(tmp_path / "done.csv", done))
    assert labelled(tg.label(data)) == {given[4]: "class 4"}
    assert "1 row was left out" in outcome.err


def test_suggestions_that_were_labelled_in_a_spreadsheet_come_back_as_answers(textgraph, tmp_path):
    data = write_table(tmp_path / "tickets.csv", ["=1+1 apple", *AWKWARD])
    assert textgraph("suggest", data, "-o", "todo.csv").code == 0
    rows = [row | {"label": f"class {row['id']}"} for row in read_table("todo.csv")]
    done = write_table(tmp_path / "done.csv", rows)
    for _ in range(2):
        assert textgraph("answer", data, "--from", done).code == 0
    session = tg.label(data)
    assert [each.label for each in session.documents()] == [f"class {at}" for at in range(7)]
    assert str(session.undo()) == "7 answers from done.csv"
    assert not session.log.steps


def test_imported_labels_join_their_classes_and_doubtful_rows_are_named(textgraph, tickets):
    write_table(tickets, [{"id": f"t{at}", "text": each} for at, each in enumerate(texts(5))])

    def imported(*rows):
        cells = [dict(zip(("id", "text", "label"), row, strict=True)) for row in rows]
        return textgraph("answer", tickets, "--from", write_table(Path("a.csv"), cells), "--json")

    given = texts(5)
    tg.label(tickets).label("t0", "fruit")
    refused = imported(("1", given[1], "metal"), ("9", given[1], "music"))
    assert refused.code == 2
    assert 'the labels "metal" and "music"' in refused.err
    outcome = imported(("3", given[3], "Fruit"), ("t2", "#NAME?", "music"), ("1", given[1], ""))
    assert outcome.json["classes"] == {"fruit": 2, "music": 1}
    assert '1 row was found by id alone: a.csv has "#NAME?"' in outcome.err
    assert "adds 1 class: music" in outcome.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["0"], "Give IDs with"),
        (["--label", "a"], "Give IDs with"),
        (["0", "--label", "a", "--undo"], "Give IDs with"),
        (["0", "--label", " "], "cannot be empty"),
        (["--from", "tickets.csv"], "apply to DATA alone"),
        (["--rename", "a", "b"], 'No answer has the label "a"'),
    ],
)
def test_bad_answers_are_refused(textgraph, tickets, home, arguments, cause):
    outcome = textgraph("answer", tickets, *arguments)
    assert outcome.code == 2
    assert cause in outcome.err
    assert not (home / "answers").exists()


def test_label_refuses_what_it_cannot_do(textgraph, tickets, tmp_path):
    tagged = write_rows(tmp_path / "tagged.jsonl", tagged_rows(8))
    for arguments, cause in [
        ([tickets], "needs a terminal"),
        ([tickets, "--links", "missing.tsv"], "missing.tsv is not a file"),
        ([tagged], "needs a terminal"),
        (["-"], "need a file"),
    ]:
        outcome = textgraph("label", *arguments)
        assert outcome.code == 2
        assert cause in outcome.err
