"""What the models that train on batches of documents share.

Adam changes only the rows of a table that a batch used. The weights that are scored and kept are
a moving average over about an epoch, which takes the noise of single steps out of the choice of
epoch. Matrix products train in bfloat16 on a CPU that has it; scoring is always in float32.
"""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from textgraph_tui.config.hyperparameters import MinibatchSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.graphs.word_vectors import WIDTH
from textgraph_tui.models.base import Model
from textgraph_tui.nn.batches import shuffled_batches
from textgraph_tui.nn.embedding import LazyAdam, LazyEmbedding
from textgraph_tui.nn.gradient import (
    Loss,
    classification_loss,
    gradient_epoch,
    has_bfloat16,
    load_module,
    start_torch,
)
from textgraph_tui.nn.network import Ensemble, Network
from textgraph_tui.nn.stages import Stage, Task
from textgraph_tui.nn.stateful import GeneratorState, StepCounter
from textgraph_tui.nn.torch_state import TorchState
from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Arrays, under

SettingsT = TypeVar("SettingsT", bound=MinibatchSettings)

_LONGEST_GRADIENT = 5.0


class MinibatchModel(Model[SettingsT]):
    kind: ClassVar[type[Network[Any, Any]]]
    # A model with several networks is, until its last stage, the one that it is training.
    network: Network[Any, Any] | Ensemble

    def bytes_needed(self, size: GraphSize) -> float:
        return 4 * 4 * WIDTH * size.words  # the vectors, two moments and the best so far

    def stages(self, task: Task) -> Iterator[Stage]:
        start_torch(self.context)
        yield self.stage("training", self.starting_arrays(task), task.training)

    def starting_arrays(self, task: Task) -> Arrays:
        return {"vectors": task.vectors()}

    def new_rule(self) -> nn.Module:
        """How a model with several networks joins them."""
        raise NotImplementedError

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        return self.network.score(batch.tokens).cpu().numpy()

    def word_vectors(self) -> NDArray[np.float32]:
        """Of the first network, where there are several."""
        state = self.state_dict()
        return [*Ensemble.member_states(state), state][0]["vectors"]

    def state_dict(self) -> Arrays:
        return self.network.to_arrays()

    def load_state_dict(self, state: Arrays) -> None:
        device, several = self.context.device, Ensemble.member_states(state)
        members = [
            self.kind.restore(self.settings, self.context.classes, each).to(device)
            for each in several or [state]
        ]
        self.network = members[0]
        if several:
            rule = self.new_rule()
            load_module(rule, under("rule", state))
            self.network = Ensemble(members, rule.to(device))

    def trained_network(self) -> Network[Any, Any]:
        """That of the stage which has just ended."""
        assert isinstance(self.network, Network)
        return self.network

    def stage(self, name: str, arrays: Arrays, examples: Examples) -> Stage:
        """Trains a new network."""
        settings, device = self.settings, self.context.device
        learner = self.kind(settings, self.context.classes, arrays).to(device)
        tables = [each for each in learner.modules() if isinstance(each, LazyEmbedding)]
        shared = {id(each): each for each in (*tables, *learner.buffers(), *learner.fixed.values())}
        # Moving an LSTM makes its weights contiguous, as cuDNN wants them and a copy's are not.
        self.network = average = copy.deepcopy(learner, shared).to(device).eval()
        weights, averaged = (
            [each for each in network.parameters() if all(each is not t.weight for t in tables)]
            for network in (learner, average)
        )
        inputs, labels = learner.prepare(examples.batch.tokens), examples.labels
        lengths = examples.batch.tokens.lengths if learner.batches_by_length else None
        random = np.random.default_rng(self.context.seed)
        in_bfloat16 = device == "cpu" and has_bfloat16(device)
        steps = StepCounter()

        def losses() -> Iterator[Loss]:
            batches = shuffled_batches(len(labels), settings.batch_size, lengths, random)
            for number, batch in enumerate(batches, start=1):
                with Upload(device) as upload:
                    minibatch = learner.collate(inputs.select(batch), upload)
                    targets = upload(labels[batch])
                with torch.autocast("cpu", enabled=in_bfloat16):
                    logits = learner(minibatch)
                yield classification_loss(logits.float(), targets, number / len(batches))
                share = 1 / min(len(batches), 1 + (next(steps) + 1) / 4)
                with torch.no_grad():
                    for mean, weight in zip(averaged, weights, strict=True):
                        mean.lerp_(weight, share)

        adam = torch.optim.Adam(weights, settings.learning_rate, fused=True)
        adam.register_step_pre_hook(lambda *_: _clip(weights))
        lazy = [LazyAdam(tables, settings.learning_rate)] if tables else []
        epoch = gradient_epoch(losses, adam, *lazy)
        memory = TorchState(adam, *lazy, others=averaged), GeneratorState(random), steps
        return Stage(
            name, epoch, settings.epochs, settings.patience, by_accuracy=True, stateful=memory
        )


def _clip(weights: list[nn.Parameter]) -> None:
    nn.utils.clip_grad_norm_(weights, _LONGEST_GRADIENT)
