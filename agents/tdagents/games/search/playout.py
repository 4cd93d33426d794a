"""Playing many games to the end side by side, one turn of each at a time."""

import time
from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeVar

import numpy as np

from tdagents.runtime.parallel import CLUSTER, jobs_at_once, map_round, parallel_map
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.compiled import kernel
from tdenvs.compiled.random import reseed, uniform
from tdenvs.games.game import UNFINISHED, Game
from tdenvs.games.players import RandomPlayer, turn_taker
from tdenvs.games.states import outcomes

Block = TypeVar("Block")
Turn: TypeAlias = Callable[[int, Ints, Array], Array]
"""(number of the turn, the games that go on, their states) -> the states that the turn leaves"""


def play_out(game: Game, states: Array, take_turn: Turn, cut_off: Turn | None = None) -> Ints:
    """The points won in each game by the side that moves first. One that is cut off is drawn.

    Before each turn, `cut_off` may mark games that are to end there.
    """
    points, going = np.zeros(len(states), np.int64), np.arange(len(states))
    for turn in range(game.max_turns + 1):
        results = outcomes(game, states)
        goes_on = results == UNFINISHED
        if not goes_on.all():
            points[going[~goes_on]] = results[~goes_on] * (-1) ** turn
            going, states = going[goes_on], states[goes_on]
        if cut_off and (ends := cut_off(turn, going, states)).any():
            going, states = going[~ends], states[~ends]
        if len(going) == 0 or turn == game.max_turns:
            break
        states = take_turn(turn, going, states)
    return points


def draw_rolls(game: Game, key: int, runs: Ints, turn: int) -> tuple[Ints, Floats, Floats]:
    """A roll for each run of dice, and two uniform draws: for which play, and whether to explore.

    They depend only on the key, the run and the turn. Turn 0 has an opening roll.
    """
    dice, draws, coins = numbers = np.empty((3, len(runs)))
    _draw(key, runs, turn, np.empty(1, np.uint64), numbers)
    possible = game.opening_rolls if turn == 0 else game.rolls
    return possible[(dice * len(possible)).astype(np.int64)], draws, coins


def some_at_random(
    game: Game, states: Array, rolls: Ints, draws: Floats, which: Bools, results: Array
) -> Array:
    """The results, with some of them replaced by random plays."""
    if which.any():
        at_random = turn_taker(game, RandomPlayer(game))
        results[which] = at_random(states[which], rolls[which], draws[which])
    return results


@kernel
def _draw(key: int, runs: Ints, turn: int, stream: Array, numbers: Floats) -> None:
    for i in range(len(runs)):
        reseed(stream, key, (runs[i] << 20) + turn)
        for k in range(len(numbers)):
            numbers[k, i] = uniform(stream)


def in_blocks(play: Callable[[Ints], Block], total: int, threads: int) -> Iterator[Block]:
    """The results for runs 0 to total − 1, in order, in blocks that take a moment each.

    A run's result does not depend on its block, so blocks can follow the machine's speed.
    """
    done, size, seconds_a_run, threads = 0, 1, 0.0, jobs_at_once(threads)
    aim = 2.0 if CLUSTER.get() else 0.25  # seconds: long beside the cost of handing a block out
    while done < total:
        runs = np.arange(done, min(done + size * threads, total))
        start = time.monotonic()
        run = map_round if seconds_a_run * len(runs) < 0.8 * aim else parallel_map
        blocks = list(run(play, np.array_split(runs, min(threads, len(runs))), threads))
        seconds = time.monotonic() - start + 1e-6
        done, seconds_a_run = done + len(runs), seconds / len(runs)
        size = int(np.clip(size * aim / seconds, 1, min(16 * size, 4096)))
        yield from blocks


def add_in_order(total: Floats, rows: Array) -> Floats:
    """Add one row at a time, so that rounding does not depend on where the blocks were cut."""
    sums: Floats = np.concatenate([total[None], rows]).cumsum(axis=0)[-1]
    return sums
