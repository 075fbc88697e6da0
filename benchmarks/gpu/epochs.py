"""TextGCN's epoch on CUDA, beside plain torch.sparse and PyTorch Geometric on the same graph."""

import statistics
from importlib.util import find_spec
from itertools import islice

from torch.nn.functional import dropout

from benchmarks import trainers


def time_epochs(data: str, epochs: int) -> dict[str, float]:
    """Each side's median seconds. Every epoch reads its loss back, and so waits for the GPU."""
    request = trainers.textgcn_request(data, epochs, "cuda")
    timed = {"textgraph": trainers.ours(request)}
    for peer in ["torch.sparse"] + ["pyg"] * bool(find_spec("torch_geometric")):
        timed[peer] = list(islice(trainers.peer_epochs(peer, request, dropout), epochs))
    return {side: statistics.median(each[0] for each in timed[side]) for side in timed}
