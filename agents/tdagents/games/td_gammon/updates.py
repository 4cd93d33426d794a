"""TD-Gammon's rule (Tesauro 1995): TD(λ) on the afterstates of greedy self-play.

    Δwₜ = α (Yₜ₊₁ − Yₜ) Σₖ λᵗ⁻ᵏ ∇Yₖ        for k from 1 to t, summed over the outputs

Each state is seen from its own side to move, so Yₜ₊₁ is taken from across the board. Both kernels
return the games and turns played, and the sum of squared TD errors in the probability of winning.
"""

from typing import NamedTuple

import numpy as np

from tdagents.games.probabilities import opponents_view
from tdagents.games.search.scoring import Scorer, evaluate_to_learn, first_highest
from tdagents.games.td_errors import sum_td_errors
from tdagents.games.td_gammon.incremental import (
    Latest,
    evaluate_game,
    goes_by_differences,
    new_latest,
    score_turn,
    start_from_blank,
)
from tdagents.games.td_gammon.traces import Traces, add_gradient, clear, step_and_decay
from tdagents.networks.backpropagation import add_gradients
from tdagents.networks.network import Network
from tdenvs.arrays import Array, Bools, Floats
from tdenvs.compiled import cells, inline, kernel
from tdenvs.compiled.random import below, reseed, uniform
from tdenvs.games.game import UNFINISHED, Game
from tdenvs.games.states import new_states

LONG_GAME = 150


class Settings(NamedTuple):
    """Some games to learn from. A game's dice depend only on the key and its number."""

    key: int
    first_game: int
    alphas: Floats
    """The step size for each game."""
    max_turns: int
    """No game starts once this many turns have been played."""
    lam: float
    exploration: float


class Episode(NamedTuple):
    """The game in hand: its random stream, its states, and for each turn its λ."""

    stream: Array
    states: Array
    lams: Floats
    explored: Bools
    latest: Latest


def new_episode(game: Game, network: Network) -> Episode:
    n, stream = game.max_turns, np.zeros(1, np.uint64)
    lams, explored = np.zeros(n, np.float32), np.zeros(n, bool)
    return Episode(stream, new_states(n + 1), lams, explored, new_latest(network))


@kernel
def learn_after_each_game(
    game: Game, scorer: Scorer, settings: Settings, episode: Episode
) -> tuple[int, int, float]:
    """The forward view. With the weights held, a game's changes sum to α Σₜ Eₜ ∇Yₜ."""
    network, Y, E = scorer.network, scorer.work.outputs, scorer.work.errors
    games, turns, squared_errors = 0, 0, 0.0
    while games < len(settings.alphas) and turns < settings.max_turns:
        _begin(game, settings, episode, games)
        length, carries = 1, goes_by_differences(scorer)
        if carries:
            start_from_blank(game, scorer, episode.latest)
        while not _take_turn(game, scorer, settings, episode, length - 1, carries):
            length += 1

        lag = evaluate_game(game, scorer, episode.states[: length + 1])  # Y
        for t in range(length):
            for k in range(Y.shape[1]):
                E[t, k] = opponents_view(Y[t + 1], k) - Y[t, k]  # δₜ = Yₜ₊₁ − Yₜ
            _cut_if_exploring(episode, t, E[t])
            squared_errors += E[t, 0] * E[t, 0]
        sum_td_errors(E, episode.lams, length)  # Eₜ = δₜ + λ Eₜ₊₁
        _scale_own_errors(scorer, length, _limit_long_game(settings.alphas[games], length))  # α Eₜ
        add_gradients(network, scorer.work, length, network.weights, lag)  # w += α Σₜ Eₜ ∇Yₜ
        games, turns = games + 1, turns + length
    return games, turns, squared_errors


@kernel
def learn_after_each_move(
    game: Game, scorer: Scorer, settings: Settings, episode: Episode, e: Traces
) -> tuple[int, int, float]:
    """The backward view. The weights change after every move, along eligibility traces."""
    network, Y, delta = scorer.network, scorer.work.outputs, scorer.work.errors[1]
    games, turns, squared_errors = 0, 0, 0.0
    while games < len(settings.alphas) and turns < settings.max_turns:
        _begin(game, settings, episode, games)
        clear(e)
        alpha, t, is_over = settings.alphas[games], 0, False
        while not is_over:
            is_over = _take_turn(game, scorer, settings, episode, t, False)

            evaluate_to_learn(game, scorer, episode.states[t : t + 2])  # Yₜ and Yₜ₊₁
            add_gradient(e, scorer)  # e += ∇Yₜ
            for k in range(len(delta)):
                delta[k] = opponents_view(Y[1], k) - Y[0, k]  # δ = Yₜ₊₁ − Yₜ
            _cut_if_exploring(episode, t, delta)
            step_and_decay(network, alpha, delta, e, episode.lams[t])  # w += α δ e, then e ← λ e
            t, squared_errors = t + 1, squared_errors + delta[0] * delta[0]
        games, turns = games + 1, turns + t
    return games, turns, squared_errors


@inline
def _begin(game: Game, settings: Settings, episode: Episode, number: int) -> None:
    reseed(episode.stream, settings.key, settings.first_game + number)
    cells.write(episode.states[0], cells.read(game.start))


@inline
def _take_turn(
    game: Game, scorer: Scorer, settings: Settings, episode: Episode, t: int, carries: bool
) -> bool:
    """Roll, score the afterstates, and take the best or explore. Says if the game is over."""
    rolls = game.opening_rolls if t == 0 else game.rolls
    n = game.results(episode.states[t], rolls[below(episode.stream, len(rolls))], scorer.results)
    choice = best = 0
    if n > 1:
        score_turn(game, scorer, episode.states[t], n, episode.latest, t & 1, carries)
        choice = best = first_highest(scorer.equities, n)
        if settings.exploration > 0 and uniform(episode.stream) < settings.exploration:
            choice = below(episode.stream, n)
    episode.lams[t], episode.explored[t] = settings.lam, choice != best
    cells.write(episode.states[t + 1], cells.read(scorer.results[choice]))
    return game.outcome(episode.states[t + 1]) != UNFINISHED or t + 1 == game.max_turns


@inline
def _cut_if_exploring(episode: Episode, t: int, delta: Floats) -> None:
    """An exploring move says nothing about best play, so its δ and its λ are 0."""
    if episode.explored[t]:
        episode.lams[t] = 0.0
        for k in range(len(delta)):
            delta[k] = 0.0


@inline
def _limit_long_game(alpha: float, length: int) -> float:
    """Near random weights a game can last a thousand turns, and saturate the network for good."""
    return alpha * min(LONG_GAME / length, 1.0)


@inline
def _scale_own_errors(scorer: Scorer, length: int, alpha: float) -> None:
    """E ← α E, but 0 for an output that the rules set and not the network."""
    for t in range(length):
        for k in range(scorer.own.shape[1]):
            scorer.work.errors[t, k] *= alpha * scorer.own[t, k]
