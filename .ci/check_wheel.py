"""Check that the installed package trains, exports and serves, away from any checkout."""

import json
import subprocess
import sys
import tempfile
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

TEXTGRAPH = sys.executable, "-I", "-m", "textgraph"  # -I ignores PYTHONPATH and the working folder
WORDS = {"fruit": ["apple", "pear", "plum", "mango"], "metal": ["iron", "zinc", "tin", "lead"]}

with tempfile.TemporaryDirectory() as folder:
    rows = [
        f"{words[n % 4]} {words[n // 4 % 4]} item{n},{label}"
        for label, words in WORDS.items()
        for n in range(60)
    ]
    Path(folder, "rows.csv").write_text("\n".join(["text,label", *rows]))
    for command in ("train rows.csv -o run", "export-model run -o model.safetensors"):
        subprocess.run([*TEXTGRAPH, *command.split()], cwd=folder, check=True)

    serve = [*TEXTGRAPH, "serve", "model.safetensors", "--port", "0"]
    with subprocess.Popen(serve, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.stderr.readline()
            assert said.startswith("Listening: http://127.0.0.1:"), said
            with closing(HTTPConnection(said.split()[1].removeprefix("http://"))) as connection:
                connection.request("POST", "/predict", json.dumps({"texts": ["plum", "zinc"]}))
                predictions = json.load(connection.getresponse())["predictions"]
        finally:
            server.terminate()
    assert [each["label"] for each in predictions] == ["fruit", "metal"], predictions
    assert server.returncode == 0
print("The installed package trains, exports and serves.")
