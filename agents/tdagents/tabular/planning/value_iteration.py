"""Value iteration: the optimal values and policy of an MDP, from its transition table."""

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Self

import gymnasium as gym
import numpy as np

from tdagents.core.agent import GymAgent
from tdagents.core.file_format import Record
from tdagents.core.policies import Policy
from tdagents.core.settings import adjustable, fraction
from tdagents.core.spaces import Spaces
from tdagents.core.validation import read_only
from tdagents.runtime.interrupts import uninterrupted
from tdagents.runtime.locks import exclusive
from tdagents.tabular.planning.bellman import MDP, best
from tdagents.tabular.planning.routes import terminal_states
from tdagents.tabular.planning.solver import Solution, solve
from tdagents.tabular.sources import read_table, table_owner, try_out
from tdagents.tabular.table import Table
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.errors import InputError, flag, one_of, real_number, whole_number
from tdenvs.tabular import ArrayEnv, Maze, PassiveMaze


class ValueIteration(GymAgent):
    """Exact values and the best policy, for an environment that has a transition table `P`.

    U(i) = max_a [R(i, a) + γ Σ_j M(i, a, j) U(j)]

    The rule is `MDP.sweep` in `tabular/planning/bellman.py`.

    Args:
        gamma: the discount γ.
        method: "fast", or the textbook's "sweeps": from U = R, all states at once.
        tolerance: with γ < 1, how far from exact the values may be. At 0 only rounding is left.
        max_sweeps: the textbook's sweeps raise an error if they need more.
        trust_table: whether to plan with `P` even where it may not describe the environment.
    """

    gamma: float = adjustable(fraction)
    method: str = adjustable(partial(one_of, choices=("fast", "sweeps")))
    tolerance: float = adjustable(partial(real_number, low=0))
    max_sweeps: int = adjustable(partial(whole_number, low=1))

    def __init__(
        self,
        env: gym.Env[Any, Any] | Spaces,
        *,
        gamma: float = 1.0,
        method: str = "fast",
        tolerance: float = 0.0,
        max_sweeps: int = 100_000,
        trust_table: bool = False,
        seed: int | None = None,
    ) -> None:
        super().__init__(env, seed)
        self._table = Table(self.observation_space, self._discrete_actions())
        self.states = self._table.states
        self.gamma, self.method = gamma, method
        self.tolerance, self.max_sweeps = tolerance, max_sweeps
        self.trust_table = flag("trust_table", trust_table)
        if self._env is not None:
            table_owner(self._env, self.trust_table)
        self.num_sweeps = 0
        self._is_solved = False
        self._best: Ints = np.zeros(self.states.count, np.int64)

    @classmethod
    def from_arrays(cls, M: Any, R: Any, terminals: Any = (), **settings: Any) -> Self:
        """Plan with `M[a][i, j]`, dense or sparse, and `R[i]`, `R[i, a]` or `R[a][i, j]`."""
        return cls(ArrayEnv(M, R, terminals), **settings)

    def learn(
        self,
        total_timesteps: int | None = None,
        *,
        episodes: int | None = None,
        callback: Callable[[Self], bool | None] | None = None,
        every: int | None = None,
        progress_bar: bool = False,
    ) -> Self:
        """Solve the problem. A budget is ignored, and the callback is called once, at the end."""
        self._learn_a_while(0, 0)
        if callback:
            callback(self)
        return self

    @property
    def action_values(self) -> Floats:
        """The value of taking each action in each state, and acting best from then on."""
        return read_only(self._solved().Q)

    @property
    def values(self) -> Floats:
        """The optimal value of each state."""
        return read_only(best(self._solved().Q))

    @property
    def policy(self) -> Ints:
        """An optimal action in each state."""
        return read_only(self._solved().first_action + self._best)

    def value(self, observation: Any) -> Any:
        """The optimal value of one observation, or of each in a batch."""
        return self._solved().value(observation)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """The optimal action, or if that is masked the best of the others."""
        table = self._solved()
        if action_masks is None and isinstance(observation, int | np.integer):
            return table.first_action + int(self._best[self.states.of(observation)]), None
        rows, single = self.states.of_batch(observation)
        columns = self._best[rows]
        if action_masks is not None:
            masks = table.masks(rows, action_masks)
            is_allowed = masks[np.arange(len(rows)), columns]
            columns = np.where(is_allowed, columns, table.greedy(rows, masks))
        return table.actions(columns, single), None

    def sweeps(self) -> Iterator[Floats]:
        """The values at the start, U = R, and after each of the textbook's sweeps."""
        problem, terminal, first = self._read()
        if self.gamma == 1:
            solve(problem)  # raises if the sweeps would never settle
        return (np.where(terminal, 0, U) for U in problem.sweeps(first, self.max_sweeps))

    def evaluate(self, policy: Any = None) -> Floats:
        """The exact value of each state under a policy, which is uniform by default.

        It is an action or a row of probabilities per state, a function, or an agent.
        """
        rows = Policy(policy, self.observation_space, self.action_space).as_table()
        problem, terminal, _ = self._read()
        return np.where(terminal, 0, solve(problem.following(rows)).action_values[:, 0])

    @exclusive
    def _learn_a_while(self, max_steps: int, max_episodes: int) -> None:
        problem, terminal, first = self._read()
        solution = solve(problem) if self.method == "fast" else self._by_sweeps(problem, first)
        with uninterrupted():
            self._table.Q = np.where(terminal[:, None], 0, solution.action_values)
            self._best, self.num_sweeps, self._is_solved = solution.policy, solution.sweeps, True

    def _by_sweeps(self, problem: MDP, first: Floats) -> Solution:
        # Undiscounted sweeps can run for ever, or settle on values that no policy earns.
        exact = solve(problem) if self.gamma == 1 else None
        count, U = deque(enumerate(problem.sweeps(first, self.max_sweeps)), maxlen=1)[0]
        Q = problem.action_values(U)
        if exact is None:
            return Solution(Q, Q.argmax(axis=1), count)
        if np.abs(best(exact.action_values) - U).max() > 1e7 * problem.precision(U):
            raise InputError(
                "sweeps from U = R settle on wrong values here: use the default method"
            )
        return Solution(Q, exact.policy, count)

    def _read(self) -> tuple[MDP, Bools, Floats]:
        """The environment's problem as it is now, its terminal states, and U = R."""
        world = table_owner(self.env, self.trust_table)
        table = read_table(world)
        if not self.trust_table:
            try_out(world)
        problem = MDP.from_table(table, self.gamma, self.tolerance, self._name)
        terminal, never_left = terminal_states(table)
        if never_left.any():
            problem = problem.stopped_in(never_left)
        first = np.zeros(table.n_states)
        if table.state_reward is not None:
            first = np.where(table.exits, 0, table.state_reward)
        return problem, terminal, first

    def _name(self, state: int) -> str:
        if isinstance(world := self.env.unwrapped, Maze | PassiveMaze):
            row, column = world.grid.cells[state] + 1
            return f"state {state} (row {row}, column {column})"
        return f"state {self.states.observations(np.array([state]))[0]}"

    def _solved(self) -> Table:
        if not self._is_solved:
            raise InputError("there are no values yet: call learn() first")
        return self._table

    def _arrays(self) -> dict[str, Array]:
        return {"action_values": self._table.Q, "policy": self._best}

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"solved": self._is_solved, "sweeps": self.num_sweeps}

    def _restore(self, record: Record) -> None:
        super()._restore(record)
        self._is_solved, self.num_sweeps = record.state["solved"], record.state["sweeps"]
