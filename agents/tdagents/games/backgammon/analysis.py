"""Judging each decision of a recorded match at its score: the loss, the candidates and the luck."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from tdagents.games.backgammon.cube_decision import CubeDecision
from tdagents.games.backgammon.cubeful_search import EQUITY, Cancelled, CubefulSearch
from tdagents.games.backgammon.match_equity import (
    check_length,
    winning_chance,
    worth_of_equity,
    worth_of_result,
)
from tdagents.games.backgammon.phases import OPENING_TURNS, phase_of
from tdagents.games.probabilities import Probabilities
from tdagents.games.search.evaluator import NetworkEvaluator
from tdagents.runtime.parallel import parallel_map
from tdenvs.arrays import Array
from tdenvs.backgammon.decisions import Decision, decisions
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.position import Play, Position
from tdenvs.backgammon.records import Match, RecordedGame, first_states
from tdenvs.backgammon.referee import CubeChoice
from tdenvs.errors import InputError

NOTICEABLE = 0.0005
"""A smaller loss rounds to 0.000, and is no mistake."""
_ALL_THE_SAME, _OBVIOUS, _HOPELESS = 0.001, 0.2, -0.9  # eXtreme Gammon's limits for what counts
_PLAINLY_NO_DOUBLE = 0.3
_CANDIDATES = 4
_AT_ONCE = {1: 1024, 2: 256, 3: 48, 4: 2}  # a fraction of a second's work, so Ctrl-C is prompt


class Candidate(NamedTuple):
    choice: Play | CubeChoice
    equity: float
    """Normalised, for the side that decides."""
    ply: int
    probabilities: Probabilities | None = None
    """Cubeless, after a play."""


class Verdict(NamedTuple):
    decision: Decision
    candidates: tuple[Candidate, ...]
    """The best first, with the choice that was made among them."""
    loss: float
    counts: bool
    """Whether it is one of the decisions by which a PR is divided."""
    worth: float
    """For the side on roll, after the choice: points, or its match winning chance less a half."""
    luck: float = 0.0
    """Of the dice of a play, in the same unit."""
    cube: CubeDecision | None = None
    phase: str = ""

    @property
    def better(self) -> Play | CubeChoice:
        return self.candidates[0].choice

    @property
    def cube_error(self) -> str | None:
        """The kind of mistake, if this is a wrong cube decision."""
        choice = self.decision.choice
        if self.cube is None or self.loss < NOTICEABLE:
            return None
        if choice == "double":
            return "double when too good" if self.cube.is_too_good else "early double"
        if choice == "roll" or (choice, self.better) == ("take", "beaver"):
            return f"missed {self.better}"
        return f"wrong {choice}"


class GameAnalysis(NamedTuple):
    game: RecordedGame
    first: MatchState
    verdicts: list[Verdict]
    before: float
    after: float
    """Side 0's worth when it began and ended. An unfinished game ends with an estimate."""

    def luck(self, side: int) -> float:
        return sum(each.luck for each in self.verdicts if each.decision.state.turn == side)


def analyse(
    evaluator: NetworkEvaluator,
    match: Match,
    ply: int,
    threads: int = 1,
    cancel: threading.Event | None = None,
    progress: Callable[[float], object] | None = None,
) -> tuple[list[GameAnalysis], list[str]]:
    """Each game, and what the rules kept from being judged."""
    games, faults = list[tuple[RecordedGame, MatchState, list[Decision]]](), list[str]()
    for game, first in zip(match.games, first_states(match), strict=True):
        made: list[Decision] = []
        try:
            check_length(max(first.away) if first.length else 0)
            made.extend(decisions(game, first))
        except InputError as error:
            cost = "it is judged only up to there" if made else "it is not judged"
            faults.append(f"game {game.number}: {error}; {cost}")
            if not made:
                continue
        games.append((game, first, made))
    every, size = [each for _, _, made in games for each in made], _AT_ONCE[ply]
    jobs = [every[first : first + size] for first in range(0, len(every), size)]
    parts = []
    for part in parallel_map(partial(_judge, evaluator, cancel, ply), jobs, threads):
        parts.append(part)
        if progress:
            progress(len(parts) / len(jobs))
    verdicts = chain.from_iterable(parts)
    return [_of_game(g, s, list(islice(verdicts, len(made)))) for g, s, made in games], faults


def worth_for_side_0(verdict: Verdict) -> float:
    return -verdict.worth if verdict.decision.state.turn else verdict.worth


def _of_game(game: RecordedGame, first: MatchState, verdicts: list[Verdict]) -> GameAnalysis:
    first = first.unchecked(turn=0)
    is_set_up = bool(verdicts) and not _is_opening(verdicts[0].decision)
    played = OPENING_TURNS * is_set_up
    for n, verdict in enumerate(verdicts):
        verdicts[n] = verdict._replace(phase=phase_of(verdict.decision.position, played))
        played += verdict.cube is None
    before = 0.0
    if is_set_up:
        state, best = verdicts[0].decision.state, verdicts[0].candidates[0].equity
        worth = verdicts[0].worth if state.offered else worth_of_equity(state, best)
        before = (worth - verdicts[0].luck) * (1 - 2 * state.turn)
    elif first.length:
        before = winning_chance(*first.away, post_crawford=not first.crawford) - 0.5
    if game.winner is not None:
        after = worth_of_result(first, game.points * (1 - 2 * game.winner))
    else:
        after = worth_for_side_0(verdicts[-1]) if verdicts else before
    return GameAnalysis(game, first, verdicts, before, after)


def _judge(
    evaluator: NetworkEvaluator, cancel: threading.Event | None, ply: int, made: list[Decision]
) -> list[Verdict]:
    if cancel and cancel.is_set():
        raise Cancelled("the review was cancelled")
    search = CubefulSearch(evaluator, cancel=cancel)
    plays = _judge_plays(search, [each for each in made if each.state.dice], ply)
    cubes = _judge_cubes(search, [each for each in made if not each.state.dice], ply)
    return [next(plays if each.state.dice else cubes) for each in made]


def _boards(made: Sequence[Decision]) -> tuple[Array, list[MatchState]]:
    return np.array([each.position.state for each in made]), [each.state for each in made]


def _is_opening(decision: Decision) -> bool:
    dice = decision.state.dice
    return dice is not None and dice[0] != dice[1] and decision.position == Position.start()


def _judge_plays(search: CubefulSearch, made: list[Decision], ply: int) -> Iterator[Verdict]:
    boards, states = _boards(made)
    plays = [each.choice for each in made if isinstance(each.choice, Play)]
    judged = search.judge(boards, states, np.array([play.result.state for play in plays]), ply)
    lucks = search.luck(boards, states, np.array(list(map(_is_opening, made)))).tolist()
    turns, results, columns = judged.candidates
    bounds = np.searchsorted(turns, np.arange(len(made) + 1)).tolist()
    for n, (decision, own) in enumerate(zip(made, np.flatnonzero(judged.is_played), strict=True)):
        rows = range(bounds[n], bounds[n + 1])
        candidates = tuple(
            Candidate(
                plays[n]._replace(result=Position.unchecked(results[row])),
                float(columns[row, EQUITY]),
                int(judged.depths[row]),
                Probabilities.of(columns[row, :EQUITY]),
            )
            for row in sorted({*rows[:_CANDIDATES], own})
        )
        loss = float(judged.losses[n])
        counts = bool(judged.spreads[n] >= _ALL_THE_SAME) or loss >= NOTICEABLE
        worth = worth_of_equity(decision.state, float(columns[own, EQUITY]))
        yield Verdict(decision, candidates, loss, counts, worth, lucks[n])


def _judge_cubes(search: CubefulSearch, made: list[Decision], ply: int) -> Iterator[Verdict]:
    """Most turns are plainly no double one ply short, and are searched no further."""
    boards, states = _boards(made)
    depths = [min(ply, 2)] * len(made)
    found = search.cube_decisions(boards, states, depths[0])
    for depth in range(3, ply + 1):
        close = [
            n
            for n, cube in enumerate(found)
            if made[n].choice != "roll" or cube.no_double - cube.doubled < _PLAINLY_NO_DOUBLE
        ]
        if close:
            deeper = search.cube_decisions(boards[close], [states[n] for n in close], depth)
            for n, cube in zip(close, deeper, strict=True):
                found[n], depths[n] = cube, depth
    yield from map(cube_verdict, made, found, depths)


def cube_verdict(decision: Decision, cube: CubeDecision, ply: int) -> Verdict:
    state, choice = decision.state, decision.choice
    assert isinstance(choice, str)
    sign = 1 if state.decider == state.turn else -1
    equities = cube.equities(state)
    ranked = sorted(equities, key=lambda each: (-equities[each], each != choice))
    loss, lead = equities[ranked[0]] - equities[choice], cube.no_double - cube.doubled
    is_lost_anyway = max(cube.no_double, cube.double_take) < _HOPELESS
    is_open = abs(lead) >= _ALL_THE_SAME and lead < _OBVIOUS and not is_lost_anyway
    counts = choice != "roll" or is_open or loss >= NOTICEABLE
    stake = 1 << max(state.offered - 1, 0)  # a beaver has doubled it
    worth = worth_of_equity(state, sign * stake * equities[choice])
    candidates = tuple(Candidate(each, equities[each], ply) for each in ranked)
    return Verdict(decision, candidates, loss, counts, worth, cube=cube)
