"""The actions and observations of backgammon with the cube and the score.

Both begin with those of the cubeless game. The observation goes on with the *context*.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.referee import CubeChoice
from tdenvs.backgammon.rules import HALF
from tdenvs.errors import InputError
from tdenvs.games.checks import checked_states
from tdenvs.games.observations import observation_size, observation_space, read_observations

CUBE_CHOICES: tuple[CubeChoice, ...] = "roll", "double", "take", "pass", "beaver"
N_STEPS = BACKGAMMON.n_actions
CUBE_ACTIONS = {choice: N_STEPS + n for n, choice in enumerate(CUBE_CHOICES)}
N_ACTIONS = N_STEPS + len(CUBE_CHOICES)

MOST_AWAY = 25
PHASES = "roll", "answer", "play"
# Where each part of the context begins. Pairs are the observer's, and then the opponent's.
_AWAY = 0
_CUBE, _LIMIT, _OWNER = range(2 * MOST_AWAY, 2 * MOST_AWAY + 3)
_CRAWFORD, _JACOBY, _BEAVERS, _ON_ROLL, _OFFER = range(_OWNER + 2, _OWNER + 7)
_PHASE = _OFFER + 3
_CONTEXT_SIZE = _PHASE + len(PHASES)
_MOST_DOUBLINGS = 15

BOARD_SIZE = observation_size(BACKGAMMON)
SIZE = BOARD_SIZE + _CONTEXT_SIZE


def match_observation_space() -> spaces.Box:
    high = np.ones(_CONTEXT_SIZE, np.float32)
    high[_CUBE] = _MOST_DOUBLINGS
    return spaces.Box(0, np.concatenate([observation_space(BACKGAMMON).high, high]))


def check_away(state: MatchState) -> MatchState:
    if state.length - min(state.score) > MOST_AWAY and state.length:
        raise InputError(f"a side may need {MOST_AWAY} points at most, not {max(state.away)}")
    return state


def context(state: MatchState, side: int, phase: str | None) -> Floats:
    """As this side sees it. `phase` is what it must decide, if anything. Do not change it."""
    length, score, owner = state.length, state.score, state.owner
    return _context(
        length and (length - score[side], length - score[1 - side]),
        state.cube,
        state.max_cube,
        None if owner is None else owner ^ side,
        (state.crawford, state.jacoby, state.beavers, state.turn == side),
        state.offered,
        phase,
    )


@lru_cache(maxsize=1 << 14)
def _context(
    away: Any,
    cube: int,
    limit: int,
    owner: int | None,
    flags: tuple[bool, ...],
    offered: int,
    phase: str | None,
) -> Floats:
    values = np.zeros(_CONTEXT_SIZE, np.float32)
    if away:
        values[_AWAY + away[0] - 1] = values[_AWAY + MOST_AWAY + away[1] - 1] = 1
    values[_CUBE], values[_LIMIT] = (
        cube.bit_length() - 1,
        (limit.bit_length() - 1) / _MOST_DOUBLINGS,
    )
    values[_CRAWFORD:_OFFER] = flags
    if owner is not None:
        values[_OWNER + owner] = 1
    if offered:
        values[_OFFER + offered - 1] = 1
    if phase:
        values[_PHASE + PHASES.index(phase)] = 1
    return values


def turned_round(board: Array) -> Array:
    """The same checkers, seen from the other side."""
    return np.concatenate([board[HALF:], board[:HALF]])


def cube_mask(state: MatchState) -> Array:
    """The legal actions before a roll, or in answer to an offer."""
    mask = np.zeros(N_ACTIONS, np.int8)
    if state.offered:
        mask[CUBE_ACTIONS["take"] :] = 1, 1, state.may_beaver
    else:
        mask[N_STEPS : CUBE_ACTIONS["take"]] = 1, not state.why_no_double
    return mask


def read_match_observations(observations: Array) -> tuple[Array, Ints, list[MatchState | None]]:
    """The boards as the side on roll sees them, the dice left, and the states.

    The observer is side 0. There is no state where it has nothing to decide.
    """
    boards, lefts = read_observations(BACKGAMMON, observations[:, :BOARD_SIZE])
    states: list[MatchState | None] = []
    for n, values in enumerate(observations[:, BOARD_SIZE:].astype(np.float64)):
        try:
            state, phase = _read_context(values.tobytes())
            if (phase == "play") != (lefts[n] > 0):
                raise InputError("the dice do not go with the phase")
            if phase in ("roll", "answer"):
                boards[n] = turned_round(boards[n]) if state.turn else boards[n]
                checked_states(BACKGAMMON, boards[n : n + 1], may_be_over=False)
        except InputError:
            raise InputError(
                f"observation {n} shows no cube and score of backgammon: pass it as the "
                "environment gave it, without scaling or noise"
            ) from None
        states.append(state if phase else None)
    return boards, lefts, states


@lru_cache(maxsize=1 << 14)
def _read_context(given: bytes) -> tuple[MatchState, str | None]:
    values = np.nan_to_num(np.frombuffer(given), nan=-1).clip(-1, _MOST_DOUBLINGS + 1)

    def place(first: int, n: int) -> int:
        """Which of n units is on, from 1, or 0 if none is."""
        units = values[first : first + n]
        return int(units.argmax()) + 1 if units.max() > 0.5 else 0

    away = place(_AWAY, MOST_AWAY), place(_AWAY + MOST_AWAY, MOST_AWAY)
    state = MatchState(
        max(away),
        (max(away) - away[0], max(away) - away[1]),
        cube=2 ** round(values[_CUBE]),
        max_cube=2 ** round(values[_LIMIT] * _MOST_DOUBLINGS),
        owner=(None, 0, 1)[place(_OWNER, 2)],
        turn=1 - place(_ON_ROLL, 1),
        offered=place(_OFFER, 3),
        crawford=values[_CRAWFORD] > 0.5,
        jacoby=values[_JACOBY] > 0.5,
        beavers=values[_BEAVERS] > 0.5,
    )
    phase = (None, *PHASES)[place(_PHASE, len(PHASES))]
    may_decide = state.decider == 0 and (phase == "answer") == bool(state.offered)
    if (phase and not may_decide) or abs(values - context(state, 0, phase)).max() >= 0.01:
        raise InputError("no state gives this context")
    return state, phase
