"""tdlab play"""

import contextlib
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tdlab.commands.runs import RUNS
from tdlab.terminal import say

if TYPE_CHECKING:
    from tdenvs.backgammon import MatchState
    from tdlab.board.session import Session

_USUAL_LENGTH, _USUAL_PLY = 7, 3
_PLAYER = "best, random, pubeval, another shipped name or a file. 3-ply, or as in NAME@1."
_LENGTH = f"The points that win the match: {_USUAL_LENGTH} by default, or 0 for a money session."


def play(
    player: Annotated[str | None, Argument(metavar="[PLAYER]", help=_PLAYER)] = None,
    length: Annotated[int | None, Option(help=_LENGTH)] = None,
    jacoby: Annotated[bool, Option("--jacoby", help="Money, with the Jacoby rule.")] = False,
    beavers: Annotated[bool, Option("--beavers", help="Money, with beavers.")] = False,
    cubeless: Annotated[bool, Option("--cubeless", help="No cube; for money by default.")] = False,
    new: Annotated[bool, Option("--new", help="Do not go on with the saved match.")] = False,
    port: Annotated[int, Option(help="0 takes any free port.")] = 8642,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    seed: Annotated[int | None, Option(help="The same seed gives the same dice.")] = None,
) -> int:
    """Play backgammon against the computer, in the browser."""
    from tdlab.board.server import HOST, listen, make_server
    from tdlab.board.session import match_rules
    from tdlab.board.storage import Command, Storage

    has_rules = length is not None or jacoby or beavers or cubeless
    rules = match_rules(length or 0, jacoby, beavers, cubeless) if has_rules else None
    with listen(port) as listener:
        port = listener.getsockname()[1]
        session = new_session(player or "best", rules, seed)
        with Storage(RUNS, Command(port, player, str(rules) if rules else None, seed)) as storage:
            if not new and storage.resume(session):
                say(f"Going on with the match in {storage.path}. --new starts another.")
            storage.save(session)
            server, address = make_server(session, storage), f"http://{HOST}:{port}/"
            print(f"The board is at {address}", flush=True)
            say(f"Ctrl-C stops it. Your games are kept in {RUNS}/.")
            if not no_browser:
                # A browser that runs in the terminal would block until it is closed.
                threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
            with contextlib.suppress(KeyboardInterrupt):
                server.run([listener])
    return 0


def new_session(
    player: str, rules: "MatchState | None" = None, seed: int | None = None
) -> "Session":
    """Every opponent is loaded now, so the page chooses among names and never opens a file."""
    from tdagents.core.loading import shipped_names
    from tdagents.games.arena.players import find_network, find_player, split_ply
    from tdenvs.backgammon import MatchState, Position
    from tdenvs.errors import whole_number
    from tdenvs.games.players import Player
    from tdlab.board.session import Session

    game, (name, ply) = Position.game, split_ply(player)
    seed = None if seed is None else whole_number("--seed", seed)
    find_player(game, player)  # refuses a wrong name or depth
    networks = {shipped: find_network(game, shipped) for shipped in shipped_names()}
    simple = {simple: find_player(game, simple) for simple in (game.benchmark, "random")}
    opponents: dict[str, Player] = {**networks, **simple}
    if name not in opponents:
        label = Path(name).name.removesuffix(".safetensors")
        label += " (file)" * (label in opponents)
        opponents, name = {label: find_network(game, name), **opponents}, label
    ply = ply if ply and name not in simple else _USUAL_PLY
    coach, rules = networks["best"], rules or MatchState(_USUAL_LENGTH)
    _rehearse(Session(opponents, name, ply, coach, rules))
    return Session(opponents, name, ply, coach, rules, seed)


def _rehearse(session: "Session") -> None:
    """Compile and load all that the page can ask for: each kind of opponent, game and ending."""
    from tdenvs.backgammon import MatchState, Position
    from tdlab.board.view import view

    opening, bear_off = Position.start(), Position({2: 2, 1: 1}, {2: 2, 1: 1})
    for opponent, position, max_cube in (
        ("best", opening, 1),
        ("random", opening, 1),
        ("pubeval", opening, 1),
        ("best", opening, 2),
        ("best", bear_off, 2),
    ):
        session.set_opponent(opponent)
        session.set_position(MatchState(dice=(2, 1), max_cube=max_cube).xgid(position))
        view(session)
        session.hint()
        session.follow_hint(0)
        session.confirm()
        view(session)
