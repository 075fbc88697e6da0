"""Minibatch training, for the models whose `Network` classifies each document on its own.

Adam changes only the rows of an embedding table that a batch used. The weights that are scored and
kept are a moving average over `ema_epochs`, which takes the noise of single steps out of early
stopping. Matrix products train in bfloat16 on a CPU that has it; scoring is always in float32.
"""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from textgraph_tui.config.hyperparameters import MinibatchSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.graphs.word_vectors import WIDTH
from textgraph_tui.nn.criterion import Loss, criterion_for
from textgraph_tui.nn.embedding import LazyAdam, LazyEmbedding
from textgraph_tui.nn.gradient import (
    TorchState,
    add_prior,
    gradient_epoch,
    has_bfloat16,
    shuffled_batches,
    start_torch,
)
from textgraph_tui.nn.network import Ensemble, Network
from textgraph_tui.nn.upload import Upload
from textgraph_tui.stages import Context, Stage, Task
from textgraph_tui.utils.arrays import Arrays, Floats
from textgraph_tui.utils.stateful import GeneratorState, StepCounter

_MAX_GRADIENT_NORM = 5.0


class MinibatchMixin:
    """Implements `Model` from a `network_class`. It goes before `Model` among the bases."""

    network_class: ClassVar[type[Network[Any, Any]]]
    settings: Any
    context: Context
    # Until its last stage, an ensemble is the member that it is training.
    network: Network[Any, Any] | Ensemble

    def bytes_needed(self, size: GraphSize) -> float:
        return 4 * 4 * WIDTH * size.words  # the vectors, Adam's two moments and the best so far

    def stages(self, task: Task) -> Iterator[Stage]:
        start_torch(self.context)
        yield self.stage("training", self.initial_arrays(task), task.training)

    def initial_arrays(self, task: Task) -> Arrays:
        """What a new network is built from."""
        return {"vectors": task.vectors()}

    def new_combiner(self) -> nn.Module:
        """For an ensemble: the module that combines its members' logits."""
        raise NotImplementedError

    def prepare(self, network: Network[Any, Any], batch: Batch) -> Any:
        """The network's inputs for these training documents."""
        return network.prepare(batch.tokens)

    def logits(self, batch: Batch) -> Floats:
        return self.network.logits(batch.tokens).cpu().numpy()

    def word_vectors(self) -> Floats | None:
        """For an ensemble, those of its first member."""
        state = self.state_dict()
        return [*Ensemble.member_states(state), state][0].get("vectors")

    def state_dict(self) -> Arrays:
        return self.network.to_arrays()

    def load_state_dict(self, state: Arrays) -> None:
        device, member_states = self.context.device, Ensemble.member_states(state)
        members = [
            self.network_class.restore(self.settings, self.context.classes, each).to(device)
            for each in member_states or [state]
        ]
        self.network = members[0]
        if member_states:
            self.network = Ensemble.restore(members, self.new_combiner().to(device), state)

    def trained_network(self) -> Network[Any, Any]:
        """The network of the stage that has just ended."""
        assert isinstance(self.network, Network)
        return self.network

    def stage(self, name: str, arrays: Arrays, examples: Examples) -> Stage:
        """A stage that trains a new network, built from `arrays`, on the examples."""
        settings: MinibatchSettings = self.settings
        context, device, labels = self.context, self.context.device, examples.labels
        network = self.network_class(settings, context.classes, arrays).to(device)
        add_prior(network.output.bias, labels, context)
        tables = [each for each in network.modules() if isinstance(each, LazyEmbedding)]
        shared = {id(each): each for each in (*tables, *network.buffers(), *network.fixed.values())}
        # Moving an LSTM makes its weights contiguous, as cuDNN wants them and a copy's are not.
        self.network = average = copy.deepcopy(network, shared).to(device).eval()
        weights, averaged = (
            [each for each in module.parameters() if all(each is not t.weight for t in tables)]
            for module in (network, average)
        )
        inputs, criterion = (
            self.prepare(network, examples.batch),
            criterion_for(context.label_space),
        )
        lengths = examples.batch.tokens.lengths if network.batches_by_length else None
        random, steps = np.random.default_rng(context.seed), StepCounter()
        in_bfloat16 = device == "cpu" and has_bfloat16(device)

        def losses() -> Iterator[Loss]:
            batches = shuffled_batches(len(labels), settings.batch_size, lengths, random)
            for number, batch in enumerate(batches, start=1):
                with Upload(device) as upload:
                    minibatch = network.collate(inputs.select(batch), upload)
                    targets = list(map(upload, examples.targets(batch)))
                with torch.autocast("cpu", enabled=in_bfloat16):
                    logits = network(minibatch)
                yield criterion(logits.float(), *targets)._replace(fraction=number / len(batches))
                share = 1 / min(settings.ema_epochs * len(batches), 1 + (next(steps) + 1) / 4)
                with torch.no_grad():
                    for mean, weight in zip(averaged, weights, strict=True):
                        mean.lerp_(weight, share)

        def clip(*_: object) -> None:
            nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM)

        adam = torch.optim.Adam(weights, settings.learning_rate, fused=True)
        adam.register_step_pre_hook(clip)
        lazy = [LazyAdam(tables, settings.learning_rate)] if tables else []
        epoch = gradient_epoch(losses, adam, *lazy)
        state = TorchState(adam, *lazy, others=averaged), GeneratorState(random), steps
        return Stage(
            name, epoch, settings.epochs, settings.patience, by_accuracy=True, stateful=state
        )
