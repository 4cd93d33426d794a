"""The cube and match play

The player is `best`, on one thread. The turns are from 5-point matches of another player, and
far enough apart that no peer can reuse its last search. Each peer has its default move filter.
GNU Backgammon is asked through its external interface, and only its own CPU time is counted.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any, TypeAlias

import numpy as np

import tdagents
from cases.backgammon_games import shipped
from cases.inputs import counting
from commands import gnubg, tdlab
from tdagents.games.backgammon.gnubg import GnubgPlayer
from tdenvs.backgammon import MatchReferee, MatchState, Position
from tdenvs.backgammon.dice import DICE
from timing import SEED, Case, Work, timed

Question: TypeAlias = tuple[Position, MatchState]
CUBE_QUESTION = "XGID=-a-C--CaC---dD---c-e--a--B:0:0:1:00:1:2:0:7:10"
_APART = 7


def match_turns() -> Iterator[Question]:
    player, rng = shipped("td-gammon-2.1"), np.random.default_rng(SEED)
    while True:
        referee = MatchReferee(MatchState(5))
        while referee.phase != "match over":
            position, state = referee.position, referee.state
            if referee.phase in ("opening", "game over"):
                referee.start_game(
                    int(rng.integers(2)), DICE[rng.choice(player.game.opening_rolls)]
                )
            elif referee.phase == "play":
                yield position, state
                referee.play(player.choose(position, state=state))
            elif len(referee.choices) == 1 or (
                (choice := player.cube(position, state, 1).choice(state)) == "roll"
            ):
                referee.roll(DICE[rng.choice(player.game.rolls)])
            else:
                referee.use_cube(choice)


def questions(about_cube: bool) -> Iterator[Question]:
    for position, state in itertools.islice(match_turns(), 0, None, _APART):
        if about_cube and not state.why_no_double:
            yield position, state.unchecked(dice=None)
        elif not about_cube and len(position.plays(state.dice or ())) > 1:
            yield position, state


def asking(about_cube: bool, n: int, ask: Callable[..., object], clock: Any = process_time) -> Work:
    """Everyone gets the same questions in the same order, and none twice."""
    stream = questions(about_cube)

    def answer(some: list[Question]) -> None:
        for question in some:
            ask(*question)

    ask(Position({6: 1}, {6: 1}), MatchState(5, dice=None if about_cube else (2, 1)))  # to load
    return lambda: timed(partial(answer, list(itertools.islice(stream, n))), n, clock)


def ours(about_cube: bool, ply: int, n: int) -> Work:
    player = shipped("best")
    ask = player.cube if about_cube else player.choose
    return asking(about_cube, n, lambda position, state: ask(position, state=state, ply=ply))


def peer_gnubg(about_cube: bool, ply: int, n: int) -> Work:
    gnubg()
    player = GnubgPlayer(ply)

    def seconds() -> float:
        threads = Path(f"/proc/{player._processes[0]._child.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def ask(position: Position, state: MatchState) -> object:
        boards = position.state[None]
        if about_cube:
            return player.cube_choices(boards, [state])
        return player.match_plays(boards, [state], np.zeros(1))

    return asking(about_cube, n, ask, seconds)


def peer_sage(about_cube: bool, ply: int, n: int) -> Work:
    from sage_peer import sage_analyzer, sage_board, sage_rules

    analyzer = sage_analyzer(ply, cubeful=True)
    method = analyzer.cube_action if about_cube else analyzer.checker_play

    def ask(position: Position, state: MatchState) -> object:
        return method(sage_board(position.state), *state.dice or (), **sage_rules(state))

    return asking(about_cube, n, ask)


def search_case(name: str, about_cube: bool, ply: int, n: int, target: int, *peers: Any) -> Case:
    names = {peer_gnubg: "GNU Backgammon", peer_sage: "Open Sage"}
    return Case(
        name,
        f"`{'cube' if about_cube else 'choose'}` at a score, {ply}-ply",
        partial(ours, about_cube, ply),
        (n,),
        "decisions",
        "decisions",
        {names[peer]: partial(peer, about_cube, ply) for peer in peers},
        {n: target},
        warms_up=False,
    )


def matching(games: int, **options: Any) -> Work:
    return counting(games, lambda: tdagents.match("backgammon", "best", "best", games, **options))


def rolling_out(games: int) -> Work:
    question = Position.parse(CUBE_QUESTION), games, MatchState.parse(CUBE_QUESTION)
    return counting(games, partial(shipped("best").rollout, *question, seed=SEED))


CASES = [
    search_case("cube-3-ply", True, 3, 100, 3, peer_gnubg, peer_sage),
    search_case("cubeful-3-ply", False, 3, 100, 5, peer_gnubg),
    search_case("cubeful-3-ply-sage", False, 3, 15, 20, peer_sage),
    search_case("cubeful-4-ply", False, 4, 3, 20, peer_sage, peer_gnubg),
    Case("cubeful-rollout", "`rollout` at a score", rolling_out, (2, 18, 180), "games", "games"),
    Case(
        "cubeful-match",
        "`match` with the cube, at 1-ply",
        partial(matching, cube=True),
        (2, 60, 600),
        "games",
        "games",
    ),
    Case(
        "cube-command",
        "`tdlab hint` of a cube decision",
        lambda ply: tdlab("hint", CUBE_QUESTION, "--ply", ply, "--threads", 1),
        (1, 3, 4),
        "ply",
        None,
        most_seconds=2,
    ),
]
