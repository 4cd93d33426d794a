"""Backgammon behind the game seam, with Tesauro's 198 inputs."""

import numpy as np

from tdenvs.backgammon import bearoff, features, pubeval, rules, steps
from tdenvs.backgammon.dice import ROLL_OF, roll_of
from tdenvs.backgammon.made_up import made_up_state
from tdenvs.backgammon.rules import BAR, CHECKERS, HALF, OFF
from tdenvs.games.game import Game

_START = np.zeros((2, HALF), np.uint8)
_START[:, [6, 8, 13, 24]] = 5, 3, 5, 2


def tesauro_inputs(cell: int, n: int) -> dict[int, float]:
    """What n checkers in a cell look like to the network (Tesauro 1995), side on roll first."""
    side, point = divmod(cell, HALF)
    if OFF < point < BAR:
        first = 96 * side + 4 * (point - 1)
        return {first: n >= 1, first + 1: n >= 2, first + 2: n >= 3, first + 3: max(n - 3, 0) / 2}
    if point == BAR:
        return {192 + side: n / 2}
    if point == OFF:
        return {194 + side: n / CHECKERS}
    # The two turn units are constant, since it is always the first side's turn.
    return {196 + side: side == 0} if point == HALF - 1 else {}


BACKGAMMON = Game(
    name="backgammon",
    start=_START.ravel(),
    results=rules.results,
    max_results=rules.MAX_RESULTS,
    pass_turn=rules.pass_turn,
    outcome=rules.outcome,
    max_points=3,
    max_turns=2000,
    rolls=np.array(sorted(ROLL_OF.values())),
    opening_rolls=np.array(sorted(roll for (a, b), roll in ROLL_OF.items() if a != b)),
    n_inputs=198,
    cell_inputs=tesauro_inputs,
    n_computed_inputs=features.N_FEATURES,
    computed_inputs=features.computed_inputs,
    known_chances=features.known_chances,
    lookup_table=bearoff.bearoff_table,
    benchmark="pubeval",
    benchmark_score=pubeval.score,
    made_up_state=made_up_state,
    n_actions=steps.PASS + 1,
    dice_left=steps.DICE_LEFT,
    legal_actions=steps.legal_actions,
    act=steps.act,
    completions=steps.completions,
    is_possible=rules.is_possible,
    roll_of=roll_of,
)
