import json

import pandas as pd
import pytest

from tests.samples import separable_rows, write_rows
from textgraph_tui.config.settings import ReadSettings
from textgraph_tui.corpus.class_lists import read_class_list
from textgraph_tui.corpus.links import read_links
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import InputError

IDS = {"a": 0, "b": 1, "#c": 2}


def read_classes(*arguments):
    return read_class_list(*arguments).descriptions


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return name

    return save


@pytest.mark.parametrize(
    "file",
    [
        ("billing\tinvoices, fees\ncafé\n",),
        ("\ufeffClass\tDescription\r\n BILLING \t invoices, fees\r\n\r\ncafe\u0301\t\r\n",),
        ('billing\t"invoices, fees"\rcafé', "excel.txt", "utf-16"),
        ('label,description\nbilling,"invoices, fees"\ncafé,\n,\n', "classes.csv"),
        ("# Exported today\nlabel\n-----\nbilling;invoices, fees\ncafé;\n", "classes.csv"),
        (
            'sep=;\nOur classes\nOwner;Description;Class\nAl;"invoices, fees";billing\n;;café',
            "a.csv",
        ),
    ],
)
def test_classes_as_people_save_them(saved, file):
    assert read_classes(saved(*file), ["billing"]) == {"billing": "invoices, fees", "café": ""}


def test_a_quoted_cell_may_hold_any_separator_and_a_stray_quote_is_text(saved):
    text = '"a, b";"one\ttwo\nthree"\n"c;5 inch\nlost\xa0card\n'
    assert read_classes(saved(text, "a.csv"), ["lost card"]) == {
        "a, b": "one\ttwo\nthree",
        '"c': "5 inch",
        "lost card": "",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [("a\nb\na\n", 'line 3: "a" is listed twice'), ("a\n\tx\n", "line 2"), ("\n", "0 classes")],
)
def test_bad_classes(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_classes(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "a\tb\t2\n#c\ta\n",
        "source,target,weight\r\na,b,2.0\r\n\r\n#c,a,\r\n",
        "# from a survey of four\nfrom to\nb  a 2\na b 1\na #c 1\nb b 1\nb #c 0\n",
        '"a";"b";2,0\n"a";"#c";1\n',
        "weight,target,source,note\n2,a,b,x\n1,a,#c,y\n",
        ",citing,cited,count\n0,a,b,2\n1,a,#c,1\n",
    ],
)
def test_links_as_people_save_them(saved, text):
    assert read_links(saved(text), IDS).toarray().tolist() == [[0, 1, 0.5], [1, 0, 0], [0.5, 0, 0]]


def test_replies_as_pandas_writes_them(saved):
    links = read_links(saved("id,parent\n7,\n8,7.0\n9,\n"), {"7": 0, "8": 1, "9": 2})
    assert links.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]


def test_unknown_ids_are_named(saved):
    events = []
    assert read_links(saved("a b\na z\ny b\n"), IDS, report=events.append).nnz == 2
    assert [each.text for each in events] == ["In file.txt, 2 links name an unknown id: z, y."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b\na\n", 'line 2: "a" is not a link'),
        ("a,,b\n", "is not a link"),
        ("a b heavy\n", 'weight cannot be "heavy"'),
        ("a b -1\n", "at least 0"),
        ("a b nan\n", "at least 0"),
        ("1 2\n3 4\n", "--id-column"),
    ],
)
def test_bad_links(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_links(saved(text), IDS)


def test_a_missing_file_names_its_flag():
    with pytest.raises(InputError, match="--links"):
        read_links("nowhere.tsv", IDS)


DESCRIBED = {"billing": "invoices, fees", "login": "passwords"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "billing: invoices, fees\nlogin: passwords\n"),
        ("a.txt", "Ticket categories\nbilling - invoices, fees\nlogin - passwords\n"),
        ("a.md", "# Classes\n\n- **billing**: invoices, fees\n- **login**: passwords\n"),
        (
            "a.md",
            "| Name | Definition |\n|---|---|\n| billing | invoices, fees |\n|login|passwords|",
        ),
        ("a.txt", 'billing,"invoices, fees"\nlogin,passwords\n'),
        ("a.csv", 'Q3 plan,,\nid,intent_name,desc\n7,billing,"invoices, fees"\n9,login,passwords'),
        ("a.json", json.dumps(DESCRIBED, indent=1)),
        (
            "a.json",
            json.dumps({"classes": [{"name": a, "description": b} for a, b in DESCRIBED.items()]}),
        ),
        (
            "a.jsonl",
            "\n".join(json.dumps({"description": b, "label": a}) for a, b in DESCRIBED.items()),
        ),
    ],
)
@pytest.mark.parametrize("labels", [[], ["login"]])
def test_classes_in_other_forms(saved, name, text, labels):
    assert read_classes(saved(text, name), labels) == DESCRIBED


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv.gz"])
def test_side_files_may_be_any_table(suffix):
    def save(name, **columns):
        writer = {"xlsx": "to_excel", "parquet": "to_parquet", "csv.gz": "to_csv"}[suffix]
        getattr(pd.DataFrame(columns), writer)(f"{name}.{suffix}", index=False)
        return f"{name}.{suffix}"

    assert (
        read_classes(save("a", label=[*DESCRIBED], description=[*DESCRIBED.values()])) == DESCRIBED
    )
    assert read_links(save("b", source=["a"], target=["b"]), IDS).nnz == 2


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("bug: crash\nbug: slow\n", []),
        ("type: bug\narea: docs\n", ["type: bug"]),
        ("Food, drink\nTravel\nSport\n", []),
        ("topic\nother\n", ["topic"]),
        ("title\ntext\ntable\n", []),
        ("shipping labels\nreturns\n", []),
    ],
)
def test_names_that_only_look_like_more_stay_whole(saved, text, labels):
    assert list(read_classes(saved(text), labels)) == text.splitlines()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Replies in March\n\nsource,target\na,b\n"),
        ("a.json", '{"nodes": [], "links": [{"target": "b", "source": "a"}]}'),
        ("a.json", '[["a", "b"]]'),
        ("a.jsonl", '{"from": "a", "to": "b"}\n{"from": "b", "to": "a"}'),
    ],
)
def test_links_in_other_forms(saved, name, text):
    assert read_links(saved(text, name), IDS).toarray().tolist() == [
        [0, 1, 0],
        [1, 0, 0],
        [0, 0, 0],
    ]


@pytest.mark.parametrize(
    ("name", "text", "numbers"),
    [
        ("a.txt", "cat\ndog\n", ["0", "1"]),
        ("a.txt", "cat\tpurrs\ndog\tbarks\n", ["1.0", "2.0"]),
        ("a.txt", "9\tdog\n4\tcat\n", ["4", "9"]),
        ("a.txt", "9 dog\n4 cat\n", ["4", "9"]),
        ("a.txt", "1. cat\n2. dog\n", ["1", "2"]),
        ("a.csv", "label,name\n1,dog\n0,cat\n", ["LABEL_0", "LABEL_1"]),
        ("a.json", '{"id2label": {"1": "dog", "0": "cat"}, "model_type": "bert"}', ["0", "1"]),
        ("a.json", '{"dog": 1, "cat": 0}', ["0", "1"]),
        ("a.json", '["cat", "dog"]', ["0", "1"]),
    ],
)
def test_classes_give_names_to_numbered_labels(saved, name, text, numbers):
    rows = [{"text": "words", "label": each} for each in numbers]
    documents = Source(rows, ReadSettings(), classes=saved(text, name)).read()
    assert [each.label for each in documents] == ["cat", "dog"]
    assert sorted(read_classes(name, ["cat"])) == ["cat", "dog"]


@pytest.mark.parametrize(
    "text",
    ["0\tpurrs and sleeps all day\n1\tbarks, bites\n", "class\tdescription\n0\tpurrs\n1\tbarks"],
)
def test_a_number_with_a_description_stays_the_class(saved, text):
    listed = read_class_list(saved(text), ["0", "1"])
    assert (list(listed.descriptions), listed.numbered) == (["0", "1"], {})


def test_numbers_are_not_named_by_a_guess(saved):
    with pytest.raises(InputError, match="these labels stand for: 1, 2"):
        read_classes(saved("cat\ndog\nfox\n"), ["1", "2"])
    rows = [{"text": "words", "label": each} for each in ("-1", "0")]
    with pytest.raises(InputError, match="--missing-label=") as refusal:
        Source(rows, ReadSettings(), classes="file.txt").read()
    reading = ReadSettings(missing_label=str(refusal.value).rpartition("=")[2].rstrip("."))
    assert [each.label for each in Source(rows, reading, classes="file.txt").read()] == [
        None,
        "cat",
    ]


def test_named_numbers_hold_in_evaluation_and_after_retraining(textgraph, saved, tmp_path):
    names = ["music", "fruit", "metal"]
    rows = [row | {"label": names.index(row["label"]) + 1} for row in separable_rows(12)]
    data, classes = write_rows(tmp_path / "a.jsonl", rows), saved("\n".join(names))
    assert "1 is music" in textgraph("train", data, "--classes", classes, "-o", "run").err
    assert textgraph("predict", "run", "-", "--json", stdin=b"iron").json["label"] == "metal"
    textgraph("export-model", "run", "-o", "a.model")
    textgraph("mark", "run", "fruit0", "--exclude")
    textgraph("retrain", "run", "-o", "again")
    for model in ("run", "a.model", "again"):
        assert textgraph("evaluate", model, data, "--json").json["accuracy"] == 1


def test_labelling_uses_the_names_of_numbered_labels(textgraph, saved, tmp_path):
    numbers = {"fruit": 0, "metal": 1, "music": 2}
    rows = [row | {"label": numbers[row["label"]]} for row in separable_rows(4)]
    data = write_rows(tmp_path / "a.jsonl", [*rows, {"id": "new", "text": "iron and tin"}])
    flags = ["--classes", saved("\n".join(numbers)), "-n", "1", "--json"]
    assert '"metal"' in textgraph("suggest", data, *flags).out
