"""Playing many games with the cube side by side, each under its referee."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from tdagents.games.backgammon.cubeful_search import EQUITY, CubefulSearch
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_players import MatchPlayer, checked_plays, rolls_of
from tdenvs.backgammon.referee import MatchReferee

Throw: TypeAlias = Callable[[Ints, int], tuple[Ints, Floats]]
"""(games, number of the turn) -> a roll and a uniform draw for each"""

_IN_PROGRESS = "roll", "answer", "play"
_TURNED_ROUND = [0, 3, 4, 1, 2, 5], np.array([-1, 1, 1, 1, 1, -1])


def play_games(
    referees: Sequence[MatchReferee],
    players: tuple[MatchPlayer, MatchPlayer],
    throw: Throw,
    judge: CubefulSearch | None = None,
    from_the_opening: bool = False,
) -> Floats:
    """Finish the game that each referee has in hand, or cut it off at the limit of turns.

    With a judge, it returns side 0's luck less side 1's, as `luck_in_full` gives it.
    """
    luck, going = np.zeros((len(referees), EQUITY + 1)), np.arange(len(referees))
    for turn in range(BACKGAMMON.max_turns):
        _use_the_cube([referees[n] for n in going.tolist()], players)
        going = going[[referees[n].phase in _IN_PROGRESS for n in going.tolist()]]
        if not len(going):
            break
        rolling, (rolls, draws) = [referees[n] for n in going.tolist()], throw(going, turn)
        for referee, roll in zip(rolling, rolls.tolist(), strict=True):
            if referee.phase == "roll":
                referee.roll(DICE[roll])
        sides = np.array([referee.state.turn for referee in rolling])
        if judge:
            openings = np.full(len(going), from_the_opening and turn == 0)
            rows = judge.luck_in_full(boards_of(rolling), [r.state for r in rolling], openings)
            columns, signs = _TURNED_ROUND
            luck[going] += np.where(sides[:, None], rows[:, columns] * signs, rows)
        for side, player in enumerate(players):
            if movers := [r for r, mover in zip(rolling, sides, strict=True) if mover == side]:
                _play(movers, player, draws[sides == side])
    return luck


def boards_of(referees: Sequence[MatchReferee]) -> Array:
    cells = bytearray().join([bytes(referee.position) for referee in referees])
    return np.frombuffer(cells, np.uint8).reshape(len(referees), -1)


def _use_the_cube(referees: list[MatchReferee], players: tuple[MatchPlayer, MatchPlayer]) -> None:
    deciding = [referee for referee in referees if len(referee.choices) > 1]
    while deciding:
        groups = [[r for r in deciding if r.state.decider == side] for side in (0, 1)]
        for player, group in zip(players, groups, strict=True):
            choices = (
                player.cube_choices(boards_of(group), [r.state for r in group]) if group else []
            )
            for referee, choice in zip(group, choices, strict=True):
                if (referee.phase, choice) != ("roll", "roll"):
                    referee.use_cube(choice)
        deciding = [referee for referee in deciding if referee.phase == "answer"]


def _play(referees: list[MatchReferee], player: MatchPlayer, draws: Floats) -> None:
    states = [referee.state for referee in referees]
    rolls, results = rolls_of(states), checked_plays(player, boards_of(referees), states, draws)
    for referee, result, roll in zip(referees, results, rolls.tolist(), strict=True):
        referee.play(referee.position.play_to(result, roll))
