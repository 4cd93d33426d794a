"""The recipe of the strongest player: it learns from its own 2-ply search, in minibatches."""

import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any, Self

import numpy as np
from threadpoolctl import ThreadpoolController

from tdagents.core.file_format import Record
from tdagents.core.settings import adjustable, fraction
from tdagents.games.acting import game_of
from tdagents.games.player import NetworkPlayer
from tdagents.games.plays import PlayFilter
from tdagents.games.replay_td.online_network import OnlineNetwork
from tdagents.games.replay_td.targets import (
    RIVALS,
    Examples,
    add_loss_gradient,
    careful_turns,
    new_examples,
    quick_turns,
)
from tdagents.games.search.evaluator import NetworkEvaluator
from tdagents.games.search.expectimax import Expectimax
from tdagents.games.settings import EXPLORATION_WITHOUT_DICE, count, thread_count, weight
from tdagents.networks.network import new_network
from tdagents.runtime.parallel import map_round
from tdenvs.arrays import Array, Ints
from tdenvs.errors import InputError, positive_number, whole_number

_QUICK_ROUND, _CAREFUL_ROUND = 512, 192  # games
_PRUNING_HIDDEN, _PRUNING_SHARE = (128,), 0.4  # it learns from this share of the turns
_POLYAK_RATE = 0.1
_WIDE_SHORTLIST, _MARGIN_A_PLAY = 14, 0.02
_blas = cache(ThreadpoolController)


class ReplayTD(NetworkPlayer):
    """Learns a game by self-play, in phases of planned length.

    First come `quick_games`, whose λ-returns are cheap and are used once. Then come
    `careful_games`, whose targets are 2-ply values, learnt by experience replay, while
    the step size falls to zero. Any `rare_games` are careful games too, with a fresh buffer and
    step size, and some of them start from made-up positions. The weights do not depend on
    the threads.

    Args:
        env: the game, its name, or any of its environments.
        hidden: the units in each hidden layer.
        learning_rate: the first step size.
        lam: λ, in the first phase.
        exploration: the share of moves made at random, which leads to unusual positions. By
            default it is 0.04, or more in a game with no dice.
        contrast: the extra weight on differences between the plays of one turn.
        reuse: how often a careful turn is learnt from, on average.
        buffer_size: the careful turns that are kept. They are saved until the plan ends.
        batch_size: the turns in one step.
        shortlist: how many replies the pruning network passes on. Fewer are quicker.
        made_up: the share of the rare games that start from a made-up position, if any exist.
    """

    learning_rate: float = adjustable(positive_number)
    lam: float = adjustable(fraction)
    exploration: float = adjustable(fraction)
    contrast: float = adjustable(weight)
    reuse: int = adjustable(partial(whole_number, low=1, high=1000))
    batch_size: int = adjustable(count)
    shortlist: int = adjustable(count)
    made_up: float = adjustable(fraction)
    threads: int = adjustable(thread_count)

    def __init__(
        self,
        env: Any = "backgammon",
        *,
        hidden: int | Iterable[int] = (384, 80, 32, 32),
        learning_rate: float = 0.005,
        lam: float = 0.5,
        exploration: float | None = None,
        contrast: float = 10.0,
        quick_games: int = 300_000,
        careful_games: int = 1_700_000,
        rare_games: int = 0,
        reuse: int = 10,
        buffer_size: int = 300_000,
        batch_size: int = 2048,
        shortlist: int = 8,
        made_up: float = 0.2,
        threads: int = 1,
        seed: int | None = None,
    ) -> None:
        game, _ = game_of(env)
        super().__init__(game, hidden, "smooth-relu", seed)
        self._make_network("points", game.n_computed_inputs > 0)
        if not self.hidden:
            raise InputError("ReplayTD needs a hidden layer")
        if exploration is None:
            exploration = 0.04 if game.has_dice else EXPLORATION_WITHOUT_DICE
        self.learning_rate, self.lam, self.exploration = learning_rate, lam, exploration
        self.contrast, self.reuse, self.threads = contrast, reuse, threads
        self.batch_size, self.shortlist, self.made_up = batch_size, shortlist, made_up
        self.rare_games = whole_number("rare_games", rare_games)
        self.quick_games = whole_number("quick_games", quick_games)
        self.careful_games = whole_number("careful_games", careful_games, 1)
        self.buffer_size = whole_number("buffer_size", buffer_size, 1000, 10**7)
        (_, first_biases), *upper_layers, _ = self.network.layers()
        first_biases[:] = -0.2  # units that are mostly silent cost little
        for _, biases in upper_layers:
            biases[:] = 0.25  # near zero, a square passes on almost nothing
        n_outputs = self.network.sizes[-1]
        pruning = new_network(game.n_inputs, _PRUNING_HIDDEN, n_outputs, self.rng, self.activation)
        self._pruning_network = pruning
        self.evaluator = NetworkEvaluator(game, self.network, pruning)
        self._online = [OnlineNetwork(game, self.network), OnlineNetwork(game, pruning)]
        self._buffer = new_examples(self.buffer_size, self.network.sizes[-1])
        self._stored = self._fresh = 0
        """The turns put in the buffer in this phase, and in the last round."""

    @property
    def planned_games(self) -> int:
        return self._first_rare + self.rare_games

    @property
    def _first_rare(self) -> int:
        return self.quick_games + self.careful_games

    @property
    def _is_at_rest(self) -> bool:
        """Nothing but the weights is carried into the rare games, so any player can take them."""
        return self.num_episodes == self._first_rare or self.num_episodes >= self.planned_games

    def learn(
        self, total_timesteps: int | None = None, *, episodes: int | None = None, **options: Any
    ) -> Self:
        """As for any agent, but it stops at the end of the plan, which is the default budget."""
        left = self.planned_games - self.num_episodes
        if left <= 0 and episodes != 0:
            raise InputError(f"this player has finished its plan of {self.planned_games:,} games")
        games = left if episodes is None else min(whole_number("episodes", episodes), left)
        return super().learn(total_timesteps, episodes=games, **options)

    def prepare(self) -> None:
        """Compile now, or load the compiled code, rather than at the start of `learn`."""
        self.search.unchecked.quick_best(self.game.start[None], self.game.opening_rolls[:1])
        no_turns, scorer = np.empty(0, np.int64), self.evaluator.unchecked.scorer
        add_loss_gradient(self.game, scorer, self._buffer, no_turns, 0.0, self.network.weights[:0])

    def _learn_a_while(self, max_steps: int, max_episodes: int) -> None:
        self.prepare()
        self._learn_in_rounds(self._learn_a_round, max_steps, max_episodes)

    def _learn_a_round(self, max_turns: int, max_games: int) -> None:
        """New games are played with the present weights, while copies learn from earlier ones."""
        first = self.num_episodes
        if first < self.quick_games:
            play: Callable[..., Examples] = partial(quick_turns, lam=self.lam)
            # The first games are long and teach much, so they come in smaller rounds.
            n = min(_QUICK_ROUND, 32 + first // 32, self.quick_games - first)
        else:
            end = self._first_rare if first < self._first_rare else self.planned_games
            play, n = careful_turns, min(_CAREFUL_ROUND, end - first)
        if first == self._first_rare:
            self._stored = self._fresh = 0
            for online in self._online:
                online.start_again()
        games = first + np.arange(min(n, max_games, max_turns))
        share = self.made_up if first >= self._first_rare else 0.0
        is_made_up = (games + 1) * share // 1 > games * share // 1
        jobs: list[Callable[[], Any]] = [
            partial(play, self._search(made_up), self._key, part, self.exploration, made_up=made_up)
            for made_up in (False, True)
            for part in np.array_split(games[is_made_up == made_up], 2 * self.threads - 1)
            if len(part)
        ]
        fit: Callable[[], Any] = partial(self._fit, self._choose_turns())
        # The matrices are small, and more threads would change the order of their sums.
        with _blas().limit(limits=1):
            reports = map_round(_timed, jobs, self.threads, own_job=fit)
        (*played, _), seconds = zip(*reports, strict=True)
        if any(online.has_diverged for online in self._online):
            for online in self._online:
                online.start_again()
            raise self._diverged("learning_rate")
        for online in self._online:
            online.update_average(max(_POLYAK_RATE, 1 / (1 + first / 5000)))
        self._store(Examples(*map(np.concatenate, zip(*played, strict=True))))
        self.num_episodes += len(games)
        self.num_timesteps += self._fresh
        self.cpu_seconds += sum(seconds)
        self._drop_buffer_if_finished()

    def _search(self, made_up: bool) -> Expectimax:
        """The pruning network misses most in rare positions, and its misses bias the targets."""
        plays = _WIDE_SHORTLIST if made_up else self.shortlist
        shortlist = PlayFilter(plays, _MARGIN_A_PLAY * plays)
        return Expectimax(self.game, self.evaluator, shortlist=shortlist)

    def _drop_buffer_if_finished(self) -> None:
        """So that a finished player is cheap to copy to another process."""
        if self.num_episodes >= self.planned_games:
            self._buffer, self._online = new_examples(0, self.network.sizes[-1]), []

    def _step_size(self) -> float:
        """In each phase it falls in a line to zero."""
        if self.num_episodes < self.quick_games:
            return self.learning_rate * (1 - self.num_episodes / self.quick_games)
        if self.num_episodes < self._first_rare:
            return self.learning_rate * (self._first_rare - self.num_episodes) / self.careful_games
        return self.learning_rate / 2 * (self.planned_games - self.num_episodes) / self.rare_games

    def _choose_turns(self) -> Ints:
        held = min(self._stored, self.buffer_size)
        if self.num_episodes <= self.quick_games or held == 0:
            return self.rng.permutation(held)
        # A buffer that has only begun to fill would be learnt by heart.
        return self.rng.integers(
            held, size=min(self.reuse * self._fresh, max(held // 4, self._fresh))
        )

    def _store(self, turns: Examples) -> None:
        start = self._stored if self.num_episodes > self.quick_games else 0
        self._fresh = len(turns.counts)
        self._stored = start + self._fresh
        places = np.arange(start, self._stored) % self.buffer_size
        for kept, new in zip(self._buffer, turns, strict=True):
            kept[places] = new

    def _fit(self, chosen: Ints) -> None:
        shares = chosen, chosen[: round(_PRUNING_SHARE * len(chosen))]
        for online, share in zip(self._online, shares, strict=True):
            online.learn(self._buffer, share, self.batch_size, self.contrast, self._step_size())

    def _arrays(self) -> dict[str, Array]:
        arrays = super()._arrays() | self._pruning_network.arrays(prefix="scout.")
        if self._is_at_rest:
            return arrays
        for name, array in self._buffer._asdict().items():
            arrays[f"buffer.{name}"] = array[: self._stored]
        for number, online in enumerate(self._online):
            arrays |= online.arrays(f"student{number}.")
        return arrays

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"stored": self._stored, "fresh": self._fresh}

    def _restore(self, record: Record) -> None:
        # These decide which arrays the file holds.
        self.num_episodes = whole_number("episodes", record.state["episodes"])
        self._stored = whole_number("stored", record.state["stored"])
        self._fresh = whole_number("fresh", record.state["fresh"], 0, self._stored)
        self._drop_buffer_if_finished()
        super()._restore(record)
        counts, states, _ = self._buffer
        if counts.max(initial=0) > RIVALS or states.max(initial=0) > 15:
            raise InputError("its buffer holds impossible positions")


def _timed(job: Callable[[], Any]) -> tuple[Any, float]:
    start = time.thread_time()
    return job(), time.thread_time() - start
