"""Decisions and rules, as the page words them."""

from tdenvs.backgammon import MatchState, Play
from tdenvs.backgammon.match_state import BEAVER
from tdlab.board.live_match import Choice

KINDS = "a single game", "a gammon", "a backgammon"


def in_words(choice: Choice, state: MatchState) -> str:
    if isinstance(choice, Play):
        return str(choice) or "cannot move"
    if choice == "beaver" and state.offered == BEAVER:
        return "raccoon"
    verb = "no double" if choice == "roll" else str(choice)
    return verb if state.owner is None else verb.replace("double", "redouble")


def rules_in_words(state: MatchState) -> str:
    has_cube = state.max_cube > 1
    if not state.length:
        parts = ["Money", *["Jacoby"] * state.jacoby, *["beavers"] * state.beavers]
    elif has_cube and state.length > 1 and min(state.away) == 1:
        parts = ["Crawford game" if state.crawford else "Post-Crawford"]
    else:
        parts = [f"Match to {state.length}"]
    return ", ".join(parts if has_cube else [*parts, "no cube"])
