"""Arguments and options that several commands share."""

from contextlib import AbstractContextManager, nullcontext
from typing import Annotated

from typer import Argument, Option

GameName = Annotated[
    str, Argument(metavar="GAME", help="backgammon, othello, tictactoe, openspiel:NAME or FILE.py.")
]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Threads = Annotated[int | None, Option(help="By default, one for each core.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on a Dask cluster: tcp://127.0.0.1:8786.")
]


def on_cluster(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from tdagents.clusters import cluster

    return cluster(address)
