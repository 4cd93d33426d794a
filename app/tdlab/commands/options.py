"""Arguments and options that several commands share."""

from typing import Annotated

from typer import Argument, Option

GameName = Annotated[
    str, Argument(metavar="GAME", help="backgammon, othello, tictactoe, openspiel:NAME or FILE.py.")
]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Threads = Annotated[int | None, Option(help="By default, one for each core.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
