"""Loading encoders with transformers. It runs no downloaded code: no model's, and no kernel."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from pickle import UnpicklingError
from typing import Any, Self

import safetensors.torch
import torch
import transformers
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import (
    EntryNotFoundError,
    HFValidationError,
    LocalEntryNotFoundError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils import disable_progress_bars
from tokenizers import Tokenizer
from torch import Tensor

from textgraph_tui.config.settings import DEFAULT_ENCODER
from textgraph_tui.errors import InputError
from textgraph_tui.nn.encoder.static import STATIC, StaticTable
from textgraph_tui.utils.display import listing, one_line, quoted

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()
disable_progress_bars()

# Settings that can name code to fetch, or record the path that the model was saved from.
_UNWANTED = ("auto_map", "implementation", "quantization_config", "_name_or_path")
# Wherever there is a GPU, these fetch a kernel as they are built, whatever `use_kernels` says.
_FETCH_KERNELS = ("mra", "rwkv", "sam3_video", "yoso")
# Of these, sentence-transformers takes the encoder and leaves the decoder.
_ENCODER_HALVES = ("mt5", "t5", "umt5")
_QUANTIZATION = ("quantization_config", "quantization")
# Dropping attention weights rules out torch's fused kernel on a CPU, which doubles a step's time.
_ATTENTION_DROPOUT = ("attention_probs_dropout_prob", "attention_dropout")
_EXAMPLE = f"such as {DEFAULT_ENCODER} or FacebookAI/roberta-base"


class UnsupportedPoolingError(ValueError):
    """The encoder's files ask for a pooling, or a layer after it, that we lack."""


@contextmanager
def explaining_faults(name: str) -> Iterator[None]:
    """Turn a failure to load the encoder `name` into an InputError with a remedy."""
    try:
        yield
    except (MemoryError, InputError):
        raise
    except Exception as error:  # each file's reader has errors of its own
        raise InputError(_explained(name, error)) from error


def load_static(snapshot: "Snapshot", folder: str) -> tuple[StaticTable, Tokenizer]:
    """Load a table of subwords' vectors, and its tokeniser, which adds no special token."""
    if (file := snapshot.file(PurePath(folder, "tokenizer.json").as_posix())) is None:
        raise ValueError("its tokeniser's files are missing")
    table, tokenizer = StaticTable.of(snapshot.read_weights(folder)), Tokenizer.from_file(str(file))
    if tokenizer.get_vocab_size() > table.config.vocab_size:
        raise ValueError("its table has fewer rows than its tokeniser has subwords")
    tokenizer.post_processor = None
    return table, tokenizer


def load_transformer(snapshot: "Snapshot", folder: str) -> tuple[Any, Any]:
    """Load a network, and transformers' tokeniser for it."""
    name, place = snapshot.name, {"revision": snapshot.revision, "subfolder": folder}
    stored, _ = transformers.PreTrainedConfig.get_config_dict(name, **place)
    if any(map(stored.get, _QUANTIZATION)):  # read as floats, they would be noise
        raise ValueError("its weights are quantised")
    config = _config(stored | {key: 0.0 for key in _ATTENTION_DROPOUT if key in stored})
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **place, trust_remote_code=False)
    if config.is_encoder_decoder and config.model_type not in _ENCODER_HALVES:
        raise ValueError(f"{config.model_type} has no encoder that works alone")
    config.pad_token_id = tokenizer.pad_token_id or 0
    config.use_cache = False
    network, loading = _network_class(config).from_pretrained(
        name,
        **place,
        config=config,
        dtype=torch.float32,
        trust_remote_code=False,
        use_kernels=False,  # or else train() and eval() fetch kernels too, once on a GPU
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # to name them below
    )
    # The pooler is never used, and many checkpoints leave it out.
    if missing := [key for key in loading["missing_keys"] if "pooler" not in key]:
        raise ValueError(f"its weights lack {listing(sorted(missing), 2)}")
    if misfits := [key for key, *_ in loading["mismatched_keys"]]:
        raise ValueError(f"its config.json does not fit {listing(sorted(misfits), 2)}")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("its tokeniser's files are missing")
    return network, tokenizer


def empty_network(stored: dict[str, Any]) -> Any:
    """A network of this config, whose weights are yet to be loaded."""
    if stored.get("model_type") == STATIC:
        return StaticTable(**stored)
    config = _config(stored)
    return _network_class(config).from_config(config, dtype=torch.float32, trust_remote_code=False)


def _network_class(config: Any) -> Any:
    is_half = config.model_type in _ENCODER_HALVES
    return transformers.AutoModelForTextEncoding if is_half else transformers.AutoModel


def _config(stored: dict[str, Any]) -> Any:
    if "model_type" not in stored:
        raise ValueError("it has no config.json that names a kind of model")
    if stored["model_type"] not in transformers.CONFIG_MAPPING:
        raise ValueError("it needs code of its own, or a newer transformers")
    return transformers.AutoConfig.for_model(**_without_code(stored))


def _without_code(stored: dict[str, Any]) -> dict[str, Any]:
    """The config without the settings that could fetch code.

    At any depth, since a model builds each of its parts from a config of that part's own.
    """
    if (kind := stored.get("model_type")) in _FETCH_KERNELS and torch.cuda.is_available():
        raise InputError(
            f"An encoder of the type {kind} downloads and runs code wherever there is a GPU. "
            "Hide the GPU with CUDA_VISIBLE_DEVICES=-1, or give --encoder another model."
        )
    return {
        key: _without_code(value) if isinstance(value, dict) else value
        for key, value in stored.items()
        if not any(word in key for word in _UNWANTED)
    }


def _explained(name: str, error: BaseException) -> str:
    def came_of(*kinds: type[Exception]) -> bool:
        return isinstance(error, kinds) or isinstance(error.__cause__ or error.__context__, kinds)

    if came_of(LocalEntryNotFoundError):
        return (
            f"The encoder {quoted(name)} is not on this machine, and Hugging Face did not give it. "
            "Check the name and the network, or give --encoder a folder that holds the model."
        )
    cause = one_line(str(error).partition("\n")[0].rstrip("."), 300)
    if isinstance(error, UnsupportedPoolingError):
        return (
            f"The encoder {quoted(name)} cannot make its own vectors here: {cause}. "
            "Add --set pooling=mean to take the mean of its tokens."
        )
    if isinstance(error, UnpicklingError):  # whose own advice is to let the file run code
        cause = "its weights are damaged, or hold more than tensors"
    elif came_of(HFValidationError):
        cause = "it is neither a folder nor a model's name"
    elif came_of(RevisionNotFoundError):
        cause = "Hugging Face has no such revision of it"
    elif came_of(RepositoryNotFoundError):
        cause = "Hugging Face has no such model, or gives it only after `hf auth login`"
    elif isinstance(error, RemoteEntryNotFoundError):
        cause = "Hugging Face has no config.json for it"
    return (
        f"The encoder {quoted(name)} cannot be used: {cause}. "
        f"Give --encoder a folder, or a name on Hugging Face {_EXAMPLE}."
    )


@dataclass(frozen=True)
class Snapshot:
    name: str
    revision: str | None = None  # a commit hash; a folder has none

    @classmethod
    def resolve(cls, typed: str) -> Self:
        """From a folder, NAME or NAME@REVISION, where REVISION is a commit, a tag or a branch."""
        if Path(typed).is_dir():
            return cls(typed)
        name, at, revision = typed.partition("@")
        if at and not revision:
            raise ValueError("no revision follows its @")
        if at and Path(name).is_dir():
            raise ValueError(f"{name} is a folder, which has no revisions")
        try:
            file = hf_hub_download(name, "config.json", revision=revision or None)
        except EntryNotFoundError as error:
            try:  # a static encoder may have no config.json
                file = hf_hub_download(name, "modules.json", revision=revision or None)
            except EntryNotFoundError:
                raise error from error.__cause__
        # The cache keeps a commit's files in a folder that is named by its hash.
        return cls(name, Path(file).parent.name)

    def file(self, path: str) -> Path | None:
        """A file's local path, or None if there is none.

        Raises LocalEntryNotFoundError if unknown.
        """
        if self.revision is None:
            return local if (local := Path(self.name, path)).is_file() else None
        cached = try_to_load_from_cache(self.name, path, revision=self.revision)
        if cached is not None:  # a path, or the cache's mark for a file that does not exist
            return Path(cached) if isinstance(cached, str) else None
        try:
            return Path(hf_hub_download(self.name, path, revision=self.revision))
        except RemoteEntryNotFoundError:
            return None

    def read_json(self, path: str) -> Any:
        """What that file holds, or None if there is no such file."""
        if (file := self.file(path)) is None:
            return None
        try:
            return json.loads(file.read_bytes())
        except ValueError as error:
            raise ValueError(f"its {path} is not JSON") from error

    def read_config(self, path: str) -> dict[str, Any]:
        """The JSON object in that file, or an empty one if there is no such file."""
        if not isinstance(config := self.read_json(path), dict | None):
            raise ValueError(f"its {path} is not a JSON object")
        return config or {}

    def read_weights(self, folder: str) -> dict[str, Tensor]:
        """The tensors of the module in that folder."""
        safe = PurePath(folder, "model.safetensors").as_posix()
        with suppress(LocalEntryNotFoundError):
            if file := self.file(safe):
                return safetensors.torch.load_file(file)
        if file := self.file(PurePath(folder, "pytorch_model.bin").as_posix()):
            return dict(torch.load(file, map_location="cpu", weights_only=True))
        raise ValueError(f"it has no {safe}")
