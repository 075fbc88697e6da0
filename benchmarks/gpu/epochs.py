"""TextGCN's median epoch on CUDA, by us or by a peer on the same graph: SIDE CORPUS EPOCHS."""

import json
import statistics
import sys
from itertools import islice

from torch.nn.functional import dropout

from benchmarks import trainers
from benchmarks.gpu.stand_ins import simulate_if_asked


def time_epochs(side: str, data: str, epochs: int) -> float:
    """Every epoch reads its loss back, and so waits for the GPU."""
    request = trainers.textgcn_request(data, epochs, "cuda")
    if side == "textgraph":
        timed = trainers.ours(request)
    else:
        timed = list(islice(trainers.peer_epochs(side, request, dropout), epochs))
    return statistics.median(seconds for seconds, _, _ in timed)


if __name__ == "__main__":
    simulate_if_asked()
    seconds = time_epochs(sys.argv[1], sys.argv[2], int(sys.argv[3]))
    print(json.dumps({"passed": True, "seconds": seconds, "notes": []}))
