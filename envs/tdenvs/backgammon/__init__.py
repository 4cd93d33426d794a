"""Cubeless backgammon: positions, plays and the ways that players write them."""

from tdenvs.backgammon.dice import parse_dice
from tdenvs.backgammon.matches.reading import read_match
from tdenvs.backgammon.matches.records import CubeAction, Match, RecordedGame, Turn, Turns
from tdenvs.backgammon.matches.writing import match_text, write_match
from tdenvs.backgammon.position import Play, Position

__all__ = [
    "CubeAction",
    "Match",
    "Play",
    "Position",
    "RecordedGame",
    "Turn",
    "Turns",
    "match_text",
    "parse_dice",
    "read_match",
    "write_match",
]
