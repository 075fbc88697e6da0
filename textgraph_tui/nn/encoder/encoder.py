"""A Hugging Face encoder and its tokeniser: from texts to a vector each."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import asdict, replace
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from numpy.typing import NDArray
from tokenizers import normalizers
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from textgraph_tui.config.hyperparameters import OWN_POOLING, spaced_prefix
from textgraph_tui.nn.encoder.hub import (
    Snapshot,
    empty_network,
    explaining_faults,
    load_static,
    load_transformer,
)
from textgraph_tui.nn.encoder.modules import Modules, default_pooling, prefix_by_name, read_prompt
from textgraph_tui.nn.encoder.packing import can_pack, packed_states
from textgraph_tui.nn.encoder.sentence_vectors import Layer, PoolingConfig, layer_of, pool
from textgraph_tui.nn.encoder.subwords import (
    PASS_SIZES,
    Pieces,
    Subwords,
    longest_first,
    padded,
    passes,
)
from textgraph_tui.nn.gradient import has_bfloat16, load_module, module_arrays
from textgraph_tui.nn.network import rounded_up
from textgraph_tui.nn.upload import Upload
from textgraph_tui.stages import EncoderDetails
from textgraph_tui.utils.arrays import Arrays, Floats, array_of_text, prefixed, text_of_array, under

# RoBERTa's family keeps its first two positions for padding.
_RESERVED_POSITIONS = 2
# Attention's cost grows with the square of a window, and one window would only be an opening.
_LONGEST_WINDOW = 512

# The model types whose only mask is that of the padding.
FULL_ATTENTION = ("bert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta")


class PaddedBatch(NamedTuple):
    """A batch of subword ids with its mask, each of shape (texts, positions)."""

    ids: Tensor
    mask: Tensor  # 1 for text, 0 for padding


class Encoder(nn.Module):
    """A network, then its pooling, then any `layers`."""

    bfloat16_inference = False
    unpadded = True  # as far as the device gains by it

    def __init__(
        self,
        network: Any,
        subwords: Subwords,
        pooling: PoolingConfig,
        layers: Sequence[Layer] = (),
        revision: str | None = None,
    ) -> None:
        super().__init__()
        self.network, self.subwords, self._pooling = network, subwords, pooling
        self.layers = nn.Sequential(*layers)
        self.details = EncoderDetails(revision, "+".join(pooling.modes), subwords.prefix)
        self._skipped = 0 if pooling.include_prefix else subwords.prefix_length
        self.eval()
        with torch.no_grad():  # no setting gives the width of every kind of network
            probe = self.collate(self.pieces(["a"]), Upload("cpu"))
            self.width: int = self._pooled(probe).shape[1]

    @classmethod
    def pretrained(
        cls,
        name: str,
        max_tokens: int,
        pooling: str = OWN_POOLING,
        prefix: str | None = None,
        *,
        in_windows: bool = False,
    ) -> Self:
        """Load an encoder from a folder, NAME or NAME@REVISION.

        Args:
            max_tokens: The most subwords that are read of a text.
            pooling: Any but its own also leaves out the layers that follow its own.
            prefix: Default: its own.
            in_windows: Share `max_tokens` among windows of the length that it was trained on.
        """
        assumed: dict[str, str] = {}
        with explaining_faults(name):
            snapshot = Snapshot.resolve(name)
            modules = Modules.read(snapshot)
            network, tokenizer = _network_and_tokenizer(modules, max_tokens, in_windows)
            config, layers = PoolingConfig([pooling]), list[Layer]()
            if pooling == OWN_POOLING:
                default = default_pooling(network.config)
                try:
                    config, layers = modules.pooling(default)
                except LocalEntryNotFoundError:
                    config, assumed["pooling"] = PoolingConfig([default]), default
            if prefix is None:
                try:
                    prefix = read_prompt(snapshot) or prefix_by_name(snapshot.name)
                except LocalEntryNotFoundError:
                    prefix = assumed["prefix"] = prefix_by_name(snapshot.name)
            else:
                prefix = spaced_prefix(prefix)
            subwords = Subwords(tokenizer, prefix, max_tokens if in_windows else None)
            encoder = cls(network, subwords, config, layers, snapshot.revision)
        encoder.details = replace(encoder.details, assumed=assumed)
        return encoder

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        """The inverse of `to_arrays`. It needs no download."""
        network = empty_network(json.loads(text_of_array(state["config"])))
        options = json.loads(text_of_array(state["options"]))
        layers = list(map(layer_of, options.get("layers", [])))
        pooling = PoolingConfig(**options["pooling"])
        encoder = cls(network, Subwords.restore(state), pooling, layers, options.get("revision"))
        encoder.load_weights(state)
        return encoder

    def to_arrays(self) -> Arrays:
        options = {
            "pooling": asdict(self._pooling),
            "prefix": self.details.prefix,
            "revision": self.details.revision,
            "budget": self.subwords.budget,
            "layers": [each.config for each in self.layers],
        }
        config = json.loads(self.network.config.to_json_string(use_diff=False))
        texts = {
            "config": json.dumps(config | {"_name_or_path": ""}),  # which may be a private path
            "tokenizer": self.subwords.definition,
            "options": json.dumps(options),
        }
        return (
            prefixed("weights", module_arrays(self.network))
            | prefixed("layers", module_arrays(self.layers))
            | {name: array_of_text(text) for name, text in texts.items()}
        )

    def load_weights(self, state: Arrays) -> None:
        load_module(self.network, under("weights", state))
        load_module(self.layers, under("layers", state))

    def pieces(self, texts: Sequence[str]) -> list[Pieces]:
        """The subword ids of each text's first window."""
        return [each[0] for each in self.subwords.windows(texts, torch.get_num_threads())]

    def collate(self, texts: Sequence[Pieces], upload: Upload) -> PaddedBatch:
        length = 0
        if self._needs_few_shapes():
            length = min(rounded_up(max(map(len, texts))), self.subwords.window)
        return PaddedBatch(*map(upload, padded(texts, self.network.config.pad_token_id, length)))

    def _needs_few_shapes(self) -> bool:
        """Whether to pad to a few lengths. A GPU, and bfloat16, plan kernels for each new shape."""
        if (
            not self.unpadded
            or self.network.device.type != "cpu"
            or torch.is_autocast_enabled("cpu")
        ):
            return True
        return (self.training or self.bfloat16_inference) and has_bfloat16("cpu")

    def forward(self, batch: PaddedBatch) -> Tensor:
        """Each text's vector, of shape (texts, `width`)."""
        return self._pooled(batch)

    def _pooled(self, batch: PaddedBatch) -> Tensor:
        pooled = pool(self._last_layer(batch), batch.mask, self._pooling.modes, self._skipped)
        vectors: Tensor = self.layers(pooled).float()
        return vectors

    def _last_layer(self, batch: PaddedBatch) -> Tensor:
        ids, mask = batch
        keeps_shape = self._needs_few_shapes() or torch.compiler.is_exporting()
        if not keeps_shape and can_pack(self.network.config) and not mask.all():
            return packed_states(self.network, ids, mask)
        attention_mask = mask
        if mask.is_cuda and self.network.config.model_type in FULL_ATTENTION:
            # transformers reads a 2D mask back, to see if it is needed. It takes a 4D one as it is.
            attention_mask = mask[:, None, None].log()
        output = self.network(input_ids=ids, attention_mask=attention_mask)
        states: Tensor = output.last_hidden_state.float()
        return states

    @torch.no_grad()
    def vectors(
        self, texts: Sequence[Pieces], progress: Callable[[float], None] = lambda share: None
    ) -> Tensor:
        """Encode the texts without dropout, to shape (texts, `width`).

        Duplicates are encoded once.
        """
        self.eval()
        waiting, places = longest_first(texts)
        found = torch.empty((len(waiting), self.width), device=self.network.device)
        for chunk, batch in self._batches(waiting):
            progress(chunk.start / len(waiting))
            with self._inference_precision():
                found[chunk] = self(batch)
        return found[places]

    def embed(self, texts: Sequence[Pieces]) -> Floats:
        """`vectors`, as an array."""
        return self.vectors(texts).cpu().numpy()

    @torch.no_grad()
    def token_states(self, texts: Sequence[Pieces]) -> list[NDArray[np.float16]]:
        """Each text's last-layer states: its tokens by the encoder's width."""
        self.eval()
        waiting, places = longest_first(texts)
        states = []
        for chunk, batch in self._batches(waiting):
            with self._inference_precision():
                found = self._last_layer(batch).half().cpu().numpy()
            states += [each[: len(text)] for text, each in zip(waiting[chunk], found, strict=True)]
        return [states[place] for place in places]

    def _inference_precision(self) -> AbstractContextManager[None]:
        device = str(self.network.device)
        return mixed_precision(device) if self.bfloat16_inference else nullcontext()

    def _batches(self, waiting: Sequence[Pieces]) -> Iterator[tuple[slice, PaddedBatch]]:
        device = self.network.device
        for chunk in passes(waiting, PASS_SIZES[device.type]):
            with Upload(device) as upload:
                batch = self.collate(waiting[chunk], upload)
            yield chunk, batch


def _network_and_tokenizer(modules: Modules, max_tokens: int, in_windows: bool) -> tuple[Any, str]:
    """Load the first module. Its tokeniser is given as JSON, and truncates to one window."""
    limits, reading = [max_tokens], modules.reading()
    if modules.is_static:
        network, tokenizer = load_static(modules.snapshot, modules.first.folder)
        own_limit = max_tokens
    else:
        network, wrapped = load_transformer(modules.snapshot, modules.first.folder)
        tokenizer = wrapped.backend_tokenizer
        own_limit = reading.get("max_seq_length") or wrapped.model_max_length
    if (positions := getattr(network.config, "max_position_embeddings", 0)) > _RESERVED_POSITIONS:
        limits.append(positions - _RESERVED_POSITIONS)
    if in_windows:
        limits += [own_limit, _LONGEST_WINDOW]
    if reading.get("do_lower_case"):
        others = [tokenizer.normalizer] if tokenizer.normalizer else []
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *others])
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(limits))
    return network, tokenizer.to_str()


@contextmanager
def mixed_precision(device: str) -> Iterator[None]:
    """Autocast to bfloat16, where the device has it."""
    kind, enabled = torch.device(device).type, has_bfloat16(device)
    with torch.autocast(kind, torch.bfloat16, enabled), ExitStack() as stack:
        if enabled and kind == "cpu":
            # The fused attention is slow in bfloat16, above all its backward pass. The flag, which
            # is not only CUDA's, keeps the plain attention from upcasting to float32.
            stack.enter_context(sdpa_kernel(SDPBackend.MATH))
            allow = torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp
            stack.callback(allow, torch.backends.cuda.fp16_bf16_reduction_math_sdp_allowed())
            allow(True)
        elif enabled:
            # On recent GPUs torch would choose cuDNN, which plans anew for every shape of batch.
            stack.enter_context(sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]))
        yield
