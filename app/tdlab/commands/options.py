"""Arguments and options that several commands share."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def known_game(name: str) -> str:
    """A file's compiled game registers itself, and from then on goes by its own name."""
    from tdenvs.errors import InputError, did_you_mean
    from tdenvs.games.game import Game, game_names
    from tdenvs.games.python import OPENSPIEL
    from tdenvs.python_games import game_in_file, is_python_game, names_a_file

    if names_a_file(name) and isinstance(game := game_in_file(name), Game):
        return game.name
    if is_python_game(name) or name in (names := game_names()):
        return name
    raise InputError(
        f"unknown game {name!r}{did_you_mean(name, names)}: choose from {', '.join(names)}, "
        f"or for a game of OpenSpiel write {OPENSPIEL}{name}"
    )


def _unshadowed(path: Path | None) -> Path | None:
    """Wherever a player is named, a shipped name wins over a file of that name."""
    from tdagents.core.loading import shipped_names
    from tdenvs.errors import InputError
    from tdenvs.files import user_path

    if str(path) in (*shipped_names(), "random", "pubeval", "gnubg", "human"):
        raise InputError(f"{path} is the name of a built-in player: use --out {path}.safetensors")
    return path and user_path(path)


GameName = Annotated[
    str,
    Argument(
        metavar="GAME",
        help="backgammon, othello, tictactoe, openspiel:NAME or FILE.py.",
        callback=known_game,
    ),
]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
LearnerSeed = Annotated[int | None, Option("--seed", help="By default one is drawn, and printed.")]
Hidden = Annotated[str | None, Option(help="Hidden units: 80, or layers as 256,64.")]
Out = Annotated[Path | None, Option(help="By default a new file in runs/.", callback=_unshadowed)]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the file that is there.")]
Threads = Annotated[int | None, Option(help="By default, one for each core.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on a Dask cluster: tcp://127.0.0.1:8786.")
]


def on_cluster(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from tdagents.runtime.clusters import cluster

    return cluster(address)


def read_layers(text: str) -> tuple[int, ...]:
    from tdenvs.errors import InputError

    try:
        return () if text == "none" else tuple(map(int, text.replace("-", ",").split(",")))
    except ValueError:
        raise InputError(
            f"--hidden is a size such as 80, layers such as 256,64, or none; not {text!r}"
        ) from None
