"""Backgammon: positions, plays, the cube and the score, and the ways that players write them."""

from tdenvs.backgammon.decisions import Decision, decisions
from tdenvs.backgammon.dice import parse_dice
from tdenvs.backgammon.formats.mat_writer import match_text, write_match
from tdenvs.backgammon.formats.reading import parse_match, read_match
from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.position import Play, Position
from tdenvs.backgammon.records import CubeAction, Match, RecordedGame, Turn, Turns, first_states
from tdenvs.backgammon.referee import MatchReferee
from tdenvs.backgammon.render.display import BackgammonDisplay

# The display shows positions, and a position needs the game, so the two are joined here.
Position.game.display = BackgammonDisplay()

__all__ = [
    "CubeAction",
    "Decision",
    "Match",
    "MatchReferee",
    "MatchState",
    "Play",
    "Position",
    "RecordedGame",
    "Turn",
    "Turns",
    "decisions",
    "first_states",
    "match_text",
    "parse_dice",
    "parse_match",
    "read_match",
    "write_match",
]
