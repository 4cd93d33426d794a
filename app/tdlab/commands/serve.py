"""tdlab serve"""

import contextlib
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from tdlab.terminal import say

if TYPE_CHECKING:
    from tdenvs.backgammon.match_players import MatchPlayer

USUAL_PLY = 3
_PLAYER = "A shipped name, a file, pubeval or random. NAME@2 searches 2-ply."


def serve(
    player: Annotated[str, Argument(metavar="[PLAYER]", help=_PLAYER)] = "best",
    port: Annotated[int, Option(help="0 takes any free port.")] = 8643,
    ply: Annotated[
        int | None, Option(help="The depth of search, from 1 to 4: 3 by default.")
    ] = None,
    jacoby: Annotated[bool, Option(help="For money. It is on in gnubg by default.")] = True,
    beavers: Annotated[bool, Option("--beavers", help="For money: beaver a bad double.")] = False,
    cubeless: Annotated[bool, Option("--cubeless", help="For gnubg's set cube use off.")] = False,
    seed: Annotated[int, Option(help="For a player that draws its plays.")] = 0,
) -> int:
    """Be an external player for GNU Backgammon, on this machine only."""
    from tdagents.games.backgammon.external_player import ExternalPlayer
    from tdenvs.errors import whole_number
    from tdlab.board.server import HOST, listen
    from tdlab.line_server import serve_forever

    seed = whole_number("--seed", seed)
    found = _ready_player(player, ply)
    rules = {"jacoby": jacoby, "beavers": beavers, "cubeless": cubeless}
    with listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        address = f"{HOST}:{listener.getsockname()[1]}"
        print(f"Listening on {address}", flush=True)
        say(f"In gnubg, type: set player 0 external {address}")
        say("Ctrl-C stops it.")
        serve_forever(listener, partial(ExternalPlayer, found, seed=seed, **rules))
    return 0


def _ready_player(name: str, ply: int | None) -> "MatchPlayer":
    """A question of each kind compiles all that gnubg can ask for."""
    from tdagents.games.arena.players import find_player, split_ply
    from tdagents.games.backgammon.external_player import ExternalPlayer
    from tdenvs.backgammon import MatchState, Position
    from tdenvs.backgammon.match_players import as_match_player
    from tdenvs.errors import whole_number

    game, (name, named_ply) = Position.game, split_ply(name)
    usual = 1 if name in (game.benchmark, "random") else USUAL_PLY
    depth = next(depth for depth in (ply, named_ply, usual) if depth is not None)
    player = as_match_player(find_player(game, f"{name}@{whole_number('the ply', depth, 1)}"))
    rehearsal = ExternalPlayer(player)
    for position in Position.start(), Position({2: 1, 5: 1}, {3: 2}):
        for state in MatchState(), MatchState(dice=(2, 1)), MatchState(dice=(2, 1), max_cube=1):
            rehearsal.reply(position, state)
    return player
