"""A tiny encoder and a tiny WordNet, in the real formats, so that no test needs the network."""

import json

from tests.samples import FILLERS, TOPICS
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.config.settings import GraphSettings
from textgraph_tui.nn.encoder.embeddings import FrozenEncoder
from textgraph_tui.stages import Context

SENSES = [
    ["apple", "pear", "Pome_Fruit"],
    ["iron", "ferrum", "Fe"],
    ["big", "large", "very"],
    ["a", "angstrom"],
    ["plum"],
    ["ca", "calcium"],
]
POSITIONS = 66


def write_encoder(folder, vocabulary=None):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words += vocabulary or [*FILLERS, *(word for topic in TOPICS.values() for word in topic)]
    BertTokenizer({word: number for number, word in enumerate(words)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=POSITIONS,
    )
    torch.manual_seed(0)
    BertModel(config, add_pooling_layer=False).save_pretrained(folder)
    return folder


def frozen(source, **settings):
    """The frozen encoder of a folder, or of some stored arrays."""
    context = Context(0, GraphSettings(), 0, "cpu", 1)
    if isinstance(source, dict):
        return FrozenEncoder.restore(source, context)
    return FrozenEncoder.pretrained(str(source), GraphLinearSettings(**settings), context)


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def add_pooling(folder, **config):
    write_json(folder / "1_Pooling" / "config.json", config)


def add_prompts(folder, prompts, default=None):
    config = {"prompts": prompts, "default_prompt_name": default}
    write_json(folder / "config_sentence_transformers.json", config)


def write_wordnet(nltk_data):
    """Every sense is a noun, and is known by the place of its line."""
    folder = nltk_data / "corpora" / "wordnet"
    folder.mkdir(parents=True)
    for part in ("noun", "verb", "adj", "adv"):
        for name in (f"data.{part}", f"index.{part}", f"{part}.exc"):
            (folder / name).touch()
    data, index = "", ""
    for words in SENSES:
        place, lemmas = f"{len(data):08}", " ".join(f"{word} 0" for word in words)
        data += f"{place} 00 n {len(words):02x} {lemmas} 000 | a sense\n"
        index += "".join(f"{word.lower()} n 1 0 1 0 {place}\n" for word in words)
    for name, text in {
        "data.noun": data,
        "index.noun": index,
        "lexnames": "00 noun.all 1\n",
    }.items():
        (folder / name).write_text(text)
    for path in nltk_data.rglob("*"):  # NLTK refuses what others may write
        path.chmod(0o700)
    return nltk_data


def write_knowing_encoder(folder, topics):
    """An encoder whose vectors tell these lists of words apart, as a pretrained one would."""
    import numpy as np
    from safetensors.numpy import load_file, save_file

    write_encoder(folder, [word for topic in topics for word in topic])
    weights = load_file(folder / "model.safetensors")
    table = weights["embeddings.word_embeddings.weight"] = np.array(
        weights["embeddings.word_embeddings.weight"]
    )
    numbers = np.repeat(range(len(topics)), list(map(len, topics)))
    table[5 + np.arange(len(numbers)), numbers] += 0.2
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return str(folder)
