"""An accuracy floor for each model, on the openings of a sample of R8.

Each floor is about six points below what the model scored under the papers' protocol.
The majority class scores 0.515.
"""

import gzip
import json
import random

import pytest

from tests.miniatures import write_encoder
from tests.samples import write_rows
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.settings import EncoderSettings, ProtocolSettings
from textgraph_tui.pipeline.train import train

FLOORS = {
    "graph-linear": 0.81,
    "textgcn": 0.76,
    "textgcn-vectors": 0.71,
    "textgcn-attention": 0.79,
    "linear": 0.78,
    "sgc": 0.79,
    "hetegcn": 0.78,
    "tensorgcn": 0.76,
    "tensorgcn-merged": 0.75,
    "text-level-gnn": 0.78,
    "texting": 0.68,
    "texting-m": 0.69,
    "texting-encoder": 0.62,
    "gfn": 0.75,
    "pte": 0.72,
    "cnn": 0.75,
    "lstm": 0.71,
    "bert": 0.71,
    "bertgcn": 0.71,
    "bertgat": 0.67,
    "mfegcn": 0.72,
}
SHORT = {"hidden": 32, "width": 32, "lstm_epochs": 1, "parsed_characters": 40, "joint_epochs": 1}


@pytest.fixture(scope="module")
def sample(corpora, tmp_path_factory):
    """The corpus's file, and a tiny random encoder that has its words."""
    folder = tmp_path_factory.mktemp("r8")
    with gzip.open(corpora / "r8.jsonl.gz") as file:
        rows = list(map(json.loads, random.Random(0).sample(file.readlines(), 500)))
    for number, row in enumerate(rows):
        row["text"] = " ".join(row["text"].split()[:16])
        row["split"] = "train" if number < 300 else "test"
    words = sorted({word for row in rows for word in row["text"].split()})
    return write_rows(folder / "r8.jsonl", rows), str(write_encoder(folder / "encoder", words))


def test_it_keeps_its_accuracy_on_real_text(request_for, sample, model):
    (data, encoder), spec = sample, MODELS[model]
    short = SHORT | (
        {"epochs": 6, "learning_rate": 0.01} if hasattr(spec.settings, "batch_size") else {}
    )
    settings = {name: value for name, value in short.items() if hasattr(spec.settings, name)}
    groups = {"encoder": EncoderSettings(encoder)} if spec.uses_encoder else {}
    protocol = ProtocolSettings(transductive=True)
    _, record = train(request_for(data, model, settings, protocol=protocol, **groups))
    assert record.test.accuracy >= FLOORS[model]
