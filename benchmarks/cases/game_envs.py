"""Game environments

Whole random games, with an observation and the legal actions at every step. Each loop draws its
actions inside the timing. Beside one seat, OpenSpiel's bare Python API observes for one seat only.
Pgx is compiled whole, with its loop, and restarts finished games as we do.
"""

import random
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo

import tdenvs  # noqa: F401
from timing import SEED, Case, Work

rng = np.random.default_rng(SEED)
random.seed(SEED)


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


def vector_games(env_id: str, turns: int, copies: int) -> Work:
    env = gym.make_vec(env_id, copies, opponent="random")
    masks = env.reset(seed=SEED)[1]["action_mask"]

    def work() -> float:
        nonlocal masks
        finished = 0
        for _ in range(turns):
            legal, counts = np.flatnonzero(masks.view(bool)), masks.sum(axis=1, dtype=np.int16)
            actions = legal[counts.cumsum() - 1 - rng.integers(counts)] % masks.shape[1]
            _, _, terminated, _, info = env.step(actions)
            masks, finished = info["action_mask"], finished + int(terminated.sum())
        return finished

    return work


def shimmy_games(name: str, n: int) -> Work:
    from shimmy import OpenSpielCompatibilityV0

    return aec_games(OpenSpielCompatibilityV0(game_name=name), min(n, 10))


def openspiel_games(name: str, observers: tuple[int, ...], _: int) -> Work:
    import pyspiel

    game = pyspiel.load_game(name)

    def work() -> float:
        for _ in range(20):
            state = game.new_initial_state()
            while not state.is_terminal():
                if state.is_chance_node():
                    rolls, chances = zip(*state.chance_outcomes(), strict=True)
                    state.apply_action(random.choices(rolls, chances)[0])
                    continue
                if state.current_player() in observers:
                    state.observation_tensor()
                state.apply_action(random.choice(state.legal_actions()))
        return 20

    return work


def pgx_games(name: Any, turns: int, copies: int) -> Work | None:
    if copies != 1_024:  # it compiles for seconds at each size
        return None
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    step: Callable[..., Any] = jax.vmap(auto_reset(env.step, env.init))

    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        keys = jax.random.split(key, copies + 1)
        actions = jax.random.categorical(keys[0], jax.numpy.log(state.legal_action_mask))
        state = step(state, actions, keys[1:])
        return state, state.terminated.sum()

    run = jax.jit(lambda state, key: jax.lax.scan(advance, state, jax.random.split(key, 2 * turns)))
    state = jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(SEED), copies))

    def work() -> float:
        nonlocal state
        state, finished = run(state, jax.random.key(random.randrange(2**31)))
        return float(finished.sum())

    work()
    return work


def game_cases(title: str, peer_name: str, turns: int, games: int) -> list[Case]:
    """`turns` is about the number of one seat's actions in a game."""
    name, env_id, sizes = title.lower(), f"TD{title}-v0", (1, games, 10 * games)
    aec_peers: dict[str, Callable[[int], Work]] = {"Shimmy": partial(shimmy_games, peer_name)}
    if name == "tictactoe":
        classic = partial(pettingzoo.make, "aec", "classic/tictactoe-v3")
        aec_peers["PettingZoo's own"] = lambda _: aec_games(classic(), 10)
    return [
        Case(
            f"{name}-aec",
            "PettingZoo",
            lambda n: aec_games(pettingzoo.make("aec", f"td/{name}-v0"), n),
            sizes,
            "games",
            "games",
            aec_peers,
            {games: 2} if name == "backgammon" else {},
        ),
        Case(
            f"{name}-seat",
            "one seat through `gym.make`",
            partial(one_seat_games, env_id),
            sizes,
            "games",
            "games",
            {"OpenSpiel": partial(openspiel_games, peer_name, (0,))},
        ),
        Case(
            f"{name}-vector",
            "`gym.make_vec`",
            partial(vector_games, env_id, turns),
            (16, 1_024, 10_240),
            "copies",
            "games",
            {
                "OpenSpiel": partial(openspiel_games, peer_name, (0, 1)),
                "Pgx": partial(pgx_games, peer_name, turns),
            },
            {1_024: 10} if name == "backgammon" else {},
            memory_power=1,
        ),
    ]


CASES = [
    *game_cases("Backgammon", "backgammon", turns=100, games=10),
    Case(
        "backgammon-match-aec",
        "PettingZoo, with the cube, to 5 points",
        lambda n: aec_games(pettingzoo.make("aec", "td/backgammon_match-v0"), n),
        (1, 20, 200),
        "matches",
        "matches",
    ),
    Case(
        "backgammon-match-seat",
        "one seat, with the cube, to 5 points",
        partial(one_seat_games, "TDBackgammonMatch-v0"),
        (1, 10, 100),
        "matches",
        "matches",
    ),
    *game_cases("Othello", "othello", turns=31, games=30),
    *game_cases("TicTacToe", "tic_tac_toe", turns=25, games=200),
]
