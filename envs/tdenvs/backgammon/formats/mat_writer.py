"""Writing match files, in the dialect of GNU Backgammon."""

from collections.abc import Iterator

from tdenvs.backgammon.match_state import MatchState
from tdenvs.backgammon.position import Position
from tdenvs.backgammon.records import CubeAction, Match, RecordedGame, Turn
from tdenvs.errors import InputError
from tdenvs.files import PathLike, write_atomically

_COLUMN = 33  # the longest entry, and the two spaces by which readers find the next column


def write_match(match: Match, path: PathLike) -> None:
    """Save a match as a .mat file, in UTF-8. It replaces any file there, atomically."""
    write_atomically(path, match_text(match).encode())


def match_text(match: Match) -> str:
    """What `write_match` writes."""
    lines = [f'; [{_one_line(tag)} "{_one_line(value)}"]' for tag, value in match.tags.items()]
    lines += ["", f" {match.length} point match"]
    for game in match.games:
        lines += ["", *_game_lines(game)]
    return "\n".join(lines) + "\n"


def _game_lines(game: RecordedGame) -> Iterator[str]:
    if game.start and game.start.offered:
        raise InputError(f"game {game.number} begins with a double, which no match file can hold")
    # A colon would end the name.
    names = [_one_line(name).replace(":", " ") for name in game.players]
    yield f" Game {game.number}"
    yield f" {f'{names[0]} : {game.score[0]}':<{_COLUMN + 2}}  {names[1]} : {game.score[1]}"
    rows: list[list[str]] = []
    above: dict[int, str] = {}
    for side, entry in _entries(game):
        if side is None:
            above[len(rows)] = entry
            continue
        if side == 0 or not rows or rows[-1][1] or len(rows) in above:
            rows.append(["", ""])
        rows[-1][side] = entry
    for n, (left, right) in enumerate(rows):
        if n in above:
            yield above[n]
        # The padding stays at the end of a line too: GNU Backgammon misreads a very short one.
        yield f"{n + 1:3}) {left:<{_COLUMN}}{right}"
    if game.winner is not None:
        indent = " " * (6 + _COLUMN * game.winner)
        yield f"{indent}Wins {game.points} point{'s' * (game.points != 1)}"


def _entries(game: RecordedGame) -> Iterator[tuple[int | None, str]]:
    """Each turn and cube action with its side, in the order of play. A set-up has no side."""
    cube, owner = (game.start.cube, game.start.owner) if game.start else (1, None)
    reached, actions, verb = Position.start(), list(game.cube_actions), ""
    for n, turn in enumerate([*game.turns, None]):
        if turn and (turn.position != reached or (n == 0 and owner is not None)):
            yield None, _set_up_entry(turn, cube, owner)
        while actions and actions[0].after_turns <= n:
            action = actions.pop(0)
            if action.action == "double":
                owner = 1 - action.side
            # GNU Backgammon takes whatever is called a beaver, unasked. It reads a "Takes" after
            # one as a further double, and if no play follows it loses those of the next game.
            if turn is None and action.action in ("beaver", "raccoon"):
                yield action.side, _cube_entry(action._replace(action="double"))
            elif turn is None or (verb, action.action) != ("beaver", "take"):
                yield action.side, _cube_entry(action)
            cube, verb = action.value, action.action
        if turn:
            yield turn.side, _turn_entry(turn)
            reached = turn.play.result


def _set_up_entry(turn: Turn, cube: int, owner: int | None) -> str:
    """As eXtreme Gammon writes it. The doublings are negative if the left side owns the cube."""
    board = MatchState(turn=turn.side).xgid(turn.position).removeprefix("XGID=")[:26]
    return f"; Set Pos={board}/{0 if owner is None else (2 * owner - 1) * (cube.bit_length() - 1)}"


def _turn_entry(turn: Turn) -> str:
    steps = [f"{step.source}/{step.target}{'*' * step.hits}" for step in turn.play.steps]
    return " ".join([f"{turn.dice[0]}{turn.dice[1]}:", *steps])


def _cube_entry(cube: CubeAction) -> str:
    stake = "" if cube.action in ("take", "drop") else f" => {cube.value}"
    return f" {cube.action.title()}s{stake}"


def _one_line(text: str) -> str:
    return " ".join(text.split())
