"""tdlab match"""

import math
import secrets
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tdlab.commands.options import AsJson, Cluster, GameName, Overwrite, Threads, on_cluster
from tdlab.terminal import compile_notice, counted, run_until_stopped, say, show

if TYPE_CHECKING:
    from tdagents.games.arena.tally import MatchResult

_PLAYER = "human, random, pubeval, gnubg, a shipped name like best, or a file. NAME@2 is 2-ply."
_GAMES = "10,000; with --length, 1,000 whole matches; for a human, one game in each seat."


def match(
    game: GameName,
    first: Annotated[str, Argument(metavar="A", help=_PLAYER)],
    second: Annotated[str, Argument(metavar="B", help="The opponent, named in the same way.")],
    games: Annotated[int | None, Option("--games", "--matches", help=_GAMES)] = None,
    seed: Annotated[int | None, Option(help="0, or for a human a new one each time.")] = None,
    cube: Annotated[bool, Option("--cube", help="Backgammon for money, with the cube.")] = False,
    length: Annotated[int | None, Option(help="Backgammon matches to so many points.")] = None,
    jacoby: Annotated[bool, Option("--jacoby", help="--cube, with the Jacoby rule.")] = False,
    beavers: Annotated[bool, Option("--beavers", help="--cube, with beavers.")] = False,
    luck: Annotated[bool, Option("--luck", help="Also give a luck-adjusted score.")] = False,
    save: Annotated[Path | None, Option(help="Write the games to this .mat file.")] = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> int:
    """Play two players against each other, and report A's score."""
    from tdagents.errors import EngineError
    from tdagents.games.arena import matches
    from tdenvs.errors import InputError

    rules: dict[str, Any] = {"cube": cube, "length": length, "jacoby": jacoby, "beavers": beavers}
    if "human" in (first, second):
        if cluster is not None:
            raise InputError("a human plays in this terminal: leave out --cluster")
        if any(rules.values()) or luck or save:
            raise InputError("for a game of your own with the cube or a record, use tdlab play")
        return _with_a_human(game, first, second, games, seed, as_json)
    games, seed = (1_000 if length else 10_000) if games is None else games, seed or 0
    if save:
        _check_files(save, games + games % 2 if length else 1, overwrite)
    options: dict[str, Any] = rules | {"luck": luck, "save": save, "seed": seed, "threads": threads}
    unit = f"{length}-point matches" if length else "games"
    with on_cluster(cluster):
        try:
            result, stopped = run_until_stopped(
                lambda note: matches.match(game, first, second, games, callback=note, **options),
                lambda r: (r.games / games, f"{r.games:,} {unit}, {r.points_per_game:+.3f}"),
            )
            status = 130 if stopped else 0
        except EngineError as error:
            if error.result is None:
                raise
            say(f"tdlab: {error}. This is the result so far.")
            result, status = error.result, 1
    extras = [name for name in ("cube", "jacoby", "beavers") if rules[name]]
    title = f"{result.games:,} {unit} of {game}" + f" ({', '.join(extras)})" * bool(extras)
    lines = [f"{first} against {second}, {title}, seed {seed}", *_score_lines(result, game)]
    if save:
        say(f"Saved {save}" + f" and {result.games - 1} more beside it" * bool(length))
    about = {"game": game, "players": [first, second], "seed": seed, "interrupted": status > 0}
    show(about | asdict(result), lines, as_json)
    return status


def _check_files(path: Path, matches: int, overwrite: bool) -> None:
    """Before the games are played, so that none is lost."""
    from tdagents.games.arena.cube_matches import MOST_SAVED, saved_files
    from tdenvs.errors import InputError
    from tdenvs.files import user_path

    if path.suffix.lower() not in (".mat", ".txt"):
        raise InputError(f"--save needs a name such as games.mat, not {path}")
    for file in saved_files(user_path(path), min(matches, MOST_SAVED)):
        if file.exists() and not overwrite:
            raise InputError(f"{file} exists: choose another name, or add --overwrite")


def _score_lines(result: "MatchResult", game: str) -> list[str]:
    from tdagents.games.arena.python_matches import TableResult

    length, adjusted = getattr(result, "length", 0), getattr(result, "luck_adjusted", None)

    def score(mean: float, error: float) -> str:
        text = f"{(1 + mean) / 2:.1%} ± {error / 2:.1%}" if length else f"{mean:+.3f} ± {error:.3f}"
        return text.partition(" ±")[0] if math.isnan(error) else text

    total = score(result.points_per_game, result.standard_error)
    rows = {"matches won" if length else "points per game": total}
    if adjusted is not None:
        rows["luck-adjusted"] = score(adjusted, vars(result)["luck_adjusted_error"])
    if isinstance(result, TableResult):
        rows["for an opponent"] = score(
            result.opponent_points_per_game, result.opponent_standard_error
        )
        rows["won"] = f"{result.win_rate:.1%} ± {result.win_rate_error:.1%}"
    elif length:
        rows["games played"] = f"{vars(result)['games_played']:,}"
    else:
        rows["won"] = f"{result.win_rate:.1%}"
    if result.draw_rate:
        rows["drawn"] = f"{result.draw_rate:.1%}"
    if game == "backgammon":
        rows["gammons"] = f"{result.gammon_rate:.1%} won, {result.gammon_loss_rate:.1%} lost"
        rows["backgammons"] = (
            f"{result.backgammon_rate:.1%} won, {result.backgammon_loss_rate:.1%} lost"
        )
    lines = [f"  {name:<17}{text}" for name, text in rows.items()]
    if math.isnan(result.standard_error):
        lines.append("  There is no standard error, as no seat was played in two different ways")
    return lines


def _with_a_human(
    game: str, first: str, second: str, games: int | None, seed: int | None, as_json: bool
) -> int:
    from tdenvs.errors import whole_number
    from tdlab.human import Table

    seed = secrets.randbits(31) if seed is None else whole_number("seed", seed)
    points, outcomes, status = list[float](), list[int](), 0
    with compile_notice():
        table = Table(game, first, second, seed)
        try:
            for number in range(
                whole_number("games", table.n_seats if games is None else games, 1)
            ):
                won, outcome = table.play(number)
                say(f"{first} {('draws', 'wins', 'loses')[outcome]}, and scores {won:g}")
                points.append(won)
                outcomes.append(outcome)
        except (EOFError, KeyboardInterrupt) as stop:
            say("Stopped. The unfinished game does not count.")
            status = 130 if isinstance(stop, KeyboardInterrupt) else 0
    wins, draws, losses = map(outcomes.count, (1, 0, -1))
    lines = [
        f"{first} against {second}, {counted(len(points), 'game')} of {game}, seed {seed}",
        f"  won {wins}, drew {draws} and lost {losses}, for {sum(points):+g} points",
    ]
    about = {"game": game, "players": [first, second], "seed": seed, "games": len(points)}
    score = {"points": sum(points), "wins": wins, "draws": draws, "losses": losses}
    show(about | score, lines, as_json)
    return status
