"""Worlds that are transition tables: the maze, the random walk, and users' own arrays."""

from tdenvs.tabular.env import TableEnv
from tdenvs.tabular.maze import Maze, PassiveMaze
from tdenvs.tabular.table import TransitionTable
from tdenvs.tabular.vector import TableVectorEnv
from tdenvs.tabular.worlds import ArrayEnv, RandomWalk

__all__ = [
    "ArrayEnv",
    "Maze",
    "PassiveMaze",
    "RandomWalk",
    "TableEnv",
    "TableVectorEnv",
    "TransitionTable",
]
