"""Match files and reviews

The matches are made up: of three games each, or with the cube of 3 or 7 points. Both reviewers run
as whole commands on one thread, start-up included. Our judge is `best`. With the cube, both judge
plays and cube decisions at our 3-ply, and luck at 1-ply. GNU Backgammon has its "normal" filter of
8 plays within 0.16, which is wider than ours, and where stated ours too.
"""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tdagents
from cases.backgammon_games import make_match, match_files, shipped
from cases.inputs import counting
from commands import NETWORK, finish, gnubg, start, tdlab
from tdagents.games.plays import DEFAULT_FILTER
from tdagents.games.review import Review
from tdenvs.backgammon import Match, read_match, write_match
from timing import SEED, Case, Done, Work

_NORMAL_FILTER = 8, 0.16


def turns_in(match: Match) -> int:
    return sum(len(game.turns) for game in match.games)


def file_case(name: str, what: str, job: Callable[[Match, Path], object]) -> Case:
    def prepare(games: int) -> Work:
        match, file = make_match(games), Path(f"{games}.mat")
        write_match(match, file)
        return counting(turns_in(match), partial(job, match, file))

    return Case(name, what, prepare, (1, 50, 500), "games", "turns", memory_power=1)


def reviewing(games: int) -> Work:
    match, judge = make_match(games), shipped("best")
    return counting(turns_in(match), lambda: Review(judge, ply=2, cubeless=True).add(match))


def cube_matches(n: int, length: int = 3) -> list[Path]:
    if os.environ.get("MATCH_FOLDER") and length == 3:
        return match_files(n)
    if not (folder := Path(f"{n}-to-{length}")).exists():
        player = shipped("td-gammon-2.1")
        # Matches come in pairs that share their dice, so only one of each is taken.
        tdagents.match(
            "backgammon", player, player, 2 * n, length=length, seed=SEED, save=folder / "m.mat"
        )
    return sorted(folder.glob("*.mat"))[::2]


def on_files(command: str, *options: object, files: list[Path]) -> Work:
    turns = sum(turns_in(read_match(file)) for file in files)
    return tdlab(command, *files, "--threads", 1, *options, amount=turns)


def peer_reviewing(ply: int, keep: tuple[int, float], files: list[Path], cube: str = "off") -> Work:
    program = gnubg()
    turns = sum(turns_in(read_match(file)) for file in files)
    script = [
        *("set threads 1", "set confirm new off", "set display off"),
        *(f"set analysis cube {cube}", f"set analysis luck {cube}", "set analysis moves on"),
        f"set analysis cubedecision evaluation plies {ply - 1}",
        f"set analysis chequerplay evaluation cubeful {cube}",
        "set analysis chequerplay evaluation prune on",
        f"set analysis chequerplay evaluation plies {ply - 1}",  # it counts from 0
        "set analysis movefilter {} 0 0 {} {}".format(max(ply - 1, 1), *keep),
    ]
    for file in files:
        script += [f'import mat "{file.resolve()}"', "analyse match", "show statistics match"]

    def work() -> Done:
        used = finish(start(program, env={"HOME": "."}), "\n".join([*script, ""]))
        if used.output.count("Unforced moves") != len(files) or "Unknown keyword" in used.output:
            raise ChildProcessError("GNU Backgammon did not analyse every file")
        return used.having_done(turns)

    return work


def review_case(ply: int, usual: int) -> Case:
    def with_our_filter(n: int) -> Work | None:
        return (
            peer_reviewing(ply, DEFAULT_FILTER, match_files(n)) if n == usual and ply > 1 else None
        )

    return Case(
        f"review-{ply}-ply",
        f"`tdlab review --cubeless --ply {ply}`",
        lambda n: on_files("review", "--cubeless", "--ply", ply, files=match_files(n)),
        (1, usual, 10 * usual),
        "matches",
        "turns",
        {
            "GNU Backgammon": lambda n: peer_reviewing(ply, _NORMAL_FILTER, match_files(n)),
            "the same with our filter": with_our_filter,
        },
        {10 * usual: 5},
    )


CASES = [
    file_case("match-read", "`read_match`", lambda _, file: read_match(file)),
    file_case("match-write", "`write_match`", write_match),
    Case(
        "review",
        "`Review`, cubeless at 2-ply",
        reviewing,
        (1, 5, 50),
        "games",
        "turns",
        memory_power=1,
    ),
    review_case(1, 30),
    review_case(2, 10),
    Case(
        "review-cubeful",
        "`tdlab review`, with the cube at 3-ply",
        lambda n: on_files("review", files=cube_matches(n)),
        (1, 5),
        "matches",
        "turns",
        {"GNU Backgammon": lambda n: peer_reviewing(3, _NORMAL_FILTER, cube_matches(n), "on")},
        {5: 5},
    ),
    Case(
        "review-match",
        "`tdlab review --html` of one 7-point match",
        lambda n: tdlab("review", *cube_matches(n, 7), "--threads", 1, "--html", "report.html"),
        (1,),
        "",
        None,
        most_seconds=3,
    ),
    Case(
        "imitate-command",
        "`tdlab imitate`: 30 passes, and 4,000 games to test the result",
        lambda n: on_files("imitate", "--out", NETWORK, files=match_files(n)),
        (1, 20, 200),
        "matches",
        "turns",
        memory_power=1,
    ),
]
