"""A review as one page that needs no other file.

Its script and its style are the same in every report. What differs is text, or data in attributes.
"""

import base64
import hashlib
import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

from tdagents.games.backgammon.ratings import BLUNDER, ERROR
from tdagents.games.review import Mistake, PlayerReview
from tdenvs.backgammon.render.geometry import LAYOUT
from tdlab.reports.replay import match_data, mistake_data, packed
from tdlab.reports.summary import Summary, Table, place, player_heading, player_tables, what
from tdlab.terminal import printable

_MOST_PLAYERS, _OPEN_PLAYERS, _OPEN_FAULTS = 20, 2, 5


def _page_file(name: str) -> str:
    return files("tdlab.reports").joinpath("page", name).read_text(encoding="utf-8")


def _hashed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


_CONSTANTS = f"const LAYOUT = {json.dumps(LAYOUT)}, ERROR = {ERROR}, BLUNDER = {BLUNDER};\n"
_SCRIPT = _CONSTANTS + "".join(map(_page_file, ("diagram.js", "decision.js", "replay.js")))
_STYLE = _page_file("style.css")
POLICY = f"default-src 'none'; script-src {_hashed(_SCRIPT)}; style-src {_hashed(_STYLE)}"
"""The Content-Security-Policy of every report, which a server may also send as a header."""
_TITLE = '">\n<title>Match review</title>'


def is_report(path: Path) -> bool:
    """Whether an earlier review wrote this file."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(1000)
    return b"""Policy" content="default-src 'none'""" in head and _TITLE.encode() in head


def html_report(summary: Summary) -> str:
    players = summary.players[:_MOST_PLAYERS]
    rest = len(summary.players) - len(players)
    more = f'<p class="note">For the other {rest:,} players, review with --name.</p>' * bool(rest)
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}{_TITLE}
<style>{_STYLE}</style>
<h1>Match review</h1>
<p>{_text(summary.heading)} {summary.basis}</p>
{_faults(summary.all_faults)}
{_table(summary.player_table())}
<p class="note">{" ".join(summary.legend)}</p>
<noscript><p class="note">The graph and the boards need JavaScript.</p></noscript>
{_matches(summary)}
{"".join(_player(player, n < _OPEN_PLAYERS) for n, player in enumerate(players))}{more}
<script type="module">{_SCRIPT}</script>
</html>
"""


def _text(text: str) -> str:
    return escape(printable(text))


def _faults(faults: Sequence[str]) -> str:
    items = "".join(f"<li>{_text(fault)}</li>" for fault in faults)
    state = " open" * (len(faults) <= _OPEN_FAULTS)
    heading = f"<summary>Faults in the files: {len(faults):,}</summary>"
    return f'<details class="faults"{state}>{heading}<ul>{items}</ul></details>' * bool(faults)


def _table(table: Table, opens: Sequence[int] = ()) -> str:
    """`opens` gives the match that each row's first cell opens. A wide table folds on a phone."""
    rows = []
    for n, row in enumerate(table.rows):
        first, *others = map(escape, row)
        if opens:
            first = f'<button class="link" data-opens="{opens[n]}">{first}</button>'
        rows.append(f"<tr><th>{first}{''.join(f'<td>{cell}' for cell in others)}")
    head = "".join(f"<th>{column}" for column in table.columns)
    kind = f"texts-{table.text_columns}" + " wide" * (len(table.columns) > 5)
    content = f"<thead><tr>{head}<tbody>{''.join(rows)}"
    return f'<div class="scroll"><table class="{kind}">{content}</table></div>'


def _matches(summary: Summary) -> str:
    matches = summary.review.by_match
    if not any(match.games for match in matches):
        return ""
    data = "".join(f'<data value="{packed(match_data(match))}"></data>\n' for match in matches)
    listing = ""
    if len(matches) > 1:
        opens = [n for n, _, _ in summary.match_rows()]
        listing = f"<h2>Matches</h2>{_table(summary.match_table(), opens)}"
    near = _text(summary.players[0].name if len(matches) > 1 or summary.name else "")
    replay = f'<section id="replay" data-near="{near}"></section>'
    return f'{listing}{replay}<div id="matches" hidden>{data}</div>'


def _player(player: PlayerReview, is_open: bool) -> str:
    tables = "".join(map(_table, player_tables(player)))
    worst = "".join(map(_mistake, player.worst_decisions))
    if not tables and not worst:
        return ""
    return f"""<details class="player"{" open" * is_open}>
<summary><h2>{_text(player_heading(player))}</h2></summary>
<div class="tables">{tables}</div>{"<h3>Worst decisions</h3>" * bool(worst)}{worst}</details>
"""


def _mistake(mistake: Mistake) -> str:
    return f"""<article data-mistake="{packed(mistake_data(mistake))}">
<h4>{what(mistake)}: {mistake.loss:.3f} lost</h4><small>{_text(place(mistake))}</small>
<div class="decision"><code>{mistake.xgid}</code></div></article>
"""
