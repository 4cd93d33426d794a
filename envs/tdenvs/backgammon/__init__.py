"""Cubeless backgammon: positions, plays and the ways that players write them."""

from tdenvs.backgammon.dice import parse_dice
from tdenvs.backgammon.position import Play, Position

__all__ = ["Play", "Position", "parse_dice"]
