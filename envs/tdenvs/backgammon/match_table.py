"""A match or a money game, played action by action. Its environments are views of this."""

from dataclasses import replace
from functools import cached_property
from random import Random
from typing import Any

import numpy as np
from gymnasium import spaces

from tdenvs.arrays import Array, Floats
from tdenvs.backgammon.dice import DICE, ROLL_OF, Dice
from tdenvs.backgammon.formats.ids import read_id
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_observations import (
    BOARD_SIZE,
    CUBE_CHOICES,
    N_ACTIONS,
    N_STEPS,
    PHASES,
    SIZE,
    check_away,
    context,
    cube_mask,
    match_observation_space,
    turned_round,
)
from tdenvs.backgammon.match_opponents import as_match_opponent
from tdenvs.backgammon.match_players import CubelessPlayer, checked_plays
from tdenvs.backgammon.match_state import MatchState, check_state
from tdenvs.backgammon.position import Position
from tdenvs.backgammon.referee import CubeChoice, MatchReferee
from tdenvs.backgammon.render.cube import with_cube_and_score
from tdenvs.compiled import kernel
from tdenvs.compiled.direct import Direct
from tdenvs.errors import InputError, whole_number
from tdenvs.games.boards import CUT_OFF, FINISHED, FORFEITED, NO_ACTION, PLAYING, RESTART, UNSET
from tdenvs.games.drawing import Picture
from tdenvs.games.game import Game
from tdenvs.games.observations import dice_of, observe
from tdenvs.games.referee import EnvReferee

_ROLLS, _OPENING_ROLLS = (
    [DICE[roll] for roll in rolls] for rolls in (BACKGAMMON.rolls, BACKGAMMON.opening_rolls)
)
_DICE_LEFT = {dice: int(BACKGAMMON.dice_left[roll]) for dice, roll in ROLL_OF.items()}


class MatchTable(EnvReferee):
    """Throws the dice for a `MatchReferee`, and holds the turn in progress.

    With an opponent, the caller has one side; else both. A roll is an action only where the side
    could double instead.
    """

    n_actions, name = N_ACTIONS, "backgammon_match"

    def __init__(
        self,
        rules: MatchState,
        *,
        opponent: Any = None,
        seat: int | None = None,
        on_illegal: str = "forfeit",
        max_turns: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(BACKGAMMON, False, on_illegal, render_mode)
        self.rules, self._max_turns = check_away(rules), max_turns or np.inf
        self.opponent = None if opponent is None else as_match_opponent(opponent)
        self._wanted_seat = None if seat is None else whole_number("seat", seat, 0, 1)
        self.referee, self._random, self._status = MatchReferee(rules), Random(0), UNSET
        self._seat = self._turns = self._left = 0
        # The board is seen from the side on roll, part-way through its turn.
        self._board = BACKGAMMON.start.copy()
        self._mask = np.zeros(N_ACTIONS, np.int8)

    def observation_space(self) -> spaces.Box:
        return match_observation_space()

    @property
    def status(self) -> int:
        return self._status

    @property
    def mover(self) -> int:
        return self.referee.state.decider

    @property
    def mask(self) -> Array:
        return self._mask

    def reset(self, keys: Any, options: dict[str, Any] | None) -> None:
        """Unknown options are ignored."""
        given = [options.get(name) for name in ("position", "state", "dice")] if options else []
        start = self._start(*given) if any(each is not None for each in given) else None
        self._random.seed(int(keys))
        position, state = start or (Position.start(), self.rules)
        if position == Position.start() and not (state.dice or state.offered or state.cube > 1):
            state = state.unchecked(dice=self._throw(_OPENING_ROLLS))
        self.referee = MatchReferee(state)
        self.referee.set_up(position, state)
        seat = state.decider if start else self._wanted_seat
        self._seat = self._toss() if seat is None else seat
        self._status, self._turns = PLAYING, 0
        self._go_on()

    def step_one(self, action: Any) -> int:
        self._take(self.checked(action))
        return not self._is_playing

    def step_seat(self, action: int, key: int = 0) -> tuple[Floats, Array, int, int]:
        if action == RESTART:
            self.reset(key, None)
        elif action != NO_ACTION:
            self._take(action)
        points = 0 if self._is_playing else int(self.reward(self._seat))
        return self.observation(self._seat), self._mask.copy(), self._status, points

    def observation(self, side: int) -> Floats:
        state, phase, seen = self.referee.state, self.referee.phase, np.zeros(SIZE, np.float32)
        if side == state.turn:
            self._observe(self._board, self._left, seen)
        else:
            self._observe(turned_round(self._board), 0, seen)
        decides = side == state.decider and phase in PHASES
        seen[BOARD_SIZE:] = context(state, side, phase if decides else None)
        return seen

    def reward(self, side: int) -> float:
        """A match is worth ±1, and a money game its points."""
        state, result = self.referee.state, self.referee.result
        if self._status == FORFEITED:
            loser, points = state.decider, BACKGAMMON.max_points * state.cube << state.offered
        elif self._status == FINISHED and result:
            loser, points = 1 - result.winner, result.points
        else:
            return 0.0
        return (1 if state.length else points) * (-1.0 if side == loser else 1.0)

    def legal_actions(self, i: int = 0) -> Array:
        if not self._left:
            return cube_mask(self.referee.state)
        mask = np.empty(N_ACTIONS, np.int8)
        self._act(self._board, self._left, NO_ACTION, mask)
        return mask

    def position(self) -> Position:
        self.check_started("asking for the position")
        return self.referee.position

    def dice(self) -> tuple[int, ...]:
        return dice_of(self._left)

    def _start(self, position: Any, state: Any, dice: Any) -> tuple[Position, MatchState]:
        """From the options of a reset. What they leave out comes from the settings."""
        if not isinstance(position, Position | None):
            is_whole_id = "length" in read_id(position).state
            state = position if state is None and is_whole_id else state
            position = Position.parse(position)
        state = MatchState.parse(state) if isinstance(state, str) else state
        state = self.rules if state is None else check_away(check_state(state))
        position = position or Position.start()
        position.check_goes_on()
        return position, state if dice is None else replace(state, dice=dice)

    def _take(self, action: int) -> None:
        if not self._mask[action]:
            self._stop(FORFEITED)
        elif action >= N_STEPS:
            self._use_cube(CUBE_CHOICES[action - N_STEPS])
            self._go_on()
        else:
            self._left = self._act(self._board, self._left, action, self._mask)
            if not self._left:
                self._play(self._board)
                self._go_on()

    def _go_on(self) -> None:
        """Up to the caller's next decision, or the end."""
        referee = self.referee
        while True:
            phase, state = referee.phase, referee.state
            if phase == "match over" or (phase == "game over" and not state.length):
                status = FINISHED
            elif phase == "game over":
                referee.start_game(self._toss(), self._throw(_OPENING_ROLLS))
                continue
            elif self._turns >= self._max_turns or len(referee.turns) >= BACKGAMMON.max_turns:
                status = CUT_OFF
            elif phase == "roll" and state.why_no_double:
                self._use_cube("roll")
                continue
            elif self.opponent is not None and state.decider != self._seat:
                self._reply()
                continue
            else:
                status = PLAYING
            break
        self._board = referee.position.state
        self._left = _DICE_LEFT[state.dice] if state.dice else 0
        if status == PLAYING:
            self._mask, self._is_playing = self.legal_actions(), True
        else:
            self._stop(status)

    def _reply(self) -> None:
        opponent, state = self.opponent, self.referee.state
        boards = self.referee.position.state[None]
        try:
            if state.dice:
                draws = np.array([self._random.random()])
                if isinstance(opponent, CubelessPlayer):  # it has checked its own
                    self._play(opponent.match_plays(boards, [state], draws)[0])
                else:
                    self._play(checked_plays(opponent, boards, [state], draws)[0])
            else:
                (choice,) = opponent.cube_choices(boards, [state])
                if choice not in (legal := self.referee.choices):
                    who = type(opponent).__name__
                    raise InputError(
                        f"{who} made the illegal choice {choice!r:.40}, not of {legal}"
                    )
                self._use_cube(choice)
        except BaseException:
            self._stop(UNSET)  # otherwise the next step would play the opponent's side
            raise

    def _use_cube(self, choice: CubeChoice) -> None:
        if choice == "roll":
            self.referee.roll(self._throw(_ROLLS))
        else:
            self.referee.use_cube(choice)

    def _play(self, result: Array) -> None:
        referee = self.referee
        assert referee.state.dice
        referee.play(referee.position.play_to(result, ROLL_OF[referee.state.dice]))
        self._turns += 1

    def _stop(self, status: int) -> None:
        self._status, self._is_playing, self._mask = status, False, np.zeros_like(self._mask)

    def _throw(self, rolls: list[Dice]) -> Dice:
        return rolls[int(self._random.random() * len(rolls))]

    def _toss(self) -> int:
        return int(self._random.random() < 0.5)

    def _has_started(self) -> bool:
        return self._status != UNSET

    def _as_shown(self) -> MatchState:
        """With side 0 as X, at the bottom. Against an opponent, that is the caller."""
        state = self.referee.state
        if self.opponent is None or self._seat == 0:
            return state
        owner = None if state.owner is None else 1 - state.owner
        return state.unchecked(score=state.score[::-1], owner=owner, turn=1 - state.turn)

    def _text(self, i: int) -> str:
        state, result = self._as_shown(), self.referee.result
        lines = [
            self.display.text(self._board, state.turn, self.dice()),
            state.describe(("X", "O")),
        ]
        decider = "XO"[state.decider]
        if result:
            winner = "XO"[result.winner ^ state.turn ^ self.referee.state.turn]
            lines.append(f"{winner} wins {result.points} point{'s' * (result.points > 1)}")
        elif state.offered:
            lines.append(f"{decider} to take or pass the cube on {state.cube << state.offered}")
        elif not self._left:
            lines.append(f"{decider} to roll or double")
        return "\n".join(lines)

    def _picture(self, i: int) -> Picture:
        state = self._as_shown()
        return with_cube_and_score(
            self.display.picture(self._board, state.turn, self.dice()), state
        )

    @cached_property
    def _act(self) -> Direct:
        return Direct(_act_and_list, BACKGAMMON, examples=(self._board, 0, 0, self._mask))

    @cached_property
    def _observe(self) -> Direct:
        return Direct(_observe, BACKGAMMON, examples=(self._board, 0, np.zeros(1, np.float32)))


@kernel
def _act_and_list(game: Game, board: Array, left: int, action: int, mask: Array) -> int:
    """Take the action, if there is one, and mark the next steps. Returns the dice left."""
    if action != NO_ACTION:
        left = game.act(board, left, action)
    for k in range(len(mask)):
        mask[k] = 0
    if left:
        game.legal_actions(board, left, mask)
    return left


@kernel
def _observe(game: Game, board: Array, left: int, out: Floats) -> None:
    observe(game, board, left, out[:BOARD_SIZE])
