"""From texts to a graph of them that can be classified again and again, with no run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.events import Listener, Notice, Progress, silent
from textgraph_tui.features.featurizer import Featurizer
from textgraph_tui.nn.devices import choose_device, explaining_gpu_errors, fork_rng
from textgraph_tui.pipeline.encoders import encoder_for, resolve_encoder
from textgraph_tui.semisupervised.pool_classifier import PoolClassifier
from textgraph_tui.stages import Context
from textgraph_tui.utils.system_memory import require_memory

# Training estimates how far links can be trusted. With no labels yet, this is assumed.
_LINK_STRENGTH = 0.5
# The peak of building a graph, as fitted to measurements of three corpora.
_FIXED_BYTES, _BYTES_PER_TEXT, _BYTES_PER_TOKEN = 140e6, 8500, 20
_BYTES_PER_WORD, _MAX_COSTLY_WORDS = 2400, 300_000
_SHARE_KEPT = 0.65  # once it is built
_BYTES_PER_PROBABILITY = 9 * 4  # propagation has nine float arrays of texts by classes


def build_pool(
    texts: Sequence[str],
    request: TrainRequest,
    links: csr_array | None = None,
    report: Listener = silent,
    classes: int = 0,
) -> PoolClassifier:
    """The default model's vectors and nearest-neighbour graph of these texts.

    Args:
        texts: The documents, in the order of the graph's nodes.
        request: For the default model. It gives the encoder, the seed and the hardware.
        links: Symmetric weights, texts by texts, as `read_links` gives them.
        report: Receives progress.
        classes: How many it will be classified into, for the check of memory.
    """
    request = replace(request, graph=request.graph_for(None), encoder=resolve_encoder(request))
    raw = RawTokens(texts, request.graph.recipe, request.compute.thread_count)
    vocabulary, device = raw.vocabulary(request.graph), choose_device(request, report)
    tokens = raw.encode(vocabulary).tokens
    require_memory(_bytes_needed(tokens, classes))
    threads = request.compute.thread_count
    encoder = encoder_for(request, texts, report).encoder or ""
    context = Context(0, request.graph, request.protocol.seed, device, threads, encoder)
    featurizer = Featurizer(cast(GraphLinearSettings, request.model_settings), context)
    with threadpool_limits(threads), fork_rng(request, device), explaining_gpu_errors(request):
        report(Progress("Preparing the model"))
        for remark in featurizer.load_encoders(lambda: list(texts)):
            report(Notice(remark))
        documents = featurizer.fit(tokens, lambda: list(texts), report)
        pool = PoolClassifier(documents, featurizer, vocabulary, report)
    if links is not None:
        pool.graph = pool.graph.with_links(links, _LINK_STRENGTH)
    return pool


def _bytes_needed(tokens: Tokens, classes: int) -> float:
    graph = (
        _FIXED_BYTES
        + _BYTES_PER_TEXT * len(tokens)
        + _BYTES_PER_TOKEN * len(tokens.ids)
        + _BYTES_PER_WORD * min(tokens.vocabulary_size, _MAX_COSTLY_WORDS)
    )
    return max(graph, _SHARE_KEPT * graph + _BYTES_PER_PROBABILITY * len(tokens) * classes)
