"""Objects with a `state_dict`, from which an interrupted stage resumes exactly."""

import json
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.utils.arrays import Arrays, array_of_text, text_of_array


class Stateful(Protocol):
    def state_dict(self) -> Arrays:
        """The state as arrays.

        They may be views, since they are written out before the next step.
        """

    def load_state_dict(self, state: Arrays) -> None: ...


class ArrayState:
    """Arrays that a stage updates in place."""

    def __init__(self, *arrays: NDArray[Any]) -> None:
        self._arrays = {str(number): array for number, array in enumerate(arrays)}

    def state_dict(self) -> Arrays:
        return self._arrays

    def load_state_dict(self, state: Arrays) -> None:
        for name, array in self._arrays.items():
            array[...] = state[name]


class StepCounter(ArrayState):
    """Counts the steps or epochs that a stage has taken."""

    def __init__(self) -> None:
        self._taken = np.zeros(1, np.int64)
        super().__init__(self._taken)

    @property
    def taken(self) -> int:
        return int(self._taken[0])

    def __next__(self) -> int:
        """Count a step, and return its index from 0."""
        self._taken += 1
        return self.taken - 1


class GeneratorState:
    def __init__(self, random: np.random.Generator) -> None:
        self._bits = random.bit_generator

    def state_dict(self) -> Arrays:
        return {"generator": array_of_text(json.dumps(self._bits.state))}

    def load_state_dict(self, state: Arrays) -> None:
        self._bits.state = json.loads(text_of_array(state["generator"]))
