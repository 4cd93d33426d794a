"""The cube and the score, drawn on a board."""

from dataclasses import replace

from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.render.geometry import HEIGHT, LAYOUT
from tdenvs.backgammon.rules import BAR
from tdenvs.games.drawing import Box, Label, Picture, Shape

_SIZE = 40
_COLOURS = LAYOUT["colours"]


def with_cube_and_score(picture: Picture, state: MatchState) -> Picture:
    """Side 0 is the near one. The cube stands by the trays, or is offered on the decider's half."""
    shapes: list[Shape] = []
    if state.max_cube > 1 and not state.crawford:
        x, y = LAYOUT["pip_counts"][0][0], HEIGHT // 2
        if state.offered:
            x, y = LAYOUT["dice"]["centres"][state.decider]
        elif state.owner is not None:  # at its owner's end of the bar, whose checkers start inside
            x, y = LAYOUT["slots"][0][BAR]["cx"], _SIZE + 10 if state.owner else HEIGHT - _SIZE - 10
        value, colours = str(state.cube << state.offered), _COLOURS["sides"][0]
        shapes.append(Box(x - _SIZE / 2, y - _SIZE / 2, _SIZE, _SIZE, colours["face"], 6))
        shapes.append(Label(x, y, value, min(24, 56 // len(value)), colours["ink"]))
    for side, (_, y) in enumerate(LAYOUT["pip_counts"] if state.length else []):
        score = f"{state.score[side]}/{state.length}"
        shapes.append(
            Label(LAYOUT["slots"][0][BAR]["cx"], y, score, 15, _COLOURS["sides"][0]["face"])
        )
    return replace(picture, pieces=[*picture.pieces, *shapes])
