"""How a player of whole turns acts in an environment, which takes them one action at a time.

It needs no memory: from any point of a turn, it takes a step towards the best afterstate left.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, cast

import numpy as np

from tdagents.core.batches import as_batch, as_masks
from tdagents.core.validation import as_floats
from tdagents.games.backgammon.strategy import CubefulStrategy
from tdagents.games.plays import BEST_ONLY, DEFAULT_FILTER, Plays
from tdagents.games.probabilities import for_the_other_side
from tdagents.games.search.evaluator import FusedNetwork
from tdagents.games.search.expectimax import Expectimax
from tdagents.games.search.narrowing import Narrowing
from tdagents.games.search.scoring import Scorer, first_highest, score_results
from tdenvs.arrays import Array, Bools, Floats, Ints
from tdenvs.backgammon.game import BACKGAMMON
from tdenvs.backgammon.match_observations import (
    CUBE_ACTIONS,
    CUBE_CHOICES,
    N_ACTIONS,
    N_STEPS,
    cube_mask,
    match_observation_space,
    read_match_observations,
)
from tdenvs.backgammon.match_state import MatchState
from tdenvs.compiled import cells, kernel, subroutine
from tdenvs.compiled.cells import CELLS
from tdenvs.errors import InputError
from tdenvs.games.checks import tried
from tdenvs.games.game import Game, find_game
from tdenvs.games.observations import observation_space, read_observations
from tdenvs.games.states import find_state, new_states

_space_of, _match_space = cache(observation_space), cache(match_observation_space)
_CUBEFUL_CANDIDATES = 64  # by cubeless equity: far more than any score makes rivals of


def game_of(env: Any) -> tuple[Game, bool]:
    """The game behind a name or an environment, and whether only winning counts there."""
    if isinstance(env, Game | str):
        return tried(find_game(env)), False
    core = getattr(env, "unwrapped", env)
    with suppress(AttributeError):
        game, wins_only = (
            core.get_attr(name)[0] if hasattr(core, "get_attr") else getattr(core, name)
            for name in ("game", "wins_only")
        )
        if isinstance(game, Game):
            return game, wins_only
    raise InputError(
        f'expected a game, its name or its environment, such as gym.make("TDOthello-v0"), '
        f"not {env!s:.80}"
    )


def best_actions(search: Expectimax, ply: int, observation: Any, action_masks: Any) -> Any:
    """For one observation or a batch. Where there is no turn to play, the action is 0."""
    game, fused = search.game, search.fused
    if fused is None:
        raise InputError("predict needs a search over a network, valued by money equity")
    if not game.n_actions:
        raise InputError(f"{game.name} has no actions, which predict needs")
    observation, action_masks = _unpacked(observation, action_masks)
    observations, is_single = as_batch(observation, _space_of(game))
    states, lefts = read_observations(game, observations)
    allowed = _allowed(action_masks, lefts, game.n_actions)
    found = _candidates(fused, states, lefts, allowed, 1 if ply == 1 else DEFAULT_FILTER.plays)
    actions = found.firsts
    if ply > 1:
        plays = found.plays().filtered(DEFAULT_FILTER)
        plays = search.deepen(plays, ply, DEFAULT_FILTER, value_all=False)
        actions = found.actions_towards(plays.filtered(BEST_ONLY))
    return actions[0] if is_single else actions


def shows_the_cube(game: Game, observation: Any) -> bool:
    """Whether it has the size of one from backgammon's environments with the cube, or a batch."""
    seen, _ = _unpacked(observation, None)
    with suppress(ValueError):  # a ragged one is refused later
        return game is BACKGAMMON and np.shape(seen)[-1:] == _match_space().shape
    return False


def cubeful_actions(strategy: CubefulStrategy, observation: Any, action_masks: Any) -> Any:
    """`best_actions` with the cube and the score."""
    observation, action_masks = _unpacked(observation, action_masks)
    observations, is_single = as_batch(observation, _match_space())
    boards, lefts, read = read_match_observations(observations)
    decides = np.array([state is not None for state in read], np.int64)
    allowed, states = _allowed(action_masks, decides, N_ACTIONS), cast(list[MatchState], read)
    actions: Ints = np.zeros(len(boards), np.int64)
    if (lefts := lefts * decides).any():
        steps = allowed[:, :N_STEPS].copy()
        found = _candidates(strategy.search.network, boards, lefts, steps, _CUBEFUL_CANDIDATES)
        actions = found.actions_towards(_best_with_the_cube(strategy, found.plays(), states))
    if at_the_cube := np.flatnonzero(decides * (lefts == 0)).tolist():
        choices = strategy.cube_choices(boards[at_the_cube], [states[n] for n in at_the_cube])
        for n, choice in zip(at_the_cube, choices, strict=True):
            is_open = allowed[n] & (cube_mask(states[n]) != 0)
            ranked = [CUBE_ACTIONS[each] for each in (choice, *CUBE_CHOICES)]
            if not is_open.any():
                raise _no_legal_action(n)
            actions[n] = next(action for action in ranked if is_open[action])
    return actions[0] if is_single else actions


def _best_with_the_cube(strategy: CubefulStrategy, plays: Plays, states: list[MatchState]) -> Plays:
    def value(plays: Plays, ply: int) -> Floats:
        own = [states[turn] for turn in plays.turns.tolist()]
        return strategy.search.value_afterstates(plays.results, own, ply)[:, None]

    equity = itemgetter(0)
    plays = plays._replace(probabilities=value(plays, 1)).filtered(DEFAULT_FILTER, equity)
    return Narrowing(value, equity).best(plays, strategy.ply, DEFAULT_FILTER, value_all=False)


class _Candidates(NamedTuple):
    """Each turn has `keep` rows, for the best afterstates that it can still reach."""

    keep: int
    firsts: Ints
    """An action that leads towards the row's afterstate."""
    turns: Ints
    """−1 in a row that is not used."""
    results: Array
    outputs: Floats

    def plays(self) -> Plays:
        used = Plays(self.turns, self.results, self.outputs).take(self.turns >= 0)
        return used._replace(probabilities=for_the_other_side(used.probabilities))

    def actions_towards(self, best: Plays) -> Ints:
        """For each turn, or 0 where `best` has no play."""
        by_turn = self.results.reshape(-1, self.keep, CELLS)
        places = (by_turn[best.turns] == best.results[:, None]).all(axis=2).argmax(axis=1)
        actions = np.zeros(len(by_turn), np.int64)
        actions[best.turns] = self.firsts[best.turns * self.keep + places]
        return actions


def _candidates(
    fused: FusedNetwork, states: Array, lefts: Ints, allowed: Bools, keep: int
) -> _Candidates:
    game, room = fused.game, len(states) * keep
    firsts, turns, results = np.zeros(room, np.int64), np.full(room, -1), new_states(room)
    outputs = np.empty((room, fused.network.sizes[-1]), np.float32)
    spare, mask = new_states(game.max_results + 1), np.empty(game.n_actions, np.int8)
    stuck = _list_candidates(
        game, fused.scorer, states, lefts, allowed, spare, mask, firsts, turns, results, outputs
    )
    if stuck >= 0:
        raise _no_legal_action(stuck)
    return _Candidates(keep, firsts, turns, results, outputs)


def _no_legal_action(n: int) -> InputError:
    return InputError(f"the action mask of observation {n} allows no legal action")


def _unpacked(observation: Any, action_masks: Any) -> tuple[Any, Any]:
    if isinstance(observation, Mapping):  # PettingZoo's
        action_masks = observation.get("action_mask") if action_masks is None else action_masks
        observation = observation.get("observation")
    return observation, action_masks


def _allowed(action_masks: Any, lefts: Ints, n_actions: int) -> Bools:
    """A mask of zeros, as at the end of a game, means that there is no turn to play."""
    if action_masks is None:
        return np.ones((len(lefts), n_actions), bool)
    masks = np.atleast_1d(as_floats("action_masks", action_masks)) != 0
    is_idle = ~masks.any(axis=-1, keepdims=True)
    allowed = as_masks(masks | is_idle, len(lefts), n_actions).copy(order="C")
    lefts *= ~is_idle.ravel()
    return allowed


@kernel
def _list_candidates(
    game: Game,
    scorer: Scorer,
    states: Array,
    lefts: Ints,
    allowed: Bools,
    spare: Array,
    mask: Array,
    firsts: Ints,
    turns: Ints,
    results: Array,
    probabilities: Floats,
) -> int:
    """In each turn's share of the rows, list its best results and the first action of each.

    Returns a turn in which no allowed action is legal, or −1.
    """
    for turn in range(len(states)):
        if lefts[turn] == 0:
            continue
        state, left, keep = states[turn], lefts[turn], len(firsts) // len(states)
        for action in range(len(mask)):
            mask[action] = 0
        game.legal_actions(state, left, mask)
        for action in range(len(mask)):
            mask[action] &= allowed[turn, action]
        n, row = game.completions(state, left, scorer.results), turn * keep
        score_results(game, scorer, state, n)
        while n > 0 and row < (turn + 1) * keep:
            best = first_highest(scorer.equities, n)
            if scorer.equities[best] == -np.inf:
                break
            scorer.equities[best] = -np.inf
            action = _action_towards(game, state, left, mask, scorer.results[best], spare)
            if action >= 0:
                firsts[row], turns[row] = action, turn
                cells.write(results[row], cells.read(scorer.results[best]))
                for output in range(probabilities.shape[1]):
                    probabilities[row, output] = scorer.work.outputs[best, output]
                row += 1
        if row == turn * keep:
            return turn
    return -1


@subroutine
def _action_towards(
    game: Game, state: Array, left: int, mask: Array, goal: Array, spare: Array
) -> int:
    """An action of the mask after which the turn can still end at the goal, or −1."""
    after = spare[-1]
    for action in range(len(mask) - 1, -1, -1):
        if mask[action]:
            cells.write(after, cells.read(state))
            then_left = game.act(after, left, action)
            cells.write(spare[0], cells.read(after))
            n = game.completions(after, then_left, spare) if then_left else 1
            if find_state(spare, n, goal) >= 0:
                return action
    return -1
