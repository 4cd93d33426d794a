"""The worlds and their rules. Importing this package registers the environments."""

import gymnasium as gym
import pettingzoo

_LONG_WALK = {"n_states": 1000, "max_jump": 100, "left_reward": -1.0}

# A walk always ends by itself, however long it takes. A policy in a maze may go round for ever.
for _id, _world, _vector, _limit in [
    ("TDMaze-v0", "Maze", "mazes", 10_000),
    ("TDMazePassive-v0", "PassiveMaze", "passive_mazes", 10_000_000),
    ("TDRandomWalk-v0", "RandomWalk", "random_walks", 10_000_000),
    ("TDLongWalk-v0", "RandomWalk", "random_walks", 10_000_000),
    ("TDWindyGridworld-v0", "WindyGridworld", "windy_gridworlds", 10_000),
    ("TDMaximisationBias-v0", "MaximisationBias", "maximisation_biases", None),
    ("TDTable-v0", "ArrayEnv", "array_envs", 10_000),
]:
    gym.register(
        _id,
        entry_point=f"tdenvs.tabular:{_world}",
        vector_entry_point=f"tdenvs.tabular.vector:{_vector}",
        max_episode_steps=_limit,
        kwargs=_LONG_WALK if _id == "TDLongWalk-v0" else {},
    )

for _title in "Backgammon", "TicTacToe", "Othello":
    _game = {"game": _title.lower()}
    gym.register(
        f"TD{_title}-v0",
        entry_point="tdenvs.games.one_seat:GameEnv",
        vector_entry_point="tdenvs.games.vector:GameVectorEnv",
        kwargs=_game,
    )
    pettingzoo.register(
        "aec", f"td/{_title.lower()}-v0", "tdenvs.games.aec:GameAECEnv", kwargs=_game
    )

gym.register("TDBackgammonMatch-v0", entry_point="tdenvs.backgammon.match_envs:MatchEnv")
pettingzoo.register("aec", "td/backgammon_match-v0", "tdenvs.backgammon.match_envs:MatchAECEnv")

gym.register("TDBaird-v0", entry_point="tdenvs.tabular.baird:Baird", max_episode_steps=10_000)
gym.register("TDTMaze-v0", entry_point="tdenvs.tmaze:TMaze", max_episode_steps=10_000)
gym.register(
    "TDSineAmplitude-v0",
    entry_point="tdenvs.sine:SineAmplitudeEnv",
    vector_entry_point="tdenvs.sine:SineAmplitudeVectorEnv",
    # It checks the order of calls itself, and the two wrappers would take a quarter of a step.
    order_enforce=False,
    disable_env_checker=True,
)
