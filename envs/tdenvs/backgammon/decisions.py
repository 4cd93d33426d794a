"""The decisions of a recorded game, each with its cube and score, as the referee replays them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.position import Play, Position
from tdenvs.backgammon.records import CubeAction, RecordedGame
from tdenvs.backgammon.referee import CubeChoice, MatchReferee
from tdenvs.errors import InputError

_CHOICES: dict[str, CubeChoice] = {
    "double": "double",
    "take": "take",
    "drop": "pass",
    "beaver": "beaver",
    "raccoon": "beaver",
}


class Decision(NamedTuple):
    """A play or a cube action in a recorded game, with all that the player could see."""

    position: Position
    """Seen from `state.turn`, even when the other side answers a double."""
    state: MatchState
    """With the dice of a play, or the offer that is answered. `state.decider` chooses."""
    choice: Play | CubeChoice
    """"roll" stands for not doubling, and comes only where a double was open to the player."""
    line: int | None
    """Of the turn that it belongs to, in a .mat file."""


def decisions(game: RecordedGame, first: MatchState) -> Iterator[Decision]:
    """Each play and cube decision in order. `first` is the game's entry in `first_states(match)`.

    A score or a cube action that the rules forbid raises `InputError` when it is reached.
    """
    if not game.turns:
        return
    referee, turns = MatchReferee(replace(first)), list(game.turns)
    actions: dict[int, list[CubeAction]] = {}
    for action in game.cube_actions:
        actions.setdefault(action.after_turns, []).append(action)
    if turns[0].position == Position.start() and 0 not in actions:
        first = first.unchecked(dice=turns[0].dice)
    referee.set_up(turns[0].position, first.unchecked(turn=turns[0].side))
    for n, turn in enumerate([*turns, None]):
        line = game.turns.lines[min(n, len(turns) - 1)] if game.turns.lines else None
        has_doubled = False
        for action in actions.get(n, ()):
            state = referee.state
            if action.action == "double":
                if turn and turn.side == action.side:
                    _resume(referee, turn.position, turn.side)
                    has_doubled = True
                elif action.side != state.turn and not referee.position.on_roll[25]:
                    return  # it follows an illegal play, which left a position that is not kept
                else:
                    _resume(referee, referee.position, state.turn, action.side)
            yield from _use_cube(referee, action, line)
        if turn is None:
            return
        if referee.phase in ("answer", "game over", "match over"):
            raise InputError("the game goes on after a double that was not taken")
        _resume(referee, turn.position, turn.side)
        if referee.phase == "roll":
            if not has_doubled and "double" in referee.choices:
                yield Decision(turn.position, referee.state, "roll", line)
            referee.roll(turn.dice)
        yield Decision(turn.position, referee.state, turn.play, line)
        referee.play(turn.play)


def _resume(referee: MatchReferee, position: Position, side: int, turn: int | None = None) -> None:
    """Go on from a position, if turns are missing before it. `turn` is to roll, if not `side`."""
    if turn is not None and turn != side:
        position, side = position.turned(), turn
    if (referee.position, referee.state.turn) != (position, side):
        referee.set_up(position, referee.state.unchecked(turn=side))


def _use_cube(referee: MatchReferee, action: CubeAction, line: int | None) -> Iterator[Decision]:
    position, state, choice = referee.position, referee.state, _CHOICES[action.action]
    if action.side != state.decider:
        raise InputError(f"a {action.action} is out of turn")
    if choice == "double" and "dead" in (state.why_no_double or ""):
        # Sites allow a double that can gain nothing. It is no decision, but its answer is one.
        referee.set_up(position, replace(state, offered=1))
        return
    getattr(referee, "beaver" if choice == "beaver" else action.action)()
    yield Decision(position, state, choice, line)
