"""From texts to a graph of them that can be classified again and again, with no run."""

from collections.abc import Sequence
from dataclasses import replace

from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.text.vocabulary import RawTokens
from textgraph_tui.events import Progress, Report, ignore
from textgraph_tui.labels.spaces import MULTICLASS
from textgraph_tui.models.base import create_model
from textgraph_tui.models.graph_linear.model import GraphLinear
from textgraph_tui.models.graph_linear.pool import PoolClassifier
from textgraph_tui.nn.devices import choose_device, explaining_gpu_errors
from textgraph_tui.nn.random_state import fork_rng
from textgraph_tui.pipeline.encoders import resolve_encoder

# Training estimates how far links can be trusted. With no labels yet, this is assumed.
_LINK_STRENGTH = 0.5


def build_pool(
    texts: Sequence[str],
    request: TrainRequest,
    links: csr_array | None = None,
    report: Report = ignore,
) -> PoolClassifier:
    """The default model's vectors and nearest-neighbour graph of these texts.

    Args:
        texts: The documents, in the order of the graph's nodes.
        request: Gives the encoder, the tokenisation, the seed and the hardware, but no data.
        links: Symmetric weights, texts by texts, as `read_links` gives them.
        report: Receives progress.
    """
    if request.model != DEFAULT_MODEL:
        request = request.for_model(DEFAULT_MODEL, {})
    request = replace(request, graph=request.graph_for(None), encoder=resolve_encoder(request))
    raw = RawTokens(texts, request.graph.recipe, request.compute.thread_count)
    vocabulary, device = raw.vocabulary(request.graph), choose_device(request, report)
    model = create_model(request, 0, MULTICLASS, device)
    assert isinstance(model, GraphLinear)
    limits = threadpool_limits(request.compute.thread_count)
    with limits, fork_rng(request, device), explaining_gpu_errors(request):
        report(Progress("Preparing the model"))
        model.load_encoder()
        tokens = raw.encode(vocabulary).tokens
        documents = model.fit_features(tokens, lambda: list(texts), report)
        pool = model.pool_classifier(documents, vocabulary, report)
    if links is not None:
        pool.graph = pool.graph.with_links(links, _LINK_STRENGTH)
    return pool
