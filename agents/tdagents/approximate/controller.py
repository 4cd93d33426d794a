"""An agent that improves its own policy: one compiled call for each step of the environment."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy import ndarray

from tdagents.approximate.agent import ApproximateAgent
from tdagents.approximate.function import Function
from tdagents.approximate.parts import CUT_SHORT, FIRST, NEXT, TERMINAL, StepShare
from tdagents.approximate.reading import Reader
from tdagents.core.batches import as_masks
from tdagents.errors import DivergenceError
from tdagents.networks.encoding import Encoder
from tdenvs.arrays import Array, Bools, Floats
from tdenvs.compiled.direct import Direct

_LARGEST_INPUT = 10.0
"""In standard deviations. A number that has hardly varied must not swamp the rest."""
_ADJUSTABLE = "gamma", "lam", "learning_rate", "exploration", "entropy", "initial_value"
CELL_SHARE = StepShare(1.0, 10.0, 0.5)
"""The targets of control keep moving, so it falls more slowly than a mean's."""
_Ready: TypeAlias = tuple[Floats, Callable[[dict[str, Any]], Any], Direct, Callable[[], Any]]
"""What every step needs, at the cost of one look-up."""


class Controller(ApproximateAgent):
    """A subclass gives a kernel, which reads `_row` and `_allowed` and chooses the next action."""

    _usual_hidden = (64, 64)
    _most_one_hot = 10_000
    _step_size_name = "learning_rate"
    _bound_settings: list[Any] | None = None
    _ready: _Ready | None = None

    @abstractmethod
    def _bind_kernel(self) -> Direct:
        """(reward, mark) -> the TD error, with the settings as they are now."""

    @abstractmethod
    def _action_reader(self) -> Callable[[], Any]:
        """Gives the action that the kernel chose last, as the environment takes it."""

    def _encoder(self, reader: Reader) -> Encoder:
        """Also makes the room that depends on it."""
        encoder = reader.encoder(self.scale, _LARGEST_INPUT)
        n_actions = (
            int(self.action_space.n) if isinstance(self.action_space, spaces.Discrete) else 0
        )
        self._row, self._allowed = np.zeros(len(encoder.adapts)), np.ones(n_actions, bool)
        n_states = encoder.n_features if reader.features == "one-hot" else 0
        self._ever_masked, self._has_masked = np.zeros((n_states, n_actions), bool), False
        return encoder

    def _masks(self, observation: Any, rows: Floats, given: Any) -> Bools:
        """Given none, one-hot states avoid what was masked there: it has never been tried."""
        given = _mask_within(observation) if given is None else given
        if given is not None or not len(self._ever_masked):
            return as_masks(given, len(rows), len(self._allowed))
        masked = self._ever_masked[rows[:, 0].astype(int)]
        return np.asarray(~masked | masked.all(axis=1, keepdims=True))

    def _as_actions(self, columns: Array, single: bool) -> Any:
        actions = self._discrete_actions().start + columns
        return int(actions[0]) if single else actions.astype(self.action_space.dtype)

    def _learn_a_while(self, max_steps: int, max_episodes: int) -> None:
        self._last_good: list[tuple[Function, list[Array]]] = []
        try:
            super()._learn_a_while(max_steps, max_episodes)
        finally:
            self._ready = None  # a copy of the agent must not read this one's arrays
            are_sound = [function.end_learning(kept, True) for function, kept in self._last_good]
        if not all(are_sound):
            raise self._failure()
        self._check_values_exist()

    def _begin_episode(self, observation: Any, info: dict[str, Any]) -> Any:
        return self._step(0.0, observation, FIRST, info)

    def _learn_step(
        self,
        reward: float,
        observation: Any,
        terminated: bool,
        truncated: bool,
        info: dict[str, Any],
    ) -> Any:
        mark = TERMINAL if terminated else CUT_SHORT if truncated else NEXT
        return self._step(reward, observation, mark, info)

    def _step(self, reward: float, observation: Any, mark: int, info: dict[str, Any]) -> Any:
        numbers = 0.0 if mark == TERMINAL else self._reader.row(observation)
        row, read_mask, kernel, read_action = self._ready or self._get_ready(reward, mark)
        row[...] = numbers
        if mark != TERMINAL:
            mask = read_mask(info)
            if mask is None and type(observation) is not ndarray:
                mask = _mask_within(observation)
            if mask is not None or self._has_masked:
                self._note_mask(mask, mark)
        self._td_error = td_error = kernel(reward, mark)
        if td_error != td_error:
            self._reader.check_finite(row[None])
            raise self._failure()
        return read_action()

    def _get_ready(self, reward: float, mark: int) -> _Ready:
        """At the first step of a while, since only an observation may tell the size of a row."""
        if not self._last_good:
            self._function_to_teach()
            self._last_good = [(each, each.begin_learning()) for each in self._functions()]
        self._take_up_settings()
        self._ready = self._row, self._action_mask, self._kernel, self._action_reader()
        return self._ready

    def _take_up_settings(self) -> None:
        """Binding a kernel takes as long as a hundred steps, so it is done only after a change."""
        names = [name for name in _ADJUSTABLE if hasattr(self, name)]
        settings = [self._watched is None, *map(self._value_now, names)]
        if settings != self._bound_settings:
            self._kernel, self._bound_settings = self._bind_kernel(), settings

    def _last_td_error(self) -> float:
        return float(self._td_error)

    def _note_mask(self, mask: Any, mark: int) -> None:
        self._has_masked = mask is not None
        if mask is None or not len(self._allowed) or (mark == CUT_SHORT and not np.any(mask)):
            self._allowed[:] = True
            return
        is_plain = np.shape(mask) == self._allowed.shape and np.count_nonzero(mask)
        self._allowed[:] = mask if is_plain else as_masks(mask, 1, len(self._allowed))[0]
        if len(self._ever_masked):
            self._ever_masked[int(self._row[0])] |= ~self._allowed

    def _failure(self) -> DivergenceError:
        self._under_way = False
        for function, snapshot in self._last_good:
            function.end_learning(snapshot, False)
        return self._diverged(self._step_size_name)

    def _arrays(self) -> dict[str, Array]:
        return super()._arrays() | ({"ever_masked": self._ever_masked} if self._function else {})


def _mask_within(observation: Any) -> Any:
    """PettingZoo's and RLlib's environments put the mask in the observation."""
    return observation.get("action_mask") if isinstance(observation, Mapping) else None
