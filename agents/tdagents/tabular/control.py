"""Q-learning, Sarsa and their kin: action values, and so a policy, learnt from experience."""

from typing import Any

import gymnasium as gym
import numpy as np

from tdagents.core.batches import draw_epsilon_greedy
from tdagents.core.schedules import Linear
from tdagents.core.settings import adjustable, fraction, optional, schedulable
from tdagents.core.spaces import Spaces
from tdagents.core.validation import read_only
from tdagents.tabular import behaviour
from tdagents.tabular.agent import TabularAgent, check_agreement
from tdagents.tabular.learner import DOUBLE_Q, EXPECTED_SARSA, ON_POLICY, Q_LEARNING, SARSA
from tdenvs.arrays import Floats, Ints

_NO_POLICY = np.empty((0, 0))
_FEW_ACTIONS = 256


class TabularControl(TabularAgent):
    """Acts ε-greedily. With no `learning_rate` or `exploration` (ε), each falls with the visits."""

    exploration: float | Linear | None = adjustable(optional(schedulable(fraction)))

    def __init__(
        self,
        env: gym.Env[Any, Any] | Spaces,
        *,
        gamma: float = 0.99,
        lam: float = 0.0,
        traces: str = "replacing",
        learning_rate: float | Linear | None = None,
        exploration: float | Linear | None = None,
        initial_value: Any = 0.0,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, gamma, lam, traces, 1, learning_rate, initial_value, seed)
        self._explore_by(exploration)

    def _explore_by(self, exploration: float | Linear | None) -> None:
        self._discrete_actions()
        self.exploration = exploration

    @property
    def action_values(self) -> Floats:
        """Q itself: a row per state and a column per action. Writing to it changes the agent.

        For `DoubleQLearning` it is a read-only mean of two tables, and assigning it sets both.
        """
        return read_only(self._table.Q) if len(self._pair) else self._table.Q

    @action_values.setter
    def action_values(self, values: Any) -> None:
        self._assign("action_values", values, self._table.Q)

    @property
    def policy(self) -> Ints:
        """The greedy action in each state."""
        table, rows = self._table, np.arange(self.states.count)
        return read_only(table.first_action + table.greedy(rows, table.masks(rows)))

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """The greedy action. Unless `deterministic`, it is ε-greedy."""
        table = self._table
        if action_masks is None and deterministic and isinstance(observation, int | np.integer):
            row = self.states.of(observation)
            if not table.ever_masked[row, column := int(table.Q[row].argmax())]:
                return table.first_action + column, None
        if isinstance(observation, int | np.integer) and table.n_actions <= _FEW_ACTIONS:
            column = self._column(self.states.of(observation), deterministic, action_masks)
            return table.first_action + column, None
        rows, single = self.states.of_batch(observation)
        masks = table.masks(rows, action_masks)
        if deterministic:
            return table.actions(table.greedy(rows, masks), single), None
        epsilon = behaviour.exploration(self._learner(), rows)
        columns = draw_epsilon_greedy(table.Q[rows], masks, epsilon, self._acting_rng)
        return table.actions(columns, single), None

    def _column(self, row: int, deterministic: bool, action_masks: Any) -> int:
        """What a batch of one would get, without the arrays, which take ten times as long."""
        table, columns = self._table, list(range(self._table.n_actions))
        if action_masks is not None or any(table.ever_masked[row].tolist()):
            columns = np.flatnonzero(table.masks(np.array([row]), action_masks)).tolist()
        draw = self._acting_rng.random
        if deterministic or draw() >= behaviour.exploration(self._learner(), row):
            Q = table.Q[row].tolist()
            best = max([Q[b] for b in columns])
            columns = [b for b in columns if not Q[b] < best]
        return columns[0 if deterministic else int(draw() * len(columns))]

    def _behaviour(self) -> tuple[float | None, float, Floats]:
        return self._value_now("exploration"), self._target_epsilon(), _NO_POLICY

    def _target_epsilon(self) -> float:
        return 0.0


class QLearning(TabularControl):
    """Q-learning with a table: off-policy TD control.

    ΔQ(i, a) = η (R + γ max_b Q(j, b) − Q(i, a)) (Watkins 1989).

    It learns the best policy's values, however it explores. With λ it is
    Watkins's Q(λ). The rule is `q_learning_error` in `tabular/rules.py`.

    Args:
        env: a Gymnasium environment with finitely many observations and `Discrete` actions.
        gamma: the discount γ.
        lam: λ, the decay of eligibility traces. At 0 there are none.
        traces: "replacing" or "accumulating".
        learning_rate: η, a constant or a `Linear` schedule. By default it falls with each visit.
        exploration: ε, a constant or a `Linear` schedule. By default it falls.
        initial_value: the first guess: a number, a value for each state, or the whole table.
    """

    _rule = Q_LEARNING


class Sarsa(TabularControl):
    """Sarsa with a table: on-policy TD control.

    ΔQ(i, a) = η (R + γ Q(j, b) − Q(i, a)) (Rummery and Niranjan 1994).

    It learns the values of the policy that it follows, exploring included.
    The rule is `sarsa_error`, or with `n_steps` `n_step_error`, in `tabular/rules.py`.
    The settings are those of `QLearning`, and these.

    Args:
        traces: also "dutch", which gives true online Sarsa(λ).
        n_steps: the rewards in a target before it bootstraps.
    """

    _rule = SARSA

    def __init__(
        self,
        env: gym.Env[Any, Any] | Spaces,
        *,
        gamma: float = 0.99,
        lam: float = 0.0,
        traces: str = "replacing",
        n_steps: int = 1,
        learning_rate: float | Linear | None = None,
        exploration: float | Linear | None = None,
        initial_value: Any = 0.0,
        seed: int | None = None,
    ) -> None:
        TabularAgent.__init__(
            self, env, gamma, lam, traces, n_steps, learning_rate, initial_value, seed
        )
        self._explore_by(exploration)

    def _target_epsilon(self) -> float:
        return ON_POLICY


class ExpectedSarsa(TabularControl):
    """Sarsa without the noise of drawing the next action b.

    ΔQ(i, a) = η (R + γ Σ_b π(b | j) Q(j, b) − Q(i, a)) (van Seijen et al. 2009).

    π is its own ε-greedy policy, unless `target_exploration` gives π another ε: at 0 it is
    Q-learning. The rule is `expected_sarsa_error` in `tabular/rules.py`.
    The other settings are those of `QLearning`.
    """

    _rule = EXPECTED_SARSA
    target_exploration: float | None = adjustable(optional(fraction), check_agreement)

    def __init__(
        self,
        env: gym.Env[Any, Any] | Spaces,
        *,
        gamma: float = 0.99,
        lam: float = 0.0,
        traces: str = "replacing",
        learning_rate: float | Linear | None = None,
        exploration: float | Linear | None = None,
        target_exploration: float | None = None,
        initial_value: Any = 0.0,
        seed: int | None = None,
    ) -> None:
        TabularAgent.__init__(self, env, gamma, lam, traces, 1, learning_rate, initial_value, seed)
        self._explore_by(exploration)
        self.target_exploration = target_exploration

    def _target_epsilon(self) -> float:
        return ON_POLICY if self.target_exploration is None else self.target_exploration


class DoubleQLearning(TabularControl):
    """Q-learning without the upward bias of a maximum.

    ΔA(i, a) = η (R + γ B(j, argmax_b A(j, b)) − A(i, a)) (van Hasselt 2010).

    A coin decides which of two tables is A. The maximum of noisy estimates is too high, so one
    table chooses the action and the other values it.
    The rule is `double_q_error` in `tabular/rules.py`.
    The settings are those of `QLearning`, but it has no traces.
    """

    _rule = DOUBLE_Q

    @property
    def tables(self) -> Floats:
        """The two tables, read-only. It acts on their mean."""
        return read_only(self._pair)
