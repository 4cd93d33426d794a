"""The user's turn, part-way through."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tdenvs.arrays import Array
from tdenvs.backgammon import Play, Position
from tdenvs.backgammon.dice import Dice
from tdenvs.backgammon.notation import Step
from tdenvs.backgammon.rules import BAR, HALF, OFF
from tdenvs.backgammon.steps import after_step, dice_to_play, legal_steps

Move = tuple[Step, ...]
"""One checker's steps, which are made and undone together."""
_HOME = 6
_WHOLE_ROLL = "you must play both dice if you can, and otherwise the larger"


@dataclass(frozen=True)
class OpenTurn:
    position: Position
    dice: Dice
    moves: tuple[Move, ...] = ()

    @cached_property
    def state(self) -> Array:
        """The board now, still seen from the mover."""
        return states_along(self.position, [step for move in self.moves for step in move])[-1]

    @property
    def dice_left(self) -> list[int]:
        left = list(dice_to_play(self.dice))
        for move in self.moves:
            for step in move:
                left.remove(step.die)
        return left

    @cached_property
    def options(self) -> dict[tuple[int, int], Move]:
        """The way from each source to each target: with fewest dice, and then with fewest hits.

        To hit on the way when there is a choice, the user stops there.
        """
        moves = sorted(
            _moves(self.state, self.dice_left),
            key=lambda move: (len(move), sum(step.hits for step in move[:-1]), -move[0].die),
        )
        options: dict[tuple[int, int], Move] = {}
        for move in moves:
            options.setdefault((move[0].source, move[-1].target), move)
        return options

    def why_not(self, source: int, target: int | None) -> str:
        """The rule that forbids a move. With no target, why that checker has no move."""
        mine, left = self.state[: BAR + 1], self.dice_left
        dice = "-".join(map(str, left if len(set(left)) > 1 else left[:1]))
        if not self.options:
            return "there is nothing left to play: confirm, or undo"
        if not mine[source]:
            return "you have no checker there"
        if mine[BAR] and source != BAR:
            return "you must enter from the bar first"
        if target is None:
            can_step = any(self._is_open(source - die) for die in left)
            return _WHOLE_ROLL if can_step else f"that checker cannot move with {dice}"
        if target >= source:
            return "your checkers move towards your 1-point"
        if target == OFF:
            if mine[_HOME + 1 :].sum() > (source > _HOME):
                return "you cannot bear off until all your checkers are home"
            if source < max(left) and source not in left and mine[source + 1 :].any():
                return "a larger die bears off only from your highest point"
        elif not self._is_open(target):
            return f"your opponent holds the {target}-point"
        if source - target in left:
            return _WHOLE_ROLL
        if source - target in itertools.accumulate(left):
            return "the way there is blocked"
        return f"that is {source - target} away, and you have {dice} to play"

    def _is_open(self, point: int) -> bool:
        return point > OFF and self.state[HALF + BAR - point] < 2

    def after(self, move: Move) -> "OpenTurn":
        return replace(self, moves=(*self.moves, move))

    def play(self) -> Play:
        """The finished turn, once there are no options left."""
        return Play(self.position, self.dice, Position.from_state(np.roll(self.state, HALF)))


def states_along(position: Position, steps: Sequence[Step]) -> list[Array]:
    """The board before the steps and after each one, seen from the mover."""
    states = [position.state]
    for step in steps:
        states.append(after_step(states[-1], step))
    return states


def _moves(state: Array, dice: list[int], source: int | None = None) -> Iterator[Move]:
    for step in legal_steps(state, dice):
        if source in (None, step.source):
            yield (step,)
            left = dice.copy()
            left.remove(step.die)
            for rest in _moves(after_step(state, step), left, step.target):
                yield step, *rest
