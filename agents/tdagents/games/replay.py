"""The recipe of the strongest player: TD(λ) targets, minibatches and a replay buffer."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from tdagents.files import Record
from tdagents.games.acting import game_of
from tdagents.games.search import Search
from tdagents.games.self_taught import LARGEST_WEIGHT, SelfTaughtPlayer
from tdagents.games.targets import Games, Samples, fit_targets, new_samples, play_for_targets
from tdagents.optimizers import new_optimizer
from tdagents.parallel import spread
from tdenvs.arrays import Array
from tdenvs.compiled.simd import aligned_zeros
from tdenvs.errors import InputError, positive_number, real_number, whole_number

_JOBS = 4  # a round's games are played in this many parts, beside the fitting
_GAMES_A_JOB = {False: 64, True: 16}  # without and with averaging over the dice


class ReplayTD(SelfTaughtPlayer):
    """Learns a game with dice by self-play, in two phases of planned length.

    First come `quick_games`, whose ordinary λ-returns are cheap and are used once. Then come
    `careful_games`, whose targets are averaged over the dice, kept in a buffer and used many
    times, while the step size falls to zero. The weights do not depend on the threads.

    Args:
        env: the game, its name, or any of its environments.
        hidden: the ReLU units in each hidden layer.
        learning_rate: Adam's step size in the first phase.
        lam: λ.
        exploration: the share of moves picked at random from those that are nearly best.
        reuse: how often a careful sample is used, on average.
        buffer_size: the careful samples that are kept. They are saved until the plan ends.
    """

    def __init__(
        self,
        env: Any = "backgammon",
        *,
        hidden: int | Iterable[int] = (256, 32),
        learning_rate: float = 1e-3,
        lam: float = 0.6,
        exploration: float = 0.1,
        quick_games: int = 1_000_000,
        careful_games: int = 200_000,
        reuse: int = 24,
        buffer_size: int = 500_000,
        threads: int = 1,
        seed: int | None = None,
    ) -> None:
        game, _ = game_of(env)
        super().__init__(game, hidden, "relu", "points", game.n_computed_inputs > 0, threads, seed)
        self.learning_rate = positive_number("learning_rate", learning_rate)
        self.lam = real_number("lam", lam, 0, 1)
        self.exploration = real_number("exploration", exploration, 0, 1)
        self.quick_games = whole_number("quick_games", quick_games)
        self.careful_games = whole_number("careful_games", careful_games, 1)
        self.reuse = whole_number("reuse", reuse, 1, 1000)
        self.buffer_size = whole_number("buffer_size", buffer_size, 1000, 10**7)
        self._optimizer = new_optimizer("adam", self.network.weights)
        self._gradient = aligned_zeros(len(self.network.weights))
        self._buffer = new_samples(self.buffer_size, self.network.sizes[-1])
        self._stored = self._fresh = 0
        """The samples put in the buffer in this phase, and in the last round."""
        self._student: Search | None = None

    @property
    def planned_games(self) -> int:
        return self.quick_games + self.careful_games

    def prepare(self) -> None:
        if self._student is None:
            self._student = Search(self.game, self.network.copy())
            self._play(0, 0, careful=False)
            self._fit(np.empty(0, np.int64))

    def _learn_a_round(self, max_turns: int, max_games: int) -> None:
        """New games are played with the present weights, while a copy learns from earlier ones."""
        first, careful = self.num_episodes, self.num_episodes >= self.quick_games
        if first >= self.planned_games:
            raise InputError(f"this player has finished its plan of {self.planned_games:,} games")
        phase_end = self.planned_games if careful else self.quick_games
        games = min(_JOBS * _GAMES_A_JOB[careful], max_games, max_turns, phase_end - first)
        edges = np.linspace(first, first + games, _JOBS + 1).astype(int).tolist()
        jobs: list[Callable[[], Any]] = [partial(self._fit, self._choose_samples(careful))]
        jobs += [partial(self._play, *part, careful) for part in pairwise(edges)]
        (learnt, *played), seconds = zip(*spread(_timed, jobs, self.threads), strict=True)
        if not abs(learnt).max() < LARGEST_WEIGHT:
            raise self._diverged("learning_rate")
        self.network.weights[:] = learnt
        self._store(
            Samples(*map(np.concatenate, zip(*played, strict=True))), first <= self.quick_games
        )
        self.num_episodes += games
        self.num_timesteps += self._fresh
        self.cpu_seconds += sum(seconds)

    def _step_size(self) -> float:
        warm_up = min((self.num_episodes + 1) / 2000, 1)
        careful_share = (self.num_episodes - self.quick_games) / self.careful_games
        if careful_share < 0:
            return self.learning_rate * warm_up / (1 + self.num_episodes / self.quick_games)
        return self.learning_rate * warm_up / 2 * (1 - careful_share)

    def _choose_samples(self, careful: bool) -> Array:
        held = min(self._stored, self.buffer_size)
        if not careful or self.num_episodes == self.quick_games or held == 0:
            return self.rng.permutation(held)
        # A buffer that has just begun to fill would be learnt by heart.
        return self.rng.integers(held, size=min(self.reuse * self._fresh, held))

    def _store(self, samples: Samples, afresh: bool) -> None:
        start, self._fresh = 0 if afresh else self._stored, len(samples.states)
        places = np.arange(start, start + self._fresh) % self.buffer_size
        self._buffer.states[places], self._buffer.targets[places] = samples
        self._stored = start + self._fresh

    def _play(self, first: int, last: int, careful: bool) -> Samples:
        turns, n_outputs = self.game.max_turns, self.network.sizes[-1]
        out = new_samples((last - first) * turns + 1, n_outputs)
        games = Games(self._key, first, last, careful, self.lam, self.exploration)
        scratch = np.empty(1, np.uint64), np.empty((turns, n_outputs), np.float32), np.empty(turns)
        n = play_for_targets(self.game, self.search.evaluator, games, *scratch, out)
        return Samples(out.states[:n], out.targets[:n])

    def _fit(self, order: Array) -> Array:
        assert self._student is not None
        weights = self._student.network.weights
        weights[:] = self.network.weights
        step = self._step_size()
        fit_targets(
            self.game,
            self._student.evaluator,
            self._optimizer,
            self._gradient,
            step,
            self._buffer,
            order,
        )
        return weights

    def _arrays(self) -> dict[str, Array]:
        if self.num_episodes >= self.planned_games:
            return super()._arrays()
        buffer = {
            f"buffer.{name}": array[: self._stored]
            for name, array in self._buffer._asdict().items()
        }
        return super()._arrays() | self._optimizer.arrays() | buffer

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"stored": self._stored, "fresh": self._fresh}

    def _restore(self, record: Record) -> None:
        # These decide which arrays the file holds.
        self.num_episodes = whole_number("episodes", record.state["episodes"])
        self._stored = whole_number("stored", record.state["stored"])
        self._fresh = whole_number("fresh", record.state["fresh"], 0, self._stored)
        super()._restore(record)
        if (
            "buffer.states" in record.arrays
            and self._buffer.states[: self._stored].max(initial=0) > 15
        ):
            raise InputError("its buffer holds impossible positions")


def _timed(job: Callable[[], Any]) -> tuple[Any, float]:
    start = time.thread_time()
    return job(), time.thread_time() - start
