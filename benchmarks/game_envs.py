"""Whole random games with observations and masks, beside OpenSpiel, Shimmy, Pgx and PettingZoo.

Every loop draws its legal actions inside the timing. A one-seat environment plays the other seat
itself, so the last comparison has the peer observe for one seat only.
"""

import random
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import jax
import numpy as np
import pettingzoo
import pgx
import pyspiel
from shimmy import OpenSpielCompatibilityV0

import tdenvs  # noqa: F401
from timing import Work, compare, rate

BATCH = 1024
rng = np.random.default_rng(0)
random.seed(0)


def aec_games(env: Any, n: int) -> Work:
    def work() -> float:
        for _ in range(n):
            env.reset(seed=random.randrange(2**31))
            for _ in env.agent_iter():
                seen, _, terminated, truncated, info = env.last()
                if terminated or truncated:
                    env.step(None)
                else:
                    mask = (seen if isinstance(seen, dict) else info)["action_mask"]
                    env.step(int(random.choice(mask.nonzero()[0])))
        return n

    return work


def one_seat_games(env_id: str, n: int) -> Work:
    env = gym.make(env_id, opponent="random")

    def work() -> float:
        for _ in range(n):
            (_, info), is_over = env.reset(), False
            while not is_over:
                _, _, is_over, _, info = env.step(random.choice(info["action_mask"].nonzero()[0]))
        return n

    return work


def vector_games(env_id: str, num_envs: int, steps: int) -> Work:
    env = gym.make_vec(env_id, num_envs, opponent="random")
    masks = env.reset(seed=0)[1]["action_mask"]

    def work() -> float:
        nonlocal masks
        finished = 0
        for _ in range(steps):
            legal, counts = np.flatnonzero(masks.view(bool)), masks.sum(axis=1, dtype=np.int16)
            actions = legal[counts.cumsum() - 1 - rng.integers(counts)] % masks.shape[1]
            _, _, terminated, _, info = env.step(actions)
            masks, finished = info["action_mask"], finished + int(terminated.sum())
        return finished

    return work


def openspiel_games(name: str, n: int, observers: tuple[int, ...] = (0, 1)) -> Work:
    game = pyspiel.load_game(name)

    def work() -> float:
        for _ in range(n):
            state = game.new_initial_state()
            while not state.is_terminal():
                if state.is_chance_node():
                    rolls, chances = zip(*state.chance_outcomes(), strict=True)
                    state.apply_action(random.choices(rolls, chances)[0])
                    continue
                if state.current_player() in observers:
                    state.observation_tensor()
                state.apply_action(random.choice(state.legal_actions()))
        return n

    return work


def pgx_games(name: Any, steps: int) -> Work:
    """Compiled whole, with finished games restarted as in ours."""
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    step: Callable[..., Any] = jax.vmap(auto_reset(env.step, env.init))

    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        keys = jax.random.split(key, BATCH + 1)
        actions = jax.random.categorical(keys[0], jax.numpy.log(state.legal_action_mask))
        state = step(state, actions, keys[1:])
        return state, state.terminated.sum()

    run = jax.jit(lambda state, key: jax.lax.scan(advance, state, jax.random.split(key, steps)))
    state = jax.vmap(env.init)(jax.random.split(jax.random.key(0), BATCH))

    def work() -> float:
        nonlocal state
        state, finished = run(state, jax.random.key(random.randrange(2**31)))
        return float(finished.sum())

    return work


for title, spiel_name, pgx_name, n in [
    ("Backgammon", "backgammon", "backgammon", 20),
    ("Othello", "othello", "othello", 50),
    ("TicTacToe", "tic_tac_toe", "tic_tac_toe", 500),
]:
    env_id, is_backgammon = f"TD{title}-v0", title == "Backgammon"
    ours = aec_games(pettingzoo.make("aec", f"td/{title.lower()}-v0"), 5 * n)
    shimmy = aec_games(OpenSpielCompatibilityV0(game_name=spiel_name), n)
    compare(f"{title}, AEC against Shimmy", ours, shimmy, unit="games", target=2)
    if title == "TicTacToe":
        classic = aec_games(pettingzoo.make("aec", "classic/tictactoe-v3"), n)
        compare(f"{title}, AEC against PettingZoo's", ours, classic, unit="games", target=2)

    peers = {"OpenSpiel": openspiel_games(spiel_name, 5 * n), "Pgx": pgx_games(pgx_name, 100)}
    for _ in range(3):  # until Pgx's games are at every stage
        rates = {name: rate(work) for name, work in peers.items()}
    print(f"{title}: " + ", ".join(f"{name} {speed:,.0f} games/s" for name, speed in rates.items()))
    fastest = max(rates, key=lambda name: rates[name])
    label, many = (
        f"{title}, {BATCH:,} environments against {fastest}",
        vector_games(env_id, BATCH, 500),
    )
    compare(label, many, peers[fastest], unit="games", target=10 if is_backgammon else 2)

    peer = openspiel_games(spiel_name, 5 * n, observers=(0,))
    compare(
        f"{title}, one seat against OpenSpiel", one_seat_games(env_id, 5 * n), peer, unit="games"
    )
