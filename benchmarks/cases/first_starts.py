"""First starts

Each is a new process with nothing compiled yet, which does too little work to matter. The time is
the whole process's. It is paid once for each machine and version, and features share some of it.
"""

import os
import sys
import tempfile

from commands import NETWORK, TDLAB, finish, start
from timing import SEED, Case, Done

IMPORTS = "import gymnasium as gym, numpy as np, tdagents, tdenvs"
XGID = "XGID=-b----E-C---eE---c-e----B-:0:0:1:63:0:0:0:0:10"


def first_start(name: str, what: str, words: list[object], most_seconds: float = 15) -> Case:
    def work() -> Done:
        with tempfile.TemporaryDirectory() as folder:
            variables = os.environ | {"NUMBA_CACHE_DIR": folder}
            return finish(start(words, cwd=folder, env=variables)).having_done(1)

    return Case(
        name, what, lambda _: work, (1,), "", None, most_seconds=most_seconds, warms_up=False
    )


def command(line: str) -> list[object]:
    return [*TDLAB, *line.split()]


def python(program: str) -> list[object]:
    return [sys.executable, "-c", f"{IMPORTS}\n{program}"]


CASES = [
    first_start(
        "first-start",
        "`tdlab train backgammon`, for 100 games",
        command(f"train backgammon --threads 1 --seed {SEED} --out {NETWORK} --games 100"),
    ),
    first_start(
        "first-self-play",
        "`SelfPlayTD` on backgammon",
        python("tdagents.SelfPlayTD('backgammon').learn(episodes=100)"),
        most_seconds=8,
    ),
    first_start(
        "first-td-lambda",
        "`TDLambda` on the random walk, and its values",
        python("tdagents.TDLambda(gym.make('TDRandomWalk-v0')).learn(episodes=100).values"),
        most_seconds=8,
    ),
    first_start(
        "first-elman",
        "`Elman.fit` and `predict_sequence`",
        python("x = np.sin(range(200)); tdagents.Elman().fit(x, x, epochs=5).predict_sequence(x)"),
        most_seconds=5,
    ),
    first_start("first-hint", "`tdlab hint`", command("hint 4HPwATDgc/ABMA 41"), most_seconds=7),
    first_start("first-cubeful", "the same with the cube", command(f"hint {XGID}"), most_seconds=7),
    first_start(
        "first-critic",
        "`ActorCritic` with `memory=True`",
        python("tdagents.ActorCritic(gym.make('CartPole-v1'), memory=True).learn(300)"),
    ),
    first_start(
        "first-q-learning",
        "`QLearning` on `TDMaze-v0`",
        python("tdagents.QLearning(gym.make('TDMaze-v0')).learn(1_000)"),
    ),
]
