"""Whether a job will fit in memory, and if not, which flags would make it."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from textgraph_tui.config.settings import GRAPH_VECTORS, GraphSettings
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.sizes import GraphSize, Sizer
from textgraph_tui.utils.system_memory import free_bytes, gigabytes, lack_of_memory

if TYPE_CHECKING:  # building a graph should not wait for these imports
    from textgraph_tui.config.hyperparameters import ModelSettings
    from textgraph_tui.config.request import TrainRequest
    from textgraph_tui.corpus.encoded import EncodedCorpus
    from textgraph_tui.models.base import Model

Need = Callable[[GraphSize], float]  # in bytes, beyond the tokens

_TOP_KS = (200, 50, 10)
_MAX_WORDS = (200_000, 50_000, 10_000, 2000)


def check_memory(
    tokens: Tokens,
    settings: GraphSettings,
    threads: int,
    need: Need,
    alternatives: Mapping[str, Need] | None = None,
) -> None:
    """Raise an InputError if the job will not fit, naming flags with which it would.

    `alternatives` has the need under each model flag that would lower it.
    """
    sizer, free = Sizer(tokens, settings, threads), free_bytes()
    if need(sizer.at_most()) <= free:
        return
    needed = need(sizer.likely(settings.top_k, None, free))
    if needed <= free:
        return
    remedy = "No setting that was tried would fit: use fewer documents, or a larger machine."
    for flags, top_k, max_words, other_need in _remedies(
        tokens, settings, need, alternatives or {}
    ):
        if (less := other_need(sizer.likely(top_k, max_words, free))) <= free:
            remedy = f"With {flags} it would need about {gigabytes(less)}."
            break
    raise lack_of_memory(needed, free, remedy)


def check_memory_to_train(
    model: Model[Any], request: TrainRequest, corpus: EncodedCorpus, released: float = 0
) -> None:
    """`check_memory` for training this model on this corpus.

    `released` is how many of the bytes now in use will be freed before training.
    """
    derives_vectors = request.spec.uses_vectors and request.words.vectors == GRAPH_VECTORS

    def need_with(settings: ModelSettings) -> Need:
        other = copy.copy(model)
        other.settings = settings

        def need(size: GraphSize) -> float:
            peak = max(
                other.bytes_needed(size), size.bytes_for_word_edges if derives_vectors else 0
            )
            return max(peak - released, 0)

        return need

    alternatives = {flag: need_with(each) for flag, each in model.settings.narrower().items()}
    tokens, threads = corpus.tokens.select(corpus.in_graph), request.compute.thread_count
    check_memory(tokens, request.graph, threads, need_with(model.settings), alternatives)


def _remedies(
    tokens: Tokens, settings: GraphSettings, need: Need, alternatives: Mapping[str, Need]
) -> Iterator[tuple[str, int | None, int | None, Need]]:
    """Combinations of flags that lower the need, the mildest first."""
    top_ks = [each for each in _TOP_KS if each < (settings.top_k or tokens.vocabulary_size)]
    for max_words in (None, *(each for each in _MAX_WORDS if each < tokens.vocabulary_size)):
        for other, other_need in {"": need, **alternatives}.items():
            for top_k in (None, *top_ks):
                flags = {"--top-k": top_k, "--max-words": max_words}
                words = [f"{flag} {value}" for flag, value in flags.items() if value] + [other]
                yield " ".join(words).strip(), top_k or settings.top_k, max_words, other_need
