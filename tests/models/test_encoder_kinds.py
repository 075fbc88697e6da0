"""Each kind of encoder gives the vectors of sentence-transformers, on a tiny stand-in."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests.miniatures import frozen, write_json
from tests.samples import FILLERS, TOPICS
from textgraph_tui.config.settings import EncoderSettings
from textgraph_tui.deployment.model_export import export_model
from textgraph_tui.errors import InputError
from textgraph_tui.models.capabilities import frozen_embeddings
from textgraph_tui.nn.encoder.embeddings import has_torch_encoder
from textgraph_tui.nn.encoder.encoder import Encoder
from textgraph_tui.nn.upload import Upload
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.classifier import load_model

# The GPU pack lacks it, and an error here would stop the folder's CUDA tests.
SentenceTransformer = pytest.importorskip("sentence_transformers").SentenceTransformer
modules = pytest.importorskip("sentence_transformers.sentence_transformer.modules")

TEXTS = ["the Apple, pear", "iron " * 9, "", "Iron the plum", "pear", "the Apple, pear"]
WORDS = ["<unk>", "<pad>", "</s>", *FILLERS, *(word for each in TOPICS.values() for word in each)]
SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
SIZES |= {"num_attention_heads": 2, "vocab_size": len(WORDS), "initializer_range": 0.3}
DECODER = SIZES | {"num_key_value_heads": 1, "head_dim": 8}


def cased_tokenizer():
    tokenizer = Tokenizer(models.WordLevel({word: at for at, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", None, [("</s>", 2)])
    return tokenizer


def write_network(folder, model_type, config, kind=transformers.AutoModel, padding_side="right"):
    special = {"unk_token": "<unk>", "pad_token": "<pad>", "eos_token": "</s>"}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=cased_tokenizer(),
        padding_side=padding_side,
        model_input_names=["input_ids", "attention_mask"],
        **special,
    ).save_pretrained(folder)
    config = transformers.AutoConfig.for_model(model_type, **config, pad_token_id=1)
    kind.from_config(config).save_pretrained(folder)
    return str(folder)


def write_modules(folder, network, pooling, *layers, **settings):
    stack = [modules.Transformer(network), modules.Pooling(16, pooling), *layers]
    SentenceTransformer(modules=stack, **settings).save(str(folder), create_model_card=False)


def list_modules(folder, *listed):
    """In the format that most published encoders have."""
    entries = [
        {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for at, (kind, path) in enumerate(listed)
    ]
    write_json(folder / "modules.json", entries)


def labse(folder):
    network = write_network(folder / "network", "bert", SIZES)
    write_modules(folder, network, "cls", modules.Dense(16, 12), modules.Normalize())


def embedding_gemma(folder):
    config = DECODER | {"use_bidirectional_attention": True, "sliding_window": 8}
    layers = [modules.Dense(*sizes, False, None) for sizes in [(16, 32), (32, 16)]]
    network, prompts = write_network(folder / "network", "gemma3_text", config), {"query": "the "}
    write_modules(folder, network, "mean", *layers, prompts=prompts, default_prompt_name="query")


def qwen_embedding(folder):
    network = write_network(folder / "network", "qwen3", DECODER, padding_side="left")
    write_modules(folder, network, "lasttoken", modules.Normalize())


def plain_decoder(folder):
    write_network(folder, "llama", DECODER, transformers.AutoModelForCausalLM)


def sentence_t5(folder):
    config = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    network = write_network(folder / "network", "t5", config | {"vocab_size": len(WORDS)})
    write_modules(folder, network, "mean", modules.Dense(16, 8, False, None))


def every_layer(folder):
    dense = modules.Dense(16, 12, activation_function=torch.nn.GELU(), use_residual=True)
    layers = [modules.Normalize(), dense, modules.Dropout(0.5), modules.LayerNorm(12)]
    network = write_network(folder / "network", "roberta", SIZES)
    write_modules(folder, network, "max", *layers, truncate_dim=8)


def early_format(folder):
    write_network(folder / "0_Transformer", "bert", SIZES)
    reading = {"max_seq_length": 32, "do_lower_case": True}
    write_json(folder / "0_Transformer" / "sentence_bert_config.json", reading)
    pooling = {"word_embedding_dimension": 16, "pooling_mode_max_tokens": True}
    write_json(folder / "pool" / "config.json", pooling)
    write_json(folder / "2_Dense" / "config.json", {"in_features": 16, "out_features": 8})
    torch.save(modules.Dense(16, 8).state_dict(), folder / "2_Dense" / "pytorch_model.bin")
    list_modules(
        folder, ("Transformer", "0_Transformer"), ("Pooling", "pool"), ("Dense", "2_Dense")
    )


def static(folder):
    table = modules.StaticEmbedding(cased_tokenizer(), embedding_dim=16)
    SentenceTransformer(modules=[table]).save(str(folder), create_model_card=False)


def model2vec(folder):
    cased_tokenizer().save(str(folder / "tokenizer.json"))
    write_json(folder / "config.json", {"model_type": "model2vec", "normalize": True})
    rows = {"embeddings": torch.randn(9, 16).half(), "weights": torch.rand(len(WORDS))}
    save_file(rows | {"mapping": torch.arange(len(WORDS)) % 9}, folder / "model.safetensors")
    list_modules(folder, ("StaticEmbedding", "."), ("Normalize", "1_Normalize"))


KINDS = [labse, embedding_gemma, qwen_embedding, plain_decoder, sentence_t5, every_layer]
KINDS += [early_format, static, model2vec]


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    @cache
    def folder_of(write):
        torch.manual_seed(0)
        write(folder := tmp_path_factory.mktemp(write.__name__))
        return folder

    return folder_of


def their_vectors(folder, texts=TEXTS):
    return SentenceTransformer(str(folder), device="cpu").encode(texts, normalize_embeddings=True)


@pytest.mark.parametrize("kind", KINDS)
def test_vectors_are_those_of_sentence_transformers(stand_in, kind):
    folder = stand_in(kind)
    ours, theirs = frozen(folder), their_vectors(folder)
    assert ours.width == theirs.shape[1]
    assert np.ptp(theirs, axis=0).max() > 0.1
    np.testing.assert_allclose(ours(TEXTS), theirs, atol=1e-5)
    np.testing.assert_allclose(frozen(ours.to_arrays())(TEXTS), theirs, atol=1e-5)


@pytest.mark.parametrize("kind", [labse, qwen_embedding, model2vec])
def test_a_run_and_its_model_file_keep_those_vectors(
    stand_in, kind, request_for, separable, tmp_path
):
    folder = shutil.copytree(stand_in(kind), tmp_path / "encoder")
    theirs = their_vectors(folder)
    run, _ = train(
        request_for(
            separable, "graph-linear", {"keep_encoder": True}, encoder=EncoderSettings(str(folder))
        )
    )
    shutil.rmtree(folder)
    file = export_model(load_model(run), tmp_path / "model.safetensors").path
    assert not has_torch_encoder(load_model(file).model.state_dict())
    for stored in map(load_model, [run, file]):
        ours = frozen_embeddings(stored.model, stored.batch_of(TEXTS))
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("kind", [labse, qwen_embedding, static])
def test_every_weight_is_fine_tuned_and_stored(stand_in, kind, request_for, separable):
    folder = str(stand_in(kind))
    settings = {"epochs": 1, "least_updates": 5}
    run, _ = train(request_for(separable, "bert", settings, encoder=EncoderSettings(folder)))
    stored = load_model(run)
    before, after = Encoder.pretrained(folder, 256).to_arrays(), stored.model.encoder.to_arrays()
    weights = [name for name in before if name.endswith(".weight") and "pooler" not in name]
    assert weights and not [name for name in weights if np.array_equal(before[name], after[name])]
    again = stored.probabilities([stored.run.documents[0].text])
    np.testing.assert_allclose(again[0], stored.run.probabilities[0], atol=1e-4)


def test_a_pooling_that_is_set_leaves_out_the_layers(stand_in):
    assert frozen(stand_in(labse), pooling="first").width == 16


def edit(path, **changes):
    write_json(path, json.loads(path.read_text()) | changes)


def with_integers(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({name: each.char() for name, each in weights.items()}, folder / "model.safetensors")


def editing(file, **changes):
    return lambda folder: edit(folder / file, **changes)


def listing(*listed):
    return lambda folder: list_modules(folder, *listed)


FIRST_TWO = ("Transformer", ""), ("Pooling", "1_Pooling")
CHAT = {"message": {"method": "forward"}}


@pytest.mark.parametrize(
    ("kind", "spoil", "cause"),
    [
        (labse, editing("config.json", quantization_config={"load_in_8bit": True}), "quantised"),
        (static, with_integers, "quantised"),
        (labse, editing("config.json", model_type="bart", is_encoder_decoder=True), "works alone"),
        (labse, editing("2_Dense/config.json", activation_function="os.abort"), "activation"),
        (labse, editing("2_Dense/config.json", module_input_name="token_embeddings"), "pooled"),
        (labse, editing("sentence_bert_config.json", modality_config=CHAT), "chat template"),
        (labse, editing("sentence_bert_config.json", transformer_task="fill-mask"), "fill-mask"),
        (labse, lambda folder: (folder / "2_Dense/model.safetensors").unlink(), "no 2_Dense/"),
        (labse, listing(*FIRST_TWO, ("LSTM", "2_LSTM")), "LSTM.*pooling=mean"),
        (labse, listing(FIRST_TWO[0], ("Dense", "2_Dense")), "no Pooling"),
        (labse, listing(("Router", "")), "Router"),
        (labse, listing(*FIRST_TWO, ("Dense", "../2_Dense")), "outside its folder"),
        (labse, lambda folder: write_json(folder / "modules.json", [1]), "not a list of modules"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(stand_in, tmp_path, kind, spoil, cause):
    spoil(folder := shutil.copytree(stand_in(kind), tmp_path / "encoder"))
    with pytest.raises(InputError, match=cause):
        frozen(folder)


@pytest.mark.parametrize("model_type", ["bert", "distilbert", "electra", "roberta", "xlm-roberta"])
def test_packed_texts_have_the_vectors_and_gradients_of_padded_ones(
    model_type, tmp_path, monkeypatch
):
    ours = Encoder.pretrained(write_network(tmp_path, model_type, SIZES), 20)
    batch, table = ours.collate(ours.pieces(TEXTS), Upload("cpu")), ours.network.embeddings
    shapes, results = [], []
    table.register_forward_hook(lambda _, __, states: shapes.append(states.shape[:2]))
    for packs in (True, False):
        if not packs:
            monkeypatch.setattr(f"{Encoder.__module__}.can_pack", lambda config: False)
        vectors = ours(batch)
        results.append([vectors, *torch.autograd.grad(vectors[:, 0].sum(), table.parameters())])
    assert shapes == [(1, batch.mask.sum()), batch.mask.shape]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
