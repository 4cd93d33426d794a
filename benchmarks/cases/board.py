"""The board

`tdlab play` serves 7-point matches against `best` at 3-ply, to a user who plays `best` at 1-ply.
A wait runs from sending a decision to having the reply, by the clock on the wall. It includes the
check for a blunder, the opponent's cube decision and play, and saving.
"""

import http.client
import json
import tempfile
import time
from functools import partial
from typing import Any

from cases.backgammon_games import shipped
from commands import TDLAB, finish, start
from tdenvs.backgammon import MatchState, Position
from timing import SEED, Case, Done


def actions(state: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """What a sound player sends next. The last of them is the decision."""
    if state["phase"] == "match over":
        return [("new-match", state["match_rules"])]
    if state["phase"] == "game over":
        return [("next-game", {})]
    player, text = shipped("best"), state["position"]
    position, stakes = Position.parse(text), MatchState.parse(text)
    if state["choices"]:
        return [("cube", {"choice": player.cube(position, stakes, ply=1).choice(stakes)})]
    steps = player.choose(position, state=stakes).steps
    return [*(("move", step._asdict()) for step in steps), ("confirm", {})]


def slowest_reply(decisions: int) -> Done:
    with tempfile.TemporaryDirectory() as folder:
        words = "play", "best@3", "--length", 7, "--port", 0, "--no-browser", "--seed", SEED
        server = start([*TDLAB, *words], cwd=folder)
        assert server.stdout
        try:
            connection = http.client.HTTPConnection(server.stdout.readline().split("/")[2])

            def ask(action: str, body: dict[str, Any] | None = None) -> Any:
                connection.request("POST" if body else "GET", f"/api/{action}", json.dumps(body))
                answer = json.load(connection.getresponse())
                assert "error" not in answer, answer["error"]
                return answer

            state, waits = ask("state"), list[float]()
            while len(waits) < decisions:
                for action, details in actions(state):
                    sent = time.perf_counter()
                    state = ask(action, details | {"version": state["version"]})
                waits.append(time.perf_counter() - sent)
        finally:
            server.terminate()
        return Done(1, max(waits), finish(server, check=False).megabytes)


CASES = [
    Case(
        "board",
        "the slowest 3-ply reply",
        lambda decisions: partial(slowest_reply, decisions),
        (3, 30, 300),
        "decisions",
        None,
        most_seconds=0.2,
        runs_once=True,
        time_power=1,  # the worst of more decisions is worse
    ),
]
