"""An encoder as its authors define it, in the files of sentence-transformers."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, NamedTuple, Self

from huggingface_hub.errors import LocalEntryNotFoundError

from textgraph_tui.nn.encoder.hub import Snapshot, UnsupportedPoolingError
from textgraph_tui.nn.encoder.sentence_vectors import LAYERS, Layer, PoolingConfig, layer_of
from textgraph_tui.utils.display import quoted

# By `pooling_mode`: our name, and the older format's switch. Switches concatenate in this order.
_MODES = {
    "cls": ("first", "pooling_mode_cls_token"),
    "max": ("max", "pooling_mode_max_tokens"),
    "mean": ("mean", "pooling_mode_mean_tokens"),
    "mean_sqrt_len_tokens": ("mean_sqrt_len", "pooling_mode_mean_sqrt_len_tokens"),
    "weightedmean": ("weighted_mean", "pooling_mode_weightedmean_tokens"),
    "lasttoken": ("last", "pooling_mode_lasttoken"),
}
# E5 gives its prefix only in its model cards. The path may be that of a snapshot in the cache.
_E5 = re.compile(r"(?:^|[/_-])e5[_-](?:small|base|large)(?![^/]*instruct)[^/]*(?:/snapshots/\w+)?$")
_MODEL_CONFIG = "config_sentence_transformers.json"
_POOLED = "sentence_embedding"


class Module(NamedTuple):
    """An entry of modules.json. `kind` is the name of a class of sentence-transformers."""

    kind: str
    folder: str

    @classmethod
    def of(cls, entry: dict[str, str]) -> Self:
        kind, folder = entry["type"], PurePath(entry["path"])
        if folder.anchor or ".." in folder.parts:
            raise ValueError(f"its modules.json names {quoted(entry['path'])}, outside its folder")
        if kind.startswith("sentence_transformers."):
            return cls(kind.rpartition(".")[2], "/".join(folder.parts))
        return cls(f"{kind} (code of its own)", "/".join(folder.parts))

    def path(self, file: str) -> str:
        return PurePath(self.folder, file).as_posix()


@dataclass(frozen=True)
class Modules:
    """An encoder's modules: `first` reads the subwords, and the rest make one vector of them."""

    snapshot: Snapshot
    first: Module
    rest: Sequence[Module] | None  # None if Hugging Face could not be asked

    @classmethod
    def read(cls, snapshot: Snapshot) -> Self:
        first = Module("Transformer", "")
        try:
            listed = snapshot.read_json("modules.json")
        except LocalEntryNotFoundError:
            return cls(snapshot, first, None)
        if not listed:
            if snapshot.read_config("config.json").get("model_type") == "model2vec":
                return cls(snapshot, Module("StaticEmbedding", ""), [])
            return cls(snapshot, first, [Module("Pooling", "1_Pooling")])
        try:
            first, *rest = map(Module.of, listed)
        except (KeyError, TypeError, AttributeError) as error:
            raise ValueError("its modules.json is not a list of modules") from error
        if first.kind not in ("Transformer", "StaticEmbedding"):
            raise ValueError(f"its module {first.kind} is not supported")
        return cls(snapshot, first, rest)

    @property
    def is_static(self) -> bool:
        return self.first.kind == "StaticEmbedding"

    def reading(self) -> dict[str, Any]:
        """The transformer's settings, such as `max_seq_length` and `do_lower_case`."""
        config: dict[str, Any] = {}
        if self.rest is not None and not self.is_static:
            with suppress(LocalEntryNotFoundError):
                config = self.snapshot.read_config(self.first.path("sentence_bert_config.json"))
        if (task := config.get("transformer_task", "feature-extraction")) != "feature-extraction":
            raise ValueError(f"it is made for {task}, and not for embeddings")
        if config.get("processing_kwargs") or "message" in (config.get("modality_config") or {}):
            raise ValueError("it prepares texts with a chat template or a processor of its own")
        return config

    def pooling(self, default: str) -> tuple[PoolingConfig, list[Layer]]:
        """The encoder's own pooling, or else `default`, and the layers that follow it.

        A last Normalize is left out: a frozen encoder's vectors get unit length anyway, and a
        fine-tuned one's head would learn slowly from such short vectors.

        Raises:
            LocalEntryNotFoundError: Hugging Face could not be asked for a file.
        """
        if self.rest is None:
            raise LocalEntryNotFoundError("modules.json")
        rest = [each for each in self.rest if each.kind != "Dropout"]
        pooling = PoolingConfig([default])
        if not self.is_static:
            if not rest or rest[0].kind != "Pooling":
                raise UnsupportedPoolingError("no Pooling module follows its transformer")
            pooling = _pooling(self.snapshot.read_config(rest.pop(0).path("config.json")), default)
        while rest and rest[-1].kind == "Normalize":
            rest.pop()
        layers = list(map(self._layer, rest))
        with suppress(LocalEntryNotFoundError):
            if width := self.snapshot.read_config(_MODEL_CONFIG).get("truncate_dim"):
                layers.append(layer_of({"kind": "Truncate", "dimension": width}))
        return pooling, layers

    def _layer(self, module: Module) -> Layer:
        if module.kind not in LAYERS:
            raise UnsupportedPoolingError(f"its module {module.kind} is not supported")
        has_files = module.kind != "Normalize"
        config = self.snapshot.read_config(module.path("config.json")) if has_files else {}
        ends = {config.pop(f"module_{end}_name", None) for end in ("input", "output")}
        if ends - {_POOLED, None}:
            raise UnsupportedPoolingError(f"its {module.kind} is not for the pooled vector")
        layer = layer_of(config | {"kind": module.kind})
        if has_files:
            layer.load_state_dict(self.snapshot.read_weights(module.folder))
        return layer


def _pooling(config: dict[str, Any], default: str) -> PoolingConfig:
    if not config:
        return PoolingConfig([default])
    switched_on = [mode for mode, (_, switch) in _MODES.items() if config.get(switch)]
    named = config.get("pooling_mode") or switched_on or "mean"
    modes = [named] if isinstance(named, str) else named
    if unknown := [mode for mode in modes if mode not in _MODES]:
        raise UnsupportedPoolingError(f"its pooling mode {quoted(unknown[0])} is not supported")
    return PoolingConfig([_MODES[mode][0] for mode in modes], config.get("include_prompt", True))


def default_pooling(config: Any) -> str:
    """The pooling of a network that names none. Only a decoder's last token has seen them all."""
    architecture = (config.architectures or [""])[0]
    is_decoder = architecture.endswith("ForCausalLM") and getattr(config, "is_causal", True)
    return "last" if is_decoder else "mean"


def read_prompt(snapshot: Snapshot) -> str:
    """Read the encoder's prompt for classification, or else its default one, or else ""."""
    config = snapshot.read_config(_MODEL_CONFIG)
    prompts = config.get("prompts") or {}
    names = [name for name in prompts if name.lower() == "classification"]
    if default := config.get("default_prompt_name"):
        if default not in prompts:
            raise ValueError(f"its default prompt, {quoted(default)}, is not among its prompts")
        names.append(default)
    return next((prompts[name] for name in names if prompts[name]), "")


def prefix_by_name(name: str) -> str:
    """The prefix that the model card of this name or folder asks for, if it is known."""
    return "query: " if _E5.search(PurePath(name).as_posix().lower()) else ""
