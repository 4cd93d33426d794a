"""`choose` beside gnubg-nn, and rollouts beside GNU Backgammon (Debian's gnubg)."""

import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial

import gnubg_nn
import numpy as np

import tdagents
from gnubg_peer import gnubg_boards
from tdenvs.backgammon import Position
from timing import compare

player = tdagents.load(sys.argv[1] if len(sys.argv) > 1 else "best")

# Turns from whole games of a player other than the one that is timed.
rng, guide = np.random.default_rng(0), tdagents.load("td-gammon-2.1")
turns: list[tuple[Position, tuple[int, int]]] = []
while len(turns) < 6 * (4000 + 250):
    position = Position.start()
    while not position.is_over:
        turns.append((position, (int(rng.integers(1, 7)), int(rng.integers(1, 7)))))
        position = guide.choose(*turns[-1]).result
boards = gnubg_boards(np.array([position.state for position, _ in turns]))


def ours(ply: int, parts: Iterator[slice]) -> float:
    return len([player.choose(position, dice, ply) for position, dice in turns[next(parts)]])


def theirs(ply: int, parts: Iterator[slice]) -> float:
    part = next(parts)
    pairs = zip(boards[part], turns[part], strict=True)
    return len([gnubg_nn.best_move(board, *dice, n=ply - 1) for board, (_, dice) in pairs])


# Each round has new turns, since gnubg-nn remembers the positions that it has seen.
for ply, first, size in (1, 0, 4000), (2, 6 * 4000, 250):
    parts = [slice(first + n * size, first + (n + 1) * size) for n in range(6)]
    works = partial(ours, ply, iter(parts)), partial(theirs, ply, iter(parts))
    compare(f"choose at {ply}-ply", *works, unit="decisions", target=3)


def gnubg_seconds(games: int, reduce_variance: bool) -> float:
    """The CPU time of a cubeless rollout of the start at GNU Backgammon's 0-ply, to the end."""
    script = f"""set threads 1
        set automatic roll off
        set player all human
        new game
        set board {Position.start().id}
        set turn 1
        set rollout cubeful off
        set rollout truncation enable off
        set rollout bearofftruncation onesided off
        set rollout bearofftruncation exact off
        set rollout chequerplay plies 0
        set rollout varredn {"on" if reduce_variance else "off"}
        set rollout trials {games}
        rollout
    """
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    program = shutil.which("gnubg") or "/usr/games/gnubg"
    done = subprocess.run(
        [program, "-t", "-q", "-r"], input=script, text=True, capture_output=True, check=True
    )
    if f"{games} games" not in done.stdout and f"{games} trials" not in done.stdout:
        sys.exit(f"gnubg did not finish its rollout:\n{done.stdout[-2000:]}")
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


player.rollout(Position.start(), 2)
for reduce_variance, games in (False, 1296), (True, 72):
    ratios = []
    for _ in range(3):
        peer = (games - 2) / (
            gnubg_seconds(games, reduce_variance) - gnubg_seconds(2, reduce_variance)
        )
        start = time.process_time()
        player.rollout(Position.start(), 4 * games, reduce_variance=reduce_variance)
        mine = 4 * games / (time.process_time() - start)
        ratios.append((mine / peer, mine, peer))
    ratio, mine, peer = sorted(ratios)[1]
    kind = "with" if reduce_variance else "without"
    rates = f"{mine:,.0f} against {peer:,.0f} games/s"
    print(f"rollouts {kind} variance reduction: {rates}, {ratio:.2f}x; target 8x")
