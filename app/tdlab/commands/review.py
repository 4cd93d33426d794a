"""tdlab review"""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from tdagents.runtime.progress import progress_bar
from tdlab.commands import advice
from tdlab.commands.match_files import Encoding, Files, MatchFiles
from tdlab.commands.options import AsJson, Cluster, Overwrite, Threads, on_cluster
from tdlab.commands.runs import guarded_output
from tdlab.terminal import say, show


def review(
    context: Context,
    files: Files,
    ply: advice.Ply = None,
    cubeless: Annotated[
        bool, Option("--cubeless", help="Judge only the plays, as in a cubeless money game.")
    ] = False,
    player: Annotated[str, Option(help="The judge: a shipped name or a file.")] = "best",
    name: Annotated[str | None, Option(help="Report only the player of this name.")] = None,
    worst: Annotated[int, Option(help="How many plays, and cube decisions, to show each.")] = 5,
    html: Annotated[Path | None, Option(help="Also write a report to replay here.")] = None,
    encoding: Encoding = None,
    overwrite: Overwrite = False,
    threads: Threads = None,
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> int:
    """Judge the plays and cube decisions of backgammon matches: PR, luck and worst errors."""
    from tdagents.games.arena.players import split_ply
    from tdagents.games.review import Review
    from tdenvs.errors import InputError, one_of
    from tdenvs.files import user_path, write_atomically
    from tdlab.reports.html import html_report, is_report
    from tdlab.reports.summary import Summary

    if html:
        # "--html *.mat" must not overwrite the first match.
        if html.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--html needs a name such as report.html, not {html}")
        html = user_path(html)
        may_replace = overwrite or is_report(html)
        output = context.with_resource(guarded_output(html, may_replace=may_replace))
    judge, depth = advice.find_adviser(player, ply, usual_ply=2 if cubeless else 3)
    totals = Review(judge, depth, worst, threads, cubeless=cubeless, keep_games=bool(html))
    matches, names, stopped = MatchFiles(files, encoding), set[str](), False
    with on_cluster(cluster), progress_bar() as advance:

        def tell(done: int, share: float) -> None:
            advance((done + share) / len(matches.files), f"{totals.games:,} games")

        try:
            for done, (file, match) in enumerate(matches):
                present = {each for game in match.games for each in game.players}
                names |= present
                if name is None or name in present:
                    matches.report(totals.add(match, str(file), partial(tell, done)).faults)
                tell(done, 1)
        except KeyboardInterrupt:
            stopped = True
            say("Stopped. This is the review so far.")
    if name is not None and names and not stopped:
        one_of("name", name, sorted(names))
    summary = Summary(totals, split_ply(player)[0], name, matches.faults, matches.unread)
    if summary.players and html:
        write_atomically(output.draft, html_report(summary).encode())
        if not stopped:
            output.accept()
        say(f"Saved {output.latest}")
    if summary.players or as_json:
        show(summary.as_json() | {"interrupted": stopped}, summary.lines(), as_json)
    return 130 if stopped else matches.exit_status
