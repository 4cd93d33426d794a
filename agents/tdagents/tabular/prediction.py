"""Tabular TD(λ): the values of a given policy, learnt from experience."""

from typing import Any, Self

import gymnasium as gym
import numpy as np

from tdagents.core.file_format import Record
from tdagents.core.policies import Policy, saved_policy
from tdagents.core.schedules import Linear
from tdagents.core.spaces import Spaces
from tdagents.core.validation import read_only
from tdagents.tabular.agent import TabularAgent
from tdagents.tabular.learner import ON_POLICY, TD
from tdenvs.arrays import Array, Floats


class TabularTD(TabularAgent):
    """TD(λ) with a table: it predicts the values of a given policy.

    ΔU(i) = η (R + γ U(j) − U(i)), shared by λ among the states before i (Sutton 1988).

    The rule is `td_error`, or with `n_steps` `n_step_error`, in `tabular/rules.py`.

    Args:
        env: a Gymnasium environment with finitely many observations.
        policy: an action for each state, a row of probabilities for each, a function of the
            observation, or an agent. By default it is uniform.
        gamma: the discount γ.
        lam: λ, the decay of eligibility traces. At 0 there are none.
        traces: "replacing", "accumulating", or "dutch", which gives true online TD(λ).
        n_steps: the rewards in a target before it bootstraps.
        learning_rate: η, a constant or a `Linear` schedule. By default it falls with each visit.
        initial_value: the first guess: a number, or a value for each state.
    """

    _rule = TD

    def __init__(
        self,
        env: gym.Env[Any, Any] | Spaces,
        *,
        policy: Any = None,
        gamma: float = 1.0,
        lam: float = 0.0,
        traces: str = "replacing",
        n_steps: int = 1,
        learning_rate: float | Linear | None = None,
        initial_value: Any = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, lam, traces, n_steps, learning_rate, initial_value, seed)
        self._policy = Policy(policy, self.observation_space, self.action_space)
        given = self._policy.given
        self._shown = np.array(given) if isinstance(given, np.ndarray | list) else given
        self._asks = self._policy.is_code or not isinstance(self.action_space, gym.spaces.Discrete)

    @property
    def policy(self) -> Any:
        """The policy, as it was given. A table is a read-only copy."""
        return read_only(self._shown) if isinstance(self._shown, np.ndarray) else self._shown

    @property
    def compiled(self) -> bool:
        return super().compiled and not self._asks

    def _begin_episode(self, observation: Any, info: dict[str, Any]) -> Any:
        action = super()._begin_episode(observation, info)
        if self._asks:
            return self._policy.action(observation, self._action_mask(info), self.rng)
        return action

    def _learn_step(
        self,
        reward: float,
        observation: Any,
        terminated: bool,
        truncated: bool,
        info: dict[str, Any],
    ) -> Any:
        action = super()._learn_step(reward, observation, terminated, truncated, info)
        if self._asks and not (terminated or truncated):
            return self._policy.action(observation, self._action_mask(info), self.rng)
        return action

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """The policy's action. If `deterministic`, it is the first of the likeliest."""
        if action_masks is None and self._table.ever_masked.any():
            action_masks = self._table.masks(self.states.of_batch(observation)[0])
        rng = None if deterministic else self._acting_rng
        return self._policy.actions(observation, action_masks, rng), None

    def _behaviour(self) -> tuple[float | None, float, Floats]:
        rows = self._policy.probabilities
        return None, ON_POLICY, np.ones((1, self._table.n_actions)) if rows is None else rows

    def _saved_settings(self) -> dict[str, Any]:
        return super()._saved_settings() | {"policy": self._policy.describe()}

    def _arrays(self) -> dict[str, Array]:
        return super()._arrays() | self._policy.arrays()

    def _restore(self, record: Record) -> None:
        super()._restore(record.with_defaults(self._policy.arrays()))

    @classmethod
    def _blank(cls, record: Record, **given: Any) -> Self:
        return super()._blank(record, **saved_policy(record, given))
