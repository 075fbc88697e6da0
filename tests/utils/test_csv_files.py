import csv
import io
import random

from textgraph_tui.utils.csv_files import write_csv


def test_cells_are_quoted_as_the_csv_module_quotes_them(tmp_path):
    draw = random.Random(0)
    texts = ["x" + "".join(draw.choices('a ,"\n\r\té', k=3)) for _ in range(200)]
    rows = [["a", "b"], [""], [None], [None, 0.25, -3, ("a", "b"), ""], *([each] for each in texts)]
    write_csv(tmp_path / "rows.csv", rows[0], rows[1:])
    csv.writer(expected := io.StringIO()).writerows(rows)
    assert (tmp_path / "rows.csv").read_bytes() == expected.getvalue().encode("utf-8-sig")
