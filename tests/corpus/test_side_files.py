import pytest

from textgraph_tui.corpus.side_files import read_classes, read_links
from textgraph_tui.errors import InputError

IDS = {"a": 0, "b": 1, "#c": 2}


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
    text = '"a, b";"one\ttwo\nthree"\n"c,5 inch\nlost\xa0card\n'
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
