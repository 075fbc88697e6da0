"""The fine-tuning loop for an encoder, alone or with graph layers."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import BertSettings
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.events import OnProgress
from textgraph_tui.nn.criterion import criterion_for
from textgraph_tui.nn.encoder.encoder import Encoder
from textgraph_tui.nn.encoder.subwords import Pieces
from textgraph_tui.nn.gradient import TorchState, mean_score, shuffled_batches
from textgraph_tui.nn.network import MinibatchT
from textgraph_tui.nn.upload import Upload
from textgraph_tui.stages import Context, Stage, TrainingScore
from textgraph_tui.utils.stateful import GeneratorState, StepCounter

_WARM_UP = 0.06  # of a stage's updates
_MAX_GRADIENT_NORM = 1.0
_WEIGHT_DECAY = 0.01


def scheduled_step(optimizer: torch.optim.Optimizer, rates: Sequence[float], done: float) -> None:
    """One clipped step, with linear warm-up and then linear decay as `done` goes from 0 to 1."""
    for group, rate in zip(optimizer.param_groups, rates, strict=True):
        group["lr"] = rate * min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
    weights = [weight for group in optimizer.param_groups for weight in group["params"]]
    nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM)
    optimizer.step()
    optimizer.zero_grad()


def _reused_gradient(table: nn.Embedding) -> Callable[[], None]:
    """A function that gives the table a gradient of zeros, to which a step adds only its rows.

    Otherwise each step allocates a table of zeros, which takes a tenth of its time on a CPU.
    """
    table.sparse, gradient = True, torch.empty_like(table.weight)

    def reset() -> None:
        table.weight.grad = gradient.zero_()

    return reset


def fine_tuning(
    name: str,
    epochs: int,
    rates: Sequence[tuple[nn.Module, float]],
    collate: Callable[[NDArray[np.int64], Upload], MinibatchT],
    forward: Callable[[MinibatchT], Tensor],
    examples: tuple[Sequence[Pieces], Examples],
    settings: BertSettings,
    context: Context,
    before_epoch: Callable[[bool], None] = lambda is_first: None,
    after_epoch: Callable[[], None] = lambda: None,
) -> Stage:
    """A stage that trains with AdamW and gradient accumulation.

    Args:
        rates: Each module to train, with its peak learning rate.
        collate: Makes a minibatch from indices into `examples`.
        forward: Gives a minibatch's logits.
        examples: The training documents' subword ids, and their labels and weights.
        before_epoch: Is told whether no update has been made yet.
    """
    lengths = np.array(list(map(len, examples[0])))
    labels, criterion = examples[1].labels, criterion_for(context.label_space)
    groups = [{"params": list(module.parameters())} for module, _ in rates]
    optimizer = torch.optim.AdamW(groups, weight_decay=_WEIGHT_DECAY, fused=True)
    random, updates = np.random.default_rng(context.seed), StepCounter()
    batches_a_pass = math.ceil(len(labels) / settings.batch_size)
    passes = math.ceil(settings.least_updates * settings.accumulation / batches_a_pass)

    def epoch(progress: OnProgress) -> TrainingScore:
        before_epoch(updates.taken == 0)
        batches = [
            batch
            for _ in range(passes)
            for batch in shuffled_batches(len(labels), settings.batch_size, lengths, random)
        ]
        starts, losses = range(0, len(batches), settings.accumulation), []
        for module, _ in rates:
            module.train()
        resets = [
            _reused_gradient(module.network.get_input_embeddings())
            for module, _ in rates
            if isinstance(module, Encoder) and context.device == "cpu"
        ]
        for start in starts:
            for reset in resets:
                reset()
            accumulated = batches[start : start + settings.accumulation]
            for number, batch in enumerate(accumulated, start=start + 1):
                with Upload(context.device) as upload:
                    minibatch = collate(batch, upload)
                    targets = list(map(upload, examples[1].targets(batch)))
                loss = criterion(forward(minibatch), *targets)
                (loss.value * len(batch) / sum(map(len, accumulated))).backward()
                losses.append(loss.detach())
                progress(number / len(batches))
            done = (next(updates) + 0.5) / (epochs * len(starts))
            scheduled_step(optimizer, [rate for _, rate in rates], done)
        for module, _ in rates:
            module.eval()
        after_epoch()
        return mean_score(losses)

    state = TorchState(optimizer), GeneratorState(random), updates
    return Stage(name, epoch, epochs, settings.patience, by_accuracy=True, stateful=state)
