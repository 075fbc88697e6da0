"""The exports of surveys, trackers, labelling tools and dataset libraries."""

import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.corpus.exports import PAIRS, csv_text, json_lines, pairs, read, table, write
from tests.samples import separable_rows
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.new_documents import read_new_documents
from textgraph_tui.errors import InputError

HEADER = ("text", "label")
FLIPPED = [(label, text) for text, label in PAIRS]


def workbook(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("a.xlsx")
    return "a.xlsx"


def label_studio(*rows, columns=("label", "sentiment")):
    header = ["annotation_id", "annotator", "id", "lead_time", *columns, "text"]
    cells = [
        [at + 1, "7", task, "1.5", *answers, f"words {task}"]
        for at, (task, *answers) in enumerate(rows)
    ]
    return table(header, *cells)


def test_label_studio_never_takes_an_imported_label_for_the_answer():
    name = label_studio((1, "old", "cat"), (2, "old", "dog"))
    with pytest.raises(InputError, match="answers: label, sentiment"):
        read(name)
    name = label_studio((1, "old", "cat"), (1, "old", "dog"), (1, "old", "dog"), (2, "old", "cat"))
    documents, _ = read(name)
    assert [(e.label, e.columns["input_label"]) for e in documents] == [
        ("dog", "old"),
        ("cat", "old"),
    ]


def test_label_studio_flat_exports_take_the_majority():
    both, reversed_ = '{"choices":["cat","dog"]}', '{"choices":["dog","cat"]}'
    rows = [(1, "cat"), (1, both), (1, reversed_), (2, "cat"), (2, "dog"), (3, ""), (3, "dog")]
    documents, notices = read(label_studio(*rows, columns=["pets"]))
    assert [each.label for each in documents] == [("cat", "dog"), None, ("dog",)]
    assert "tied on 1 answer" in notices
    assert len(read("a.csv", label_column="pets")[0]) == 3
    assert len(list(read_new_documents("a.csv", ReadSettings()))) == len(rows)


def test_label_studio_finds_a_taxonomy():
    task = {"annotation_id": 5, "annotator": 1, "id": 1, "text": "words", "source": "web"}
    name = write("a.json", json.dumps([task | {"taxonomy": [{"taxonomy": [["pets", "cat"]]}]}]))
    assert pairs(name) == [("words", "pets > cat")]


def doccano_fasttext(rows):
    return csv_text([f"{labels} {text} {comment}"] for labels, text, comment in rows)


def test_doccano_fasttext_is_quoted_and_has_comments():
    rows = [
        ("", "not yet, sorry", ""),
        ("__label__cat", 'a "pet"\nof mine', "__comment__dog?#__comment__no"),
        ("__label__big dog __label__cat", "both", ""),
        ("__label__big dog", "one", ""),
    ]
    assert pairs(write("a.txt", doccano_fasttext(rows))) == [
        ("not yet, sorry", None),
        ('a "pet"\nof mine', ("cat",)),
        ("both", ("big dog", "cat")),
        ("one", ("big dog",)),
    ]
    rows = [("__label__big dog", "one", ""), ("__label__big dog", "two", "")]
    assert (
        'every text of "big" begins with "dog"' in read(write("a.txt", doccano_fasttext(rows)))[1]
    )


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "csv"])
def test_doccano_has_a_file_for_each_member(suffix):
    votes = {"admin": ["", "", ""], "bo": ["cat", "cat", ""], "cy": ["cat", "dog", "dog"]}
    with zipfile.ZipFile("export.zip", "w") as archive:
        for member, labels in votes.items():
            rows = [(at, f"words {at}", label, "") for at, label in enumerate(labels)]
            names = ("id", "text", "label", "Comments")
            objects = [
                dict(zip(names, (a, b, [c] if c else [], []), strict=True)) for a, b, c, _ in rows
            ]
            content = {
                "txt": doccano_fasttext((c and f"__label__{c}", b, d) for _, b, c, d in rows),
                "jsonl": "\n".join(map(json.dumps, objects)),
                "csv": csv_text([names, *rows]),
            }
            archive.writestr(f"{member}.{suffix}", content[suffix])
    assert pairs("export.zip") == [("words 0", "cat"), ("words 1", None), ("words 2", "dog")]


def prodigy(*rows):
    keys = ("_input_hash", "label", "answer")
    return json_lines(dict(zip(keys, row, strict=True)) | {"text": str(row[0])} for row in rows)


def test_prodigy_rows_of_one_text_are_one_document():
    rows = [(1, "cat", "reject"), (2, "cat", "accept"), (1, "dog", "accept"), (2, "dog", "reject")]
    assert pairs(prodigy(*rows, (3, "cat", "reject"))) == [("1", "dog"), ("2", "cat"), ("3", None)]
    more = [(3, "cat", "accept"), (3, "dog", "accept"), (4, "cat", "reject"), (4, "dog", "reject")]
    assert pairs(prodigy(*rows, *more))[2:] == [("3", ("cat", "dog")), ("4", ())]
    sessions = [(1, "cat", answer) for answer in ("accept", "reject", "reject")]
    assert pairs(prodigy(*sessions)) == [("1", "not cat")]


def test_a_text_that_runs_on_into_unnamed_columns_is_whole():
    rows = [("fruit", "Well", " plums", " mostly"), ("metal", "1", "000 nails")]
    expected = [("Well, plums, mostly", "fruit"), ("1,000 nails", "metal"), *PAIRS]
    documents, notices = read(table(("label", "text", "", ""), *rows, *FLIPPED))
    assert [each[1:3] for each in documents] == expected
    assert "line 2: the text runs on" in notices
    assert pairs(workbook(("label", "text"), *rows))[0] == expected[0]
    with pytest.raises(InputError, match='line 2: the text seems to run on into " plums"'):
        read(table((*HEADER, ""), ("Well", " plums", "fruit"), *PAIRS))


def test_a_column_that_has_only_lost_its_name_is_not_joined():
    assert pairs(table(("label", "text", ""), *((*row, "seen") for row in FLIPPED))) == PAIRS


QUALTRICS = [
    ("EndDate", "ResponseId", "Q4", "Q7"),
    ("End Date", "Response ID", "Say more,\nif you like", "Which kind?"),
    tuple(json.dumps({"ImportId": each}) for each in ("endDate", "_recordId", "QID4", "QID7")),
]
RESPONSES = [("2025-05-01", f"R_{at}", *pair) for at, pair in enumerate(PAIRS)]


@pytest.mark.parametrize("save", [table, workbook])
@pytest.mark.parametrize("height", [2, 3])
def test_qualtrics_columns_go_by_their_codes_or_their_questions(save, height):
    name = save(*QUALTRICS[:height], *RESPONSES)
    assert pairs(name, text_column="Q4", label_column="Q7") == PAIRS
    assert pairs(name, text_column="Say more, if you like", label_column="Which kind?") == PAIRS


@pytest.mark.parametrize("save", [table, workbook])
def test_surveymonkey_has_a_row_of_options(save):
    name = save(
        ("Respondent ID", "Collector ID", "Why?", "Kinds?", "", ""),
        ("", "", "Open-Ended Response", "Cat", "Dog", "Other (please specify)"),
        ("11", "5", "purrs", "Cat", "", ""),
        ("12", "5", "loud", "Cat", "Dog", "a parrot"),
    )
    documents, _ = read(name, text_column="Why?", label_column="Kinds?")
    assert [each[1:3] for each in documents] == [("purrs", ("Cat",)), ("loud", ("Cat", "Dog"))]
    assert documents[1].columns["Kinds? - Other (please specify)"] == "a parrot"


def test_a_flag_reads_all_the_columns_of_its_name():
    header = ("Labels", "Comment", "Labels", "Comment", "Team", "Team")
    name = table(header, ("cat", "one", "dog", "two", "a", "b"), ("", "", "", "three", "", "b"))
    flags = {"label_column": "labels", "text_column": "Comment"}
    assert pairs(name, **flags) == [("one two", ("cat", "dog")), ("three", None)]
    assert read(name, feature_column="Team", **flags)[0][0].columns == {"Team": "a b"}
    new = read_new_documents(name, ReadSettings(), ReadSettings(**flags), labelled=True)
    assert [each[1:3] for each in new] == pairs(name, **flags)


def test_label_columns_that_hold_names_are_levels():
    name = table(("text", "sub", "main"), ("a", "cat", "pet"), ("b", "", "wild"), ("c", "", ""))
    levels = [label for _, label in pairs(name, label_column=["main", "sub"])]
    assert levels == ["pet > cat", "wild", None]
    with pytest.raises(InputError, match='has "wild", and nothing in the column "sub"'):
        read(name, label_column=["sub", "main"])


def chat(text, label):
    turns = [("system", "Classify."), ("user", text), ("assistant", label)]
    return {"messages": [{"role": role, "content": content} for role, content in turns]}


@pytest.mark.parametrize("count", [1, len(PAIRS)])
def test_a_chat_gives_the_users_text_and_the_assistants_label(count):
    name = json_lines(chat(*pair) for pair in PAIRS[:count])
    assert pairs(name) == PAIRS[:count]
    by_path = pairs(name, text_column="messages.1.content", label_column="messages.-1.content")
    assert by_path == PAIRS[:count]
    with pytest.raises(InputError, match=r'nothing at "messages.1.text".*messages\.1\.content'):
        read(name, text_column="messages.1.text")


def test_a_path_reaches_into_parquet_and_into_rows_that_differ():
    rows = [{"data": {"notes": [{"body": text}]}, "label": label} for text, label in PAIRS]
    pq.write_table(pa.Table.from_pylist(rows), "a.parquet")
    assert pairs("a.parquet", text_column="data.notes.0.body") == PAIRS
    name = json_lines([{"text": "a"}, {"text": "b", "meta": {"kind": "cat"}}])
    assert pairs(name, label_column="meta.kind") == [("a", None), ("b", "cat")]


def test_a_list_of_texts_gives_a_document_for_each():
    intents = [{"id": "i", "tag": "cat", "patterns": ["a", "b"], "responses": ["c"]}]
    documents, _ = read(write("a.json", json.dumps({"intents": intents})))
    assert [each[:3] for each in documents] == [("i.0", "a", "cat"), ("i.1", "b", "cat")]
    turns = [{"say": "a", "act": "cat"}, {"say": "b", "act": "dog"}]
    name = json_lines([{"turns": turns}] * 2)
    flags = {"text_column": "turns.say", "label_column": "turns.act"}
    assert pairs(name, **flags) == [("a", "cat"), ("b", "dog")] * 2
    with pytest.raises(InputError, match="3 texts and 2 labels"):
        read(json_lines([{"texts": ["a", "b", "c"], "label": ["cat", "dog"]}] * 2))


def test_pairs_by_split():
    name = write("a.json", json.dumps({"train": PAIRS[:6], "test": PAIRS[6:]}))
    documents, _ = read(name, header="text,label")
    assert [each[1:3] for each in documents] == PAIRS
    assert [each.split for each in documents[5:7]] == [Split.TRAIN, Split.TEST]


AWKWARD = [("it's odd; quite", "a"), ('a 5" nail,\nbent', "b"), ("plain", "a")]


@pytest.mark.parametrize(
    "content",
    [
        csv_text([HEADER, *AWKWARD], delimiter=";", quotechar="'"),
        csv_text([HEADER, *AWKWARD], quotechar="'", quoting=1),
        'text,label\nit\'s odd; quite,a\n"a 5\\" nail,\nbent",b\nplain,a\n',
        '"text";"label"\n"1";"it\'s odd; quite";"a"\n"2";"a 5\\" nail,\nbent";"b"\n"3";"plain";"a"',
        'text;label\nr1;"it\'s odd; quite";a\nr2;"a 5"" nail,\nbent";b\nr3;plain;a\n',
    ],
    ids=["single quotes", "all in single quotes", "Spark", "R", "R with named rows"],
)
def test_other_ways_to_quote(content):
    assert pairs(write("a.csv", content)) == AWKWARD


def test_r_has_row_names_even_if_most_labels_are_missing():
    content = '"text";"label"\n"1";"a";""\n"2";"b\nc";NA\n"3";"d";""\n"4";"e";""\n"5";"f";"x"'
    assert pairs(write("a.csv", content))[1::3] == [("b\nc", None), ("f", "x")]


def test_apostrophes_are_not_taken_for_quotes():
    rows = [("'tis late", "a"), ("the twins'", "b"), ("'so'", "a")]
    assert pairs(table(HEADER, *rows)) == rows


def test_flags_say_how_a_table_is_split():
    name = table(HEADER, *AWKWARD, name="a.dat", delimiter="^", quotechar="~")
    assert pairs(name, delimiter="^", quote="~") == AWKWARD
    assert pairs(write("a.csv", 'text\tlabel\n"a"\tb'), delimiter="tab", quote="") == [('"a"', "b")]
    for flags in ({"delimiter": "::"}, {"delimiter": ""}, {"quote": "\n"}, {"delimiter": '"'}):
        with pytest.raises(InputError, match="--"):
            ReadSettings(**flags)


def test_a_line_within_a_cell_is_no_header():
    name = table(("Post", "Desk"), *((f"{text}\nMessage\nbye", label) for text, label in PAIRS))
    with pytest.raises(InputError, match="It has: Post, Desk"):
        read(name)


def test_a_header_that_is_read_as_a_document_is_told():
    notices = read(table(("v1", "v2"), *FLIPPED), header="label,text")[1]
    assert "drop --header and give --text-column v2" in notices
    assert read(table(*FLIPPED), header="label,text")[1] == ""


def test_spaces_around_a_label_do_not_make_another_class(textgraph, trained):
    name = table(HEADER, ("a", " cat "), ("b", "cat\xa0"), ("c", "cat"), ("d", " NA"))
    assert [label for _, label in pairs(name, missing_label="NA")] == ["cat", "cat", "cat", None]
    assert pairs(name, literal_labels=True)[0][1] == " cat "
    name = table(HEADER, ("iron", " metal "), ("harp", " other "))
    outcome = textgraph("evaluate", trained(), name, "--literal-labels", "--json")
    assert (outcome.json["accuracy"], '" other "' in outcome.err) == (0.5, True)


def test_columns_of_provenance_only_travel_with_the_documents():
    header = ("text", "cat", "dog", "Label Origin", "label_before_correction")
    name = table(header, ("a", 1, 0, "chosen", 0), ("b", 1, 1, "random", 1))
    documents, _ = read(name)
    assert [each.label for each in documents] == [("cat",), ("cat", "dog")]
    assert documents[0].columns == {"Label Origin": "chosen", "label_before_correction": "0"}
    for flag in ("text_column", "feature_column"):
        with pytest.raises(InputError, match="says where labels or splits came from"):
            read(name, **{flag: "label_origin"})


def dataset_table(rows):
    classes = sorted({row["label"] for row in separable_rows()})
    features = {"label": {"names": classes, "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    labels = [classes.index(row["label"]) for row in rows]
    return pa.table({"text": [row["text"] for row in rows], "label": labels}, metadata=metadata)


def saved_to_disk(parts):
    write("set/dataset_dict.json", json.dumps({"splits": list(parts)}))
    for split, rows in parts.items():
        for name in ("dataset_info.json", "state.json", "cache-1a2b.arrow"):
            write(f"set/{split}/{name}", "{}")
        data = dataset_table(rows)
        with pa.ipc.new_stream(f"set/{split}/data-00000-of-00001.arrow", data.schema) as stream:
            stream.write_table(data)


def hub_repository(parts):
    for name in ("README.md", ".gitattributes", "data/_SUCCESS"):
        write(f"set/{name}", "")
    for split, rows in parts.items():
        for at, half in enumerate((rows[:5], rows[5:])):
            pq.write_table(dataset_table(half), f"set/data/{split}-0000{at}-of-00002-9f3c.parquet")


@pytest.mark.parametrize("save", [saved_to_disk, hub_repository])
def test_a_hugging_face_folder_is_checked_trained_on_and_evaluated(textgraph, save):
    rows = list(separable_rows(12))
    parts = {"train": [r for at, r in enumerate(rows) if at % 4], "test": rows[::4]}
    save(parts)
    expected = [(r["text"], r["label"], split) for split, each in parts.items() for r in each]
    documents, notices = read("set")
    assert ([(e.text, e.label, e.split_title) for e in documents], notices) == (expected, "")
    assert textgraph("check", "set", "--json").json["documents"] == len(rows)
    trained = textgraph("train", "set", "-m", "linear", "-o", "run", "--json").json
    assert trained["test"]["documents"] == len(parts["test"])
    assert len(textgraph("predict", "run", "set", "--json").json_lines) == len(rows)
    scored = textgraph("evaluate", "run", "set", "--split", "test", "--json").json
    assert scored["documents"] == len(parts["test"])


def test_shards_are_one_corpus():
    table(HEADER, *PAIRS[:4], name="c/part-2.csv")
    json_lines(({"text": a, "label": b} for a, b in PAIRS[4:]), "c/part-10.jsonl")
    write("c/notes.docx", "")
    assert (pairs("c"), "not read: notes.docx" in read("c")[1]) == (PAIRS, True)
    table(["text"], ["a"], name="d/label=big%20cat/0-of-2.csv")
    assert pairs("d") == [("a", "big cat")]
    table(["text"], ["a"], name="e/x-1-of-2.csv")
    assert "only 1 of the 2 shards" in read("e")[1]


def test_a_test_file_in_a_folder_may_lack_labels():
    table(("text", "kind"), ("a", "cat"), name="c/train.csv")
    table(["text"], ["b"], name="c/test.csv")
    assert pairs("c", label_column="kind") == [("a", "cat"), ("b", None)]


def test_a_folder_of_several_datasets_is_refused():
    for name in ("c/first/train-0.csv", "c/second/train-0.csv"):
        table(HEADER, *PAIRS, name=name)
    with pytest.raises(InputError, match="several datasets: first, second"):
        read("c")


def test_a_table_beside_folders_of_classes_is_no_shard():
    write("c/cat/1.txt", "purr")
    json_lines([{"text": "notes"}], "c/index.jsonl")
    assert pairs("c") == [("purr", "cat")]


def test_documents_are_not_taken_for_tables():
    for name in ("c/cat/train/1.json", "c/dog/train/1.json"):
        write(name, '{"text": "a"}')
    assert [label for _, label in pairs("c")] == ["cat", "dog"]
    write("d/1.txt", "__label__cat is how fastText\nmarks a class")
    write("d/2.txt", "another\ndocument")
    assert len(pairs("d")) == 2


def test_a_tsv_with_a_spare_column_may_have_cells_of_several_lines():
    rows = [("label", "text", ""), ("a", "one\ntwo", ""), ("b", "three", "")]
    assert pairs(table(*rows, name="a.tsv", delimiter="\t")) == [("one\ntwo", "a"), ("three", "b")]
