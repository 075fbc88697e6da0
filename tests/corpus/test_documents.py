import copy
import json
import pickle
import sys

from textgraph_tui.corpus.cells import cell_text
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.source import checksum

PLAIN = Document("a", "text", "x", Split.TEST)
WIDE = PLAIN.with_columns({"channel": "email"})


def test_a_document_with_columns_is_still_the_same_tuple():
    assert tuple(WIDE) == ("a", "text", "x", Split.TEST)
    assert (WIDE, hash(WIDE), WIDE._asdict()) == (PLAIN, hash(PLAIN), PLAIN._asdict())
    assert (checksum([WIDE]), repr(WIDE)) == (checksum([PLAIN]), repr(PLAIN))
    assert sys.getsizeof(PLAIN) == sys.getsizeof(tuple(PLAIN))


def test_columns_survive_replacing_copying_and_pickling():
    for each in (WIDE._replace(label="y"), copy.copy(WIDE), pickle.loads(pickle.dumps(WIDE))):
        assert each.columns == {"channel": "email"}
    assert WIDE._replace(label="y").label == "y"
    assert PLAIN.columns == WIDE.with_columns({}).columns == {}


def test_a_row_keeps_json_types_and_renames_clashing_columns():
    typed = {"Label": "old", "stars": 5, "seen": None, "tags": ["a", {"b": 1.5}], "code": "007"}
    line = PLAIN.with_columns({name: cell_text(each) for name, each in typed.items()}).json_line()
    typed["input_Label"] = typed.pop("Label")
    assert json.loads(line) == {"id": "a", "text": "text", "label": "x", "split": "test"} | typed
