"""Self-play and imitation

Every run starts from random weights, with default settings. Open Sage's C++ trainer (`bgsage`) has
80 hidden units too, and plays as many games, up to 10,000. Games get longer as a network first
learns, so short runs are faster. `tdlab train` includes its start-up, matches and plot.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import tdagents
from cases.inputs import counting
from commands import NETWORK, tdlab
from tdenvs.games.python import PythonGame
from timing import SEED, Case, Work, timed

TRAIN = "train", "backgammon", "--threads", 1, "--seed", SEED, "--out", NETWORK


class Race(PythonGame):
    """Add 1, 2 or 3 to a count. Whoever reaches 30 wins."""

    def start(self) -> tuple[int, int]:
        return 0, 0

    def player(self, state: tuple[int, int]) -> int:
        return state[1]

    def moves(self, state: tuple[int, int]) -> list[int]:
        return [step for step in (1, 2, 3) if state[0] + step <= 30]

    def play(self, state: tuple[int, int], move: int) -> tuple[int, int]:
        return state[0] + move, 1 - state[1]

    def returns(self, state: tuple[int, int]) -> tuple[int, int] | None:
        return None if state[0] < 30 else (1, -1) if state[1] else (-1, 1)

    def features(self, state: tuple[int, int], player: int) -> Any:
        return np.arange(31) == state[0]


def train(game: Any, games: int, **settings: Any) -> float:
    tdagents.SelfPlayTD(game, seed=SEED, **settings).learn(episodes=games)
    return games


def training_case(name: str, what: str, game: Any, usual: int, **more: Any) -> Case:
    settings = more.pop("settings", {})
    sizes = max(usual // 10, 1), usual, 10 * usual
    return Case(
        name, what, lambda n: partial(train, game, n, **settings), sizes, "games", "games", **more
    )


def open_sage(games: int) -> Work:
    import bgsage  # noqa: F401, I001
    import bgbot_cpp

    games = min(games, 10_000)
    options = {"alpha": 0.1, "n_hidden": 80, "benchmark_interval": 10**9, "models_dir": "."}
    return counting(games, partial(bgbot_cpp.td_train, games, seed=1, model_name="peer", **options))


def two_threads(games: int) -> Work:
    return lambda: timed(partial(train, "backgammon", games, threads=2), games, time.perf_counter)


def two_processes(games: int) -> Work:
    pool = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))

    def job(each: int) -> None:
        list(pool.map(train, ["backgammon"] * 2, [each] * 2))

    job(1_000)
    return lambda: timed(partial(job, games // 2), games, time.perf_counter)


def python_match(games: int) -> Work:
    agent = tdagents.SelfPlayTD("openspiel:checkers", seed=SEED)
    return counting(games, partial(tdagents.match, "openspiel:checkers", agent, "random", games))


def record(choices: int) -> Any:
    return tdagents.Choices.record("backgammon", "pubeval", choices, seed=SEED)


def imitating(choices: int) -> Work:
    recorded = record(choices)
    return counting(choices, lambda: tdagents.Imitation("backgammon", seed=SEED).fit(recorded, 1))


SAGE = {"Open Sage": open_sage}
CASES = [
    training_case(
        "self-play",
        "`SelfPlayTD` on backgammon",
        "backgammon",
        1_000,
        peers=SAGE,
        targets={10_000: 18},
    ),
    training_case(
        "self-play-traces",
        'the same with `update="move"`',
        "backgammon",
        500,
        settings={"update": "move"},
        peers=SAGE,
        targets={5_000: 3},
    ),
    Case(
        "self-play-wide",
        "1,000 games with other networks",
        lambda units: partial(train, "backgammon", 1_000, hidden=units),
        (16, 80, 800),
        "units",
        "games",
        time_power=1,
    ),
    Case(
        "self-play-threads",
        "two threads, by the clock on the wall",
        two_threads,
        (3_000, 30_000, 300_000),
        "games",
        "games",
        {"two processes of ours": two_processes},
        {300_000: 0.9},
        aim=0,
    ),
    Case(
        "train-command",
        "`tdlab train backgammon --threads 1`",
        lambda games: tdlab(*TRAIN, "--games", games, amount=games),
        (3_000, 30_000, 300_000),
        "games",
        "games",
        SAGE,
        {300_000: 12},
        most_megabytes=500,
    ),
    training_case("self-play-othello", "Othello", "othello", 1_000),
    training_case("self-play-tictactoe", "tic-tac-toe", "tictactoe", 10_000),
    training_case("self-play-python", "a counting game in plain Python", Race(), 100),
    training_case("self-play-checkers", "OpenSpiel's checkers", "openspiel:checkers", 10),
    training_case("self-play-go", "OpenSpiel's 7x7 Go", "openspiel:go(board_size=7)", 10),
    training_case("self-play-chess", "OpenSpiel's chess", "openspiel:chess", 3),
    training_case("self-play-hearts", "OpenSpiel's Hearts", "openspiel:hearts", 20),
    Case(
        "match-checkers",
        "`match` on OpenSpiel's checkers",
        python_match,
        (2, 20, 200),
        "games",
        "games",
    ),
    Case(
        "imitation-record",
        "`Choices.record` from pubeval",
        lambda n: counting(n, partial(record, n)),
        (300, 30_000, 300_000),
        "choices",
        "choices",
        memory_power=1,
    ),
    Case(
        "imitation-fit",
        "`Imitation.fit`, one pass",
        imitating,
        (300, 30_000, 300_000),
        "choices",
        "choices",
        memory_power=1,
    ),
]
