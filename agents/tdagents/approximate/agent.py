"""An agent whose value function is approximated from features."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import partial
from typing import Any, Self

import gymnasium as gym
import numpy as np

from tdagents.approximate.function import Architecture, Function
from tdagents.approximate.memory import USUAL_UNITS, checked_memory
from tdagents.approximate.parts import LARGEST_REWARD, NOW, TERMINATIONS, Settings
from tdagents.approximate.reading import Reader
from tdagents.core.batches import as_state
from tdagents.core.file_format import Record
from tdagents.core.schedules import NO_VALUES, is_drifting
from tdagents.core.settings import adjustable, fraction, optional
from tdagents.core.spaces import Spaces
from tdagents.core.states import StateNumbers, is_finite
from tdagents.core.validation import read_only
from tdagents.features import (
    Boxes,
    Features,
    Tiles,
    checked_features,
    describe_features,
    saved_features,
)
from tdagents.networks.network import ACTIVATIONS, Network, hidden_sizes
from tdagents.stepping import SteppingAgent
from tdenvs.arrays import Array, Floats
from tdenvs.errors import InputError, flag, one_of, whole_number

TRACES = ("accumulating", "dutch")


def check_linear(setting: str, agent: Any, has_step_size: bool) -> None:
    if agent.hidden or agent.memory:
        raise InputError(f"{setting} is for a linear model: give hidden=(), and no memory")
    if not has_step_size:
        raise InputError(f"{setting} needs a step size here: give learning_rate")


def check_dutch(agent: Any, learning_rate: Any, is_off_policy: bool) -> None:
    if is_off_policy:
        raise InputError("dutch traces are for on-policy learning: leave out traces=")
    has_cells = agent.features == "one-hot" or isinstance(agent.features, Boxes | Tiles)
    check_linear("traces='dutch'", agent, has_cells or learning_rate is not None)


class ApproximateAgent(SteppingAgent):
    """Its function is made once the size of a row is known, which may take a first observation."""

    gamma: float = adjustable(fraction)
    lam: float = adjustable(fraction)
    _usual_hidden: tuple[int, ...]
    _most_one_hot: float = np.inf

    def __init__(
        self,
        env: gym.Env[Any, Any] | Spaces,
        features: Features | None,
        hidden: int | Iterable[int] | None,
        activation: str,
        memory: bool | str,
        memory_units: int | None,
        memory_method: str,
        scale: bool,
        seed: int | None,
    ) -> None:
        super().__init__(env, seed)
        self.memory = checked_memory("memory", memory)
        if memory_units is None:
            memory_units = USUAL_UNITS.get(str(self.memory))
        elif not self.memory:
            raise InputError("memory_units needs a memory: add memory=True")
        self.memory_units = optional(partial(whole_number, low=1, high=4096))(
            "memory_units", memory_units
        )
        self.memory_method = one_of("memory_method", memory_method, ("rtrl", "one-step"))
        if memory_method != "rtrl" and not self.memory:
            raise InputError("memory_method needs a memory: add memory=True")
        chosen = self._usual_features() if features is None else features
        has_network = self.memory or (features is None and chosen != "one-hot")
        usual_hidden = self._usual_hidden if has_network else ()
        self.features = checked_features(chosen)
        self.hidden = hidden_sizes(usual_hidden if hidden is None else hidden)
        self.activation = one_of("activation", activation, ACTIVATIONS)
        self.scale = flag("scale", scale)
        self._architecture = Architecture(
            self.hidden, activation, self.memory, self.memory_units or 0, memory_method
        )
        self._reader = Reader(self.features, self.observation_space)
        self._function: Function | None = None
        self._last_termination = 0.0, 0, 0
        """The terminations so far, and the step and episode by which they had come."""

    @property
    def network(self) -> Network:
        """The value function's weights: `network.layers()` gives each layer's W and b."""
        return self._built().network

    @property
    def values(self) -> Floats:
        """The value of each state of a finite space."""
        if (numbers := self._reader.numbers) is None or self.memory:
            raise InputError("these observations are not a list of states: call value(...)")
        return read_only(self.value(numbers.observations(np.arange(numbers.count))))

    def value(self, observation: Any, state: Any = None, episode_start: Any = None) -> Any:
        """The predicted return from one observation, or from each in a batch.

        With `memory` it takes a state as `predict` does, and gives the next beside the value.
        """
        rows, single = self._reader.rows(observation)
        values, state = self._values(rows, state, episode_start)
        value = float(values[0]) if single else values
        return (value, state) if self.memory else value

    def _values(self, rows: Floats, state: Any, episode_start: Any) -> tuple[Floats, Any]:
        outputs, state = self._outputs(rows, state, episode_start, 0)
        return self._built().in_units(self._settings(), outputs[:, 0]), state

    def _outputs(
        self, rows: Floats, state: Any, episode_start: Any, wanted: int
    ) -> tuple[Floats, Any]:
        """The wanted function's outputs and the next state, which holds every function's memory."""
        functions = self._functions()
        if not self.memory:
            return functions[wanted].outputs(rows), None
        shape = len(rows), len(functions) * functions[0].state_size
        parts = np.hsplit(as_state(state, episode_start, (shape, np.float32))[0], len(functions))
        parts = list(map(np.ascontiguousarray, parts))
        outputs = [each.outputs(rows, part) for each, part in zip(functions, parts, strict=True)]
        return outputs[wanted], (np.hstack(parts),)

    def _function_to_teach(self) -> Function:
        function = self._built()
        function.watch_trace(self._watched is not None)
        return function

    def _last_td_error(self) -> float:
        return self._built().td_error

    def _last_traces(self) -> Floats:
        return self._built().watched_trace()

    def _check_values_exist(self) -> None:
        """Without discounting they drift for ever, unless episodes terminate."""
        f = self._built().parts
        if self._last_termination[0] != f.tally[TERMINATIONS]:
            self._last_termination = f.tally[TERMINATIONS], self.num_timesteps, self.num_episodes
        elif self.gamma == 1:
            _, step, episode = self._last_termination
            returns = self.episode_returns[::-1][: self.num_episodes - episode]
            value = abs(f.predictions[NOW] - self._settings().initial_value).max()
            if is_drifting(1, self.num_timesteps - step, returns, value, f.tally[LARGEST_REWARD]):
                raise InputError(NO_VALUES)

    def _usual_features(self) -> Features:
        space = self.observation_space
        if isinstance(space, gym.spaces.Box):
            return "numbers"
        if self.memory or not is_finite(space):
            return "flattened"
        is_small = StateNumbers(space).count <= self._most_one_hot
        return "one-hot" if is_small or isinstance(space, gym.spaces.Discrete) else "flattened"

    @abstractmethod
    def _settings(self) -> Settings:
        """The value function's, as they are now."""

    @abstractmethod
    def _build(self, reader: Reader) -> Function:
        """The value function, and anything else that needs the size of a row."""

    def _built(self) -> Function:
        if self._function is None:
            if self._reader.width is None:
                raise InputError("there is no model until the agent has seen an observation")
            with self._lock.held:
                self._function = self._function or self._build(self._reader)
        return self._function

    def _functions(self) -> list[Function]:
        return [self._built()]

    def _saved_settings(self) -> dict[str, Any]:
        return super()._saved_settings() | {"features": describe_features(self.features)}

    def _arrays(self) -> dict[str, Array]:
        return self._function.arrays() if self._function else {}

    def _state(self) -> dict[str, Any]:
        for function in self._functions() if self._function else ():
            function.take_up_weights()
        return super()._state() | {"width": self._function and self._reader.width}

    def _restore(self, record: Record) -> None:
        if (width := record.state["width"]) is not None:
            most = len(record.arrays["last_row"])
            self._reader.width = self._reader.width or whole_number("width", width, 1, most)
            self._built()
        super()._restore(record)
        for function in self._functions() if self._function else ():
            function.mark_weights()

    @classmethod
    def _blank(cls, record: Record, **given: Any) -> Self:
        features = saved_features(record.settings["features"], given.get("features"))
        return super()._blank(record, **given | {"features": features})
