"""Sarsa(λ) and Q(λ): action values from features, with a linear model or a network."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from tdagents.approximate.agent import TRACES, check_dutch
from tdagents.approximate.control import Behaviour, control_step, exploration
from tdagents.approximate.controller import CELL_SHARE, Controller
from tdagents.approximate.function import Function
from tdagents.approximate.packed import Packed
from tdagents.approximate.parts import STEPS, Settings, StepShare
from tdagents.approximate.reading import Reader
from tdagents.core.batches import draw_epsilon_greedy
from tdagents.core.schedules import SCHEDULED, Linear
from tdagents.core.settings import adjustable, fraction, optional, schedulable
from tdagents.core.spaces import Spaces
from tdagents.features import Features
from tdenvs.arrays import Array, Floats
from tdenvs.compiled.direct import Direct
from tdenvs.compiled.random import new_stream
from tdenvs.errors import flag, one_of, positive_number, real_number

_NETWORK_SHARE = StepShare(0.5, 1000.0, 0.5, of_mean=0.0, of_latest=1.0)
_HALVING_STEPS = 2000.0


def _agree(agent: Any, settings: Mapping[str, Any]) -> None:
    if agent.traces == "dutch":
        check_dutch(agent, settings["learning_rate"], agent._is_off_policy)


class ActionValueAgent(Controller):
    """Acts ε-greedily on Q(s, a), which has an output for each action. See `QLambda`."""

    _is_off_policy: ClassVar[bool]
    learning_rate: Any = adjustable(optional(schedulable(positive_number)), _agree)
    exploration: Any = adjustable(optional(schedulable(fraction)))
    initial_value: float = adjustable(real_number)

    def __init__(
        self,
        env: gym.Env[Any, Any] | Spaces,
        *,
        features: Features | None = None,
        hidden: int | Iterable[int] | None = None,
        activation: str = "layer-norm",
        memory: bool | str = False,
        memory_units: int | None = None,
        memory_method: str = "rtrl",
        gamma: float = 0.99,
        lam: float = 0.8,
        traces: str = "accumulating",
        learning_rate: float | Linear | None = None,
        exploration: float | Linear | None = None,
        initial_value: float = 0.0,
        scale: bool = True,
        averaging: bool | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(
            env, features, hidden, activation, memory, memory_units, memory_method, scale, seed
        )
        self._first_action = int(self._discrete_actions().start)
        self.exploration, self.traces = exploration, one_of("traces", traces, TRACES)
        self.gamma, self.lam, self.learning_rate = gamma, lam, learning_rate
        self.initial_value = initial_value
        self.averaging = (
            learning_rate is None if averaging is None else flag("averaging", averaging)
        )
        self._choice, self._stream = np.zeros(1, np.int64), new_stream(self.rng)
        if self._reader.width:
            self._built()

    def q_values(self, observation: Any, state: Any = None, episode_start: Any = None) -> Any:
        """Q(s, a) for each action, in one observation or a batch. A state is as for `value`."""
        rows, single = self._reader.rows(observation)
        Q, state = self._action_values(rows, state, episode_start)
        Q = Q[0] if single else Q
        return (Q, state) if self.memory else Q

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The greedy action. Unless `deterministic`, it explores as it does in training."""
        rows, single = self._reader.rows(observation)
        Q, state = self._action_values(rows, state, episode_start)
        masks = self._masks(observation, rows, action_masks)
        if deterministic:
            return self._as_actions(np.where(masks, Q, -np.inf).argmax(axis=1), single), state
        epsilon = exploration(self._behaviour(), self._built().parts.tally[STEPS])
        columns = draw_epsilon_greedy(Q, masks, epsilon, self._acting_rng)
        return self._as_actions(columns, single), state

    def _action_values(self, rows: Floats, state: Any, episode_start: Any) -> tuple[Floats, Any]:
        outputs, state = self._outputs(rows, state, episode_start, 0)
        return self._built().in_units(self._settings(), outputs), state

    def _values(self, rows: Floats, state: Any, episode_start: Any) -> tuple[Floats, Any]:
        Q, state = self._action_values(rows, state, episode_start)
        return np.where(self._masks(None, rows, None), Q, -np.inf).max(axis=1), state

    def _settings(self) -> Settings:
        share = CELL_SHARE if self._built().parts.trace.is_sparse else _NETWORK_SHARE
        rate, is_dutch = self._value_now("learning_rate") or SCHEDULED, self.traces == "dutch"
        return Settings(self.gamma, self.lam, rate, share, self.initial_value, is_dutch=is_dutch)

    def _behaviour(self) -> Behaviour:
        epsilon = SCHEDULED if self.exploration is None else self._value_now("exploration")
        # A table must try each of its entries, and features share what they learn.
        halving = max(_HALVING_STEPS, 10.0 * self._ever_masked.size)
        return Behaviour(self._is_off_policy, epsilon, halving, self._choice, self._stream)

    def _build(self, reader: Reader) -> Function:
        encoder, rng = self._encoder(reader), np.random.default_rng([self.seed, 3])
        options = self.scale and bool(self.hidden), self.averaging
        return Function(encoder, self._architecture, len(self._allowed), rng, *options)

    def _bind_kernel(self) -> Direct:
        fixed = self._settings(), self._built().parts, self._behaviour(), self._row, self._allowed
        return Direct(control_step, Packed(fixed), examples=(0.0, 0))

    def _action_reader(self) -> Callable[[], Any]:
        first, choice = self._first_action, self._choice
        return lambda: first + choice.item()

    def _arrays(self) -> dict[str, Array]:
        return super()._arrays() | {"stream": self._stream}


class SarsaLambda(ActionValueAgent):
    """Sarsa(λ) with features or a network: on-policy control.

    Δw = α (R + γ Q(s′, a′) − Q(s, a)) e, where e ← γλ e + ∇Q(s, a) (Rummery and Niranjan 1994).

    It learns the values of the policy that it follows, exploring included.
    The rule is `control_step` in `approximate/control.py`. The settings are those of `QLambda`,
    and for a linear model `traces="dutch"` gives true online Sarsa(λ).
    """

    _is_off_policy = False


class QLambda(ActionValueAgent):
    """Watkins's Q(λ) with features or a network: off-policy control.

    Δw = α (R + γ max_b Q(s′, b) − Q(s, a)) e, where e ← γλ e + ∇Q(s, a) (Watkins 1989).

    It learns the greedy policy's values, and cuts its trace when it explores.
    The rule is `control_step` in `approximate/control.py`.

    Args:
        env: a Gymnasium environment with `Discrete` actions.
        features: as for `TDLambda`. By default a small finite space is one-hot, and any other
            observation is flattened for a network.
        hidden: the units in each hidden layer, or () for a linear model. By default it is linear
            for one-hot features and for any that are given, and otherwise has two layers of 64.
        activation: "layer-norm", "relu", "tanh" or "sigmoid".
        memory: True puts recurrent trace units before the network, and "elman" Elman's units.
        memory_units: by default 32 trace units, or 16 of Elman's.
        memory_method: "rtrl", or "one-step", which leaves out all but the last step's gradient.
        gamma: the discount γ.
        lam: λ, the decay of the eligibility trace.
        traces: "accumulating". Only `SarsaLambda` also takes "dutch".
        learning_rate: α, a constant or a `Linear` schedule. By default each step works it out.
        exploration: ε, a constant or a `Linear` schedule. By default it falls.
        initial_value: added to every value.
        scale: whether real-valued features, and a network's outputs, are kept to a size of about 1.
        averaging: whether `predict` and `value` use the running mean of the weights. By default
            they do, unless `learning_rate` is given.
    """

    _is_off_policy = True
