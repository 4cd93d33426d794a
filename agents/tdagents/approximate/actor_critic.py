"""The actor-critic: a critic learns values by TD(λ), and its errors teach the actor a policy."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from tdagents.approximate.actor import (
    GAUSSIAN,
    LEAST_DEVIATION,
    OF_1983,
    SOFTMAX,
    Actor,
    actor_critic_step,
)
from tdagents.approximate.controller import CELL_SHARE, Controller
from tdagents.approximate.function import Function
from tdagents.approximate.packed import Packed
from tdagents.approximate.parts import FIRST, Settings, StepShare
from tdagents.approximate.reading import Reader
from tdagents.core.batches import draw
from tdagents.core.schedules import SCHEDULED, Linear
from tdagents.core.settings import adjustable, fraction, optional, schedulable
from tdagents.core.spaces import Spaces
from tdagents.features import Features, Tiles
from tdenvs.arrays import Array, Floats
from tdenvs.compiled.direct import Direct
from tdenvs.compiled.random import new_stream
from tdenvs.errors import InputError, flag, positive_number, real_number

_CRITIC_SHARE = StepShare(0.7, 1000.0, 0.5, of_mean=0.0, of_latest=1.0)
_ACTOR_SHARE = StepShare(0.015, 1000.0, 0.5, of_mean=1.0, of_latest=1.0)
"""Here the share is the change in log π for a TD error of the usual size."""
_CELL_ACTOR_SHARE = StepShare(0.2, 100.0, 0.5)
ENTROPY = {SOFTMAX: 0.03, GAUSSIAN: 0.01, OF_1983: 0.0}
_USUAL_LAM = 0.8
_MOST_TILED = 8  # numbers in an observation


def _step_sizes(name: str, value: Any) -> float | tuple[float, ...]:
    if isinstance(value, list | tuple) and len(value) == 2:
        return tuple(positive_number(name, each) for each in value)
    return positive_number(name, value)


def _agree(agent: Any, settings: Mapping[str, Any]) -> None:
    if not agent._is_of_1983:
        return
    if settings["lam"] != _USUAL_LAM:
        raise InputError("the program of 1983 has no lam: give actor_decay and critic_decay")
    if settings.get("learning_rate") or agent.hidden or agent.memory:
        raise InputError(
            "actor_rate, critic_rate and the decays choose the linear program of 1983: "
            "for a network or a memory, leave them out and use learning_rate and lam"
        )


class ActorCritic(Controller):
    """Policy-gradient control, for `Discrete` or `Box` actions.

    Δw = α δ e for the critic, and Δθ = α δ e with e ← γλ e + ∇ log π(a | s) for the actor.

    The policy is a softmax for Discrete actions, and a Gaussian for a Box. The rule is
    `actor_critic_step` in `approximate/actor.py`. It takes the settings below, and those of
    `QLambda` other than `traces` and `exploration`.

    Args:
        learning_rate: a constant α for both, or a pair: the actor's and the critic's.
        entropy: the pull towards a random policy. By default it is 0.03 for a softmax and 0.01
            for a Gaussian, or 0 with a learning_rate.
        actor_rate: the actor's step size in Barto, Sutton and Anderson (1983). Giving it, or any
            of the next three, chooses their linear program.
        critic_rate: their critic's step size.
        actor_decay: the decay of their actor's trace.
        critic_decay: the decay of their critic's trace.
        initial_value: the critic's first guess. By default it is 0. In the 1983 program, if the
            first reward is positive, it is the value of getting that for ever.
    """

    lam: float = adjustable(fraction, _agree)
    learning_rate: Any = adjustable(optional(schedulable(_step_sizes)), _agree)
    entropy: float | None = adjustable(optional(fraction))
    initial_value: float | None = adjustable(optional(real_number))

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
        lam: float = _USUAL_LAM,
        learning_rate: float | tuple[float, float] | Linear | None = None,
        entropy: float | None = None,
        initial_value: float | None = None,
        scale: bool = True,
        averaging: bool | None = None,
        actor_rate: float | None = None,
        critic_rate: float | None = None,
        actor_decay: float | None = None,
        critic_decay: float | None = None,
        seed: int | None = None,
    ) -> None:
        of_1983 = actor_rate, critic_rate, actor_decay, critic_decay
        self._is_of_1983 = any(setting is not None for setting in of_1983)
        hidden = () if hidden is None and self._is_of_1983 else hidden
        super().__init__(
            env, features, hidden, activation, memory, memory_units, memory_method, scale, seed
        )
        self.gamma, self.lam, self.learning_rate = gamma, lam, learning_rate
        self.entropy, self.initial_value = entropy, initial_value
        is_plain = learning_rate is not None or self._is_of_1983
        self.averaging = not is_plain if averaging is None else flag("averaging", averaging)
        if self._is_of_1983:
            self._step_size_name = "critic_rate"
            actor_rate = 2.0 if actor_rate is None else actor_rate
            critic_rate = 0.5 if critic_rate is None else critic_rate
            actor_decay = 0.8 if actor_decay is None else actor_decay
            critic_decay = min(0.8, self.gamma) if critic_decay is None else critic_decay
        self.actor_rate, self.critic_rate = actor_rate, critic_rate
        self.actor_decay, self.critic_decay = actor_decay, critic_decay
        self._policy = self._new_policy()
        if self._reader.width:
            self._settings()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """A draw from the actor's policy, or if `deterministic` its likeliest action."""
        rows, single = self._reader.rows(observation)
        outputs, state = self._outputs(rows, state, episode_start, 1)
        if self._policy.kind == GAUSSIAN:
            means, u = np.hsplit(outputs, 2)
            if not deterministic:
                means = self._acting_rng.normal(means, np.logaddexp(0, u) + LEAST_DEVIATION)
            centre, reach, low, high = self._policy.ranges
            actions = np.clip(centre + reach * means, low, high).astype(self.action_space.dtype)
            actions = actions.reshape(len(rows), *self._action_shape)
            return actions[0] if single else actions, state
        preferences = np.where(self._masks(observation, rows, action_masks), outputs, -np.inf)
        if deterministic:
            return self._as_actions(preferences.argmax(axis=1), single), state
        weights = np.exp(preferences - preferences.max(axis=1, keepdims=True))
        return self._as_actions(draw(weights, self._acting_rng), single), state

    def _new_policy(self) -> Actor:
        space = self.action_space
        ranges: Floats = np.empty((4, 0))
        if isinstance(space, spaces.Box) and space.dtype.kind == "f" and not self._is_of_1983:
            ranges, self._action_shape = _ranges(space), space.shape
            kind, n_parts, n_outputs = GAUSSIAN, ranges.shape[1], 2 * ranges.shape[1]
        elif isinstance(space, spaces.Discrete) or self._is_of_1983:
            self._first_action, n_parts = int(self._discrete_actions().start), 1
            kind, n_outputs = OF_1983 if self._is_of_1983 else SOFTMAX, spaces.flatdim(space)
        else:
            raise InputError(
                f"ActorCritic needs Discrete actions or a Box of real numbers, not {space}: "
                "gymnasium.wrappers.TransformAction can convert them"
            )
        stream = new_stream(np.random.default_rng([self.seed, 4]))
        action, score, pull, size = map(np.zeros, (n_parts, n_outputs, n_outputs, 1))
        return Actor(kind, 0.0, ranges, action, score, pull, size, stream)

    def _usual_features(self) -> Features:
        features, width = super()._usual_features(), math.prod(self.observation_space.shape or ())
        is_tiled = self._is_of_1983 and features == "numbers" and width <= _MOST_TILED
        return Tiles(6 if width <= 4 else 3) if is_tiled else features

    def _settings(self) -> Settings:
        return self._both_settings()[0]

    def _both_settings(self) -> tuple[Settings, Settings]:
        """The critic's and the actor's."""
        if self._is_of_1983:
            return self._settings_of_1983()
        has_cells, rate = (
            self._built().parts.trace.is_sparse,
            self._value_now("learning_rate") or SCHEDULED,
        )
        shares = (CELL_SHARE, _CELL_ACTOR_SHARE) if has_cells else (_CRITIC_SHARE, _ACTOR_SHARE)
        alpha, beta = rate if isinstance(rate, tuple) else (rate, rate)
        critic = Settings(self.gamma, self.lam, beta, shares[0], self.initial_value or 0.0)
        return critic, Settings(self.gamma, self.lam, alpha, shares[1])

    def _settings_of_1983(self) -> tuple[Settings, Settings]:
        """The paper's traces are running means, so a feature enters with the weight 1 − decay."""
        n, gamma = self._built().parts.encoder.n_active, max(self.gamma, 1e-9)
        d = real_number("actor_decay", self.actor_decay, 0, 0.999)
        decay = real_number("critic_decay", self.critic_decay, 0, 0.999)
        alpha = positive_number("actor_rate", self.actor_rate) * (1 - d) / n
        beta = positive_number("critic_rate", self.critic_rate) * (1 - decay) / n
        critic = Settings(gamma, decay / gamma, beta, CELL_SHARE, self.initial_value or 0.0)
        return critic, Settings(1.0, d, alpha, CELL_SHARE)

    def _build(self, reader: Reader) -> Function:
        encoder, rng = self._encoder(reader), np.random.default_rng([self.seed, 3])
        shape, n_outputs = self._architecture, len(self._policy.score)
        self._actor = Function(
            encoder, shape, n_outputs, rng, False, self.averaging, output_gain=0.1
        )
        return Function(encoder, shape, 1, rng, self.scale and bool(self.hidden), self.averaging)

    def _functions(self) -> list[Function]:
        return [self._built(), self._actor]

    def _bind_kernel(self) -> Direct:
        usual = ENTROPY[self._policy.kind] if self.learning_rate is None else 0.0
        policy = self._policy._replace(entropy=usual if self.entropy is None else self.entropy)
        (of_critic, of_actor), (critic, actor) = self._both_settings(), self._functions()
        fixed = of_critic, critic.parts, of_actor, actor.parts, policy, self._row, self._allowed
        return Direct(actor_critic_step, Packed(fixed), examples=(0.0, 0))

    def _get_ready(self, reward: float, mark: int) -> Any:
        awaits_reward = self._is_of_1983 and self.initial_value is None
        if awaits_reward and mark != FIRST:  # an early end must disappoint
            self.initial_value = max(reward, 0) / max(1 - self.gamma, 0.001)
        ready = super()._get_ready(reward, mark)
        if awaits_reward and mark == FIRST:
            self._ready = None  # come here again with the first reward
        return ready

    def _action_reader(self) -> Callable[[], Any]:
        action = self._policy.action
        if self._policy.kind == GAUSSIAN:
            return partial(action.reshape(self._action_shape).astype, self.action_space.dtype)
        first = self._first_action
        return lambda: first + int(action.item())

    def _arrays(self) -> dict[str, Array]:
        if self._function is None:
            return {}
        policy, actor = self._policy, self._actor
        own = actor.network.arrays(prefix="actor.") if self._is_of_1983 else actor.arrays("actor.")
        own |= {"actor.size": policy.error_size, "actor.stream": policy.stream}
        return super()._arrays() | own


def _ranges(space: spaces.Box) -> Floats:
    """As `Actor.ranges`. Where the space is unbounded, the outputs −1 to 1 span 2 near 0."""
    low, high = (bound.ravel().astype(float) for bound in (space.low, space.high))
    centre, reach, is_bounded = np.clip(0, low + 1, high - 1), np.ones(len(low)), high - low < 1e30
    reach[is_bounded] = (high - low)[is_bounded] / 2
    centre[is_bounded] = (low + reach)[is_bounded]
    return np.array([centre, reach, low, high])
