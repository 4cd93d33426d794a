"""Choosing, rollouts and matches

The player is `best`, on turns from the games of another player. No turn is given twice, since
gnubg-nn remembers positions. Rollouts are cubeless, from the start to the end at 1-ply, and GNU
Backgammon's start-up is taken off its time. Our commands include theirs.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np

import tdagents
from cases.backgammon_games import played_games, shipped
from cases.inputs import counting
from commands import finish, gnubg, start, tdlab
from tdenvs.backgammon import Position, Turn
from tdenvs.backgammon.dice import roll_of
from timing import SEED, Case, Done, Work, timed

MIDDLE_GAME = "zIZxgCbgPGYIIw"


def turns(seed: int) -> Iterator[Turn]:
    return itertools.chain.from_iterable(played_games(seed))


def on_fresh_turns(n: int, seed: int, prepare: Callable[[list[Turn]], Callable[[], Any]]) -> Work:
    stream = turns(seed)
    return lambda: timed(prepare(list(itertools.islice(stream, n))), n)


def choosing(method: str, ply: int, n: int) -> Work:
    ask = getattr(shipped("best"), method)

    def answer(questions: list[Any]) -> None:
        for position, dice in questions:
            ask(position, dice, ply)

    return on_fresh_turns(n, n, lambda some: partial(answer, [(t.position, t.dice) for t in some]))


def peer_choosing(ply: int, n: int) -> Work:
    import gnubg_nn

    from gnubg_peer import gnubg_boards

    def prepare(some: list[Turn]) -> Callable[[], Any]:
        boards = gnubg_boards(np.array([turn.position.state for turn in some]))
        pairs = list(zip(boards, [turn.dice for turn in some], strict=True))
        return lambda: [gnubg_nn.best_move(board, *dice, n=ply - 1) for board, dice in pairs]

    return on_fresh_turns(min(n, 1_000), n, prepare)


def choose_case(ply: int, usual: int) -> Case:
    return Case(
        f"choose-{ply}-ply",
        "`choose`",
        partial(choosing, "choose", ply),
        (1, usual, 10 * usual),
        "turns",
        "turns",
        {"gnubg-nn": partial(peer_choosing, ply)} if ply < 3 else {},
        {10 * usual: 3} if ply < 3 else {},
        memory_power=1,
    )


def listing(n: int) -> Work:
    def read_and_list(questions: list[Any]) -> None:
        for text, dice in questions:
            str(Position.parse(text).plays(dice)[0])

    return on_fresh_turns(
        n, n, lambda some: partial(read_and_list, [(t.position.id, t.dice) for t in some])
    )


def playing_many(n: int) -> Work:
    player, some = shipped("best"), list(itertools.islice(turns(n), n))
    states = np.array([turn.position.state for turn in some])
    rolls = np.array([roll_of(turn.dice) for turn in some])
    return counting(n, partial(player.play, states, rolls, np.zeros(n)))


def acting(copies: int) -> Work:
    player = shipped("best")
    envs: Any = gym.make_vec("TDBackgammon-v0", copies, opponent=player)
    observations, _ = envs.reset(seed=SEED)

    def work() -> float:
        nonlocal observations
        for _ in range(60):
            observations = envs.step(player.predict(observations)[0])[0]
        return 60 * copies

    return work


def rolling_out(reduce_variance: bool, games: int) -> Work:
    roll_out = partial(shipped("best").rollout, reduce_variance=reduce_variance, seed=SEED)
    return counting(games, partial(roll_out, Position.start(), games))


def peer_rolling_out(reduce_variance: bool, games: int) -> Work:
    program, games = gnubg(), 36 if reduce_variance else min(max(games, 216), 648)

    def seconds(trials: int) -> float:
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
            set rollout trials {trials}
            rollout
        """
        used = finish(start(program, env={"HOME": "."}), script)
        if f"{trials} games" not in used.output and f"{trials} trials" not in used.output:
            raise ChildProcessError(f"gnubg did not finish its rollout:\n{used.output[-2000:]}")
        return used.seconds

    start_up = seconds(2)
    return lambda: Done(games - 2, seconds(games) - start_up)


def rollout_case(name: str, what: str, reduce_variance: bool, usual: int) -> Case:
    return Case(
        name,
        what,
        partial(rolling_out, reduce_variance),
        (usual // 9, usual, 10 * usual),
        "games",
        "games",
        {"GNU Backgammon": partial(peer_rolling_out, reduce_variance)},
        {10 * usual: 10} if reduce_variance else {},
    )


def match_case(name: str, player: str, usual: int) -> Case:
    def prepare(games: int) -> Work:
        return counting(games, lambda: tdagents.match("backgammon", player, "pubeval", games))

    what = f"`match` of `{player}` against pubeval"
    return Case(name, what, prepare, (2, usual, 10 * usual), "games", "games")


def replaying(games: int) -> Work:
    plan = {"quick_games": games * 7 // 10, "careful_games": games * 3 // 10}
    return counting(
        games, lambda: tdagents.ReplayTD("backgammon", seed=SEED, **plan).learn(episodes=games)
    )


CASES = [
    Case(
        "position-plays",
        "reading an ID, listing the plays and writing one",
        listing,
        (1, 100, 1_000),
        "turns",
        "turns",
    ),
    choose_case(1, 1_000),
    choose_case(2, 20),
    choose_case(3, 5),
    Case("rank", "`rank` at 2-ply", partial(choosing, "rank", 2), (1, 20, 200), "turns", "turns"),
    Case(
        "choose-arrays",
        "`play` on arrays of states",
        playing_many,
        (10, 2_000, 20_000),
        "at once",
        "turns",
        memory_power=1,
    ),
    Case(
        "predict-vector",
        "`predict` in `gym.make_vec`, against itself",
        acting,
        (1, 100, 1_000),
        "copies",
        "steps",
    ),
    rollout_case("rollout", "`rollout` without variance reduction", False, 324),
    rollout_case("rollout-reduced", "`rollout` with it", True, 18),
    match_case("match-1-ply", "best", 500),
    match_case("match-2-ply", "best@2", 10),
    Case(
        "replay-td",
        "`ReplayTD`, the trainer of `best`, with 30% careful games",
        replaying,
        (100, 500, 5_000),
        "games",
        "games",
        memory_power=1,
    ),
    Case(
        "hint-command",
        "`tdlab hint`",
        lambda ply: tdlab("hint", MIDDLE_GAME, 44, "--ply", ply),
        (1, 2, 3),
        "ply",
        None,
        most_seconds=2,
    ),
    Case(
        "rollout-command",
        "`tdlab rollout`",
        lambda n: tdlab("rollout", MIDDLE_GAME, "--games", n, "--threads", 1, amount=n),
        (2, 36, 360),
        "games",
        "games",
    ),
    Case(
        "match-command",
        "`tdlab match backgammon best pubeval`",
        lambda n: tdlab(
            "match", "backgammon", "best", "pubeval", "--games", n, "--threads", 1, amount=n
        ),
        (10, 1_000, 10_000),
        "games",
        "games",
    ),
]
