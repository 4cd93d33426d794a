import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest

import tdagents
from board_server import MONEY, START, make_session, reach_cube, serving, take_turn, xgid
from tdenvs.backgammon import Position, read_match
from tdlab.board.server import listen
from tdlab.board.view import view
from tdlab.cli import run

OPENING_31 = xgid(START, START, 31)


class Client:
    def __init__(self, session, http):
        self.session, self.http = session, http

    @property
    def state(self):
        return self.http.get("/api/state").json()

    def post(self, action, **details):
        return self.http.post(f"/api/{action}", json={"version": self.state["version"]} | details)

    def act(self, action, **details):
        return self.post(action, **details).raise_for_status().json()


@pytest.fixture
def client(tmp_path):
    session = make_session("scripted", MONEY)
    with (
        serving(session, tmp_path / "runs") as address,
        httpx.Client(base_url=address, trust_env=False, timeout=60) as http,
    ):
        yield Client(session, http)


@contextmanager
def command(folder, *words):
    """`tdlab play` in a process of its own."""
    words = [sys.executable, "-m", "tdlab", "play", *words, "--port", "0", "--no-browser"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            address = server.stdout.readline().split()[-1]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as http:
                yield server, Client(None, http)
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("action", "details"),
    [
        ("move", {"source": 24, "target": 19}),
        ("move", {"source": 13, "target": 12}),
        ("move", {"source": [8], "target": None}),
        ("move", {"source": 8.5, "target": 10**30}),
        ("move", {"source": 8, "target": 5, "version": 0}),
        ("confirm", {}),
        ("undo", {}),
        ("follow-hint", {"rank": 0}),
        ("position", {"text": "nonsense \ud800"}),
        ("position", {"text": 7}),
        ("position", {"text": Position({6: 1}, {}).id}),
        ("position", {"text": xgid(START, START, length=26)}),
        ("depth", {"ply": 9}),
        ("depth", {"ply": "2"}),
        ("opponent", {"name": ["best"]}),
        ("cube", {"choice": "double"}),
        ("resign", {"kind": 4}),
        ("next-game", {}),
        ("new-match", {"length": 26}),
        ("new-match", {"length": 5, "jacoby": True}),
        ("new-match", {"length": 0, "beavers": True, "cubeless": True}),
        ("question", {"number": 0}),
        ("_reply", {}),
    ],
)
def test_a_bad_action_changes_nothing(client, action, details):
    before = client.act("position", text=OPENING_31)
    body = json.dumps({"version": before["version"]} | details)
    answer = client.http.post(f"/api/{action}", content=body)
    assert answer.is_client_error
    assert answer.json()["error"]
    assert client.state == before


def test_a_repeated_move_is_stale(client):
    move = {"version": client.act("position", text=OPENING_31)["version"], "source": 8, "target": 5}
    after = client.act("move", **move)
    assert client.post("move", **move | {"target": 7}).status_code == 409
    assert client.state == after


@pytest.mark.parametrize("body", [b"", b"[1]", b"\xff{", b"[" * 9000, b" " * 20_000])
def test_a_bad_request_is_refused(client, body):
    assert client.http.post("/api/hint", content=body).status_code == 400


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example:8642"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_sites_are_refused(client, headers):
    before = client.state
    assert client.http.get("/api/state", headers=headers).status_code == 403
    assert client.http.post("/api/hint", json=before, headers=headers).status_code == 403
    assert client.state == before


def test_the_page_cannot_name_a_file(client, tmp_path):
    tdagents.load("best").save(tmp_path / "mine.safetensors")
    assert client.post("opponent", name=str(tmp_path / "mine.safetensors")).is_client_error
    for path in "/server.py", "/%2e%2e/server.py", "/page/main.js":
        assert client.http.get(path).status_code == 404


def test_the_server_answers_while_the_opponent_thinks(client):
    is_thinking, may_answer = threading.Event(), threading.Event()

    def think(*_):
        is_thinking.set()
        return ["take" if may_answer.wait(30) else "pass"]

    reach_cube(client.session)
    client.session.opponents["scripted"].cube_choices = think
    version = client.state["version"]
    with ThreadPoolExecutor(2) as pool:
        double = {"version": version, "choice": "double"}
        first = pool.submit(client.http.post, "/api/cube", json=double)
        is_thinking.wait(30)
        second = pool.submit(client.http.post, "/api/cube", json=double)
        assert client.http.get("/").is_success
        may_answer.set()
    assert first.result().json()["reply"]["choice"] == "take"
    assert second.result().status_code == 409


def test_the_download_has_every_game_but_practice(client, tmp_path):
    session = client.session
    take_turn(session)
    session.resign(2)
    session.next_game()
    take_turn(session)
    session.set_position(xgid({1: 1}, {6: 5}, 21))
    take_turn(session)
    (tmp_path / "games.mat").write_bytes(client.http.get("/games.mat").content)
    games = read_match(tmp_path / "games.mat").games
    assert [(game.score, game.winner) for game in games] == [((0, 0), 1), ((0, 2), None)]
    assert games[1].turns == session.match.referee.turns


def test_it_listens_on_the_loopback_address(client):
    assert client.http.base_url.host == "127.0.0.1"
    assert "Backgammon" in client.http.get("/").text


def test_mistakes_get_one_line(capsys):
    with listen(0) as busy:
        port = busy.getsockname()[1]
        assert run(["play", "--port", str(port), "--no-browser"]) == 2
    assert f"port {port} is in use" in capsys.readouterr().err
    for words in "nobody", "best@7", "pubeval@2", "--length 26", "--length 5 --jacoby":
        assert run(["play", *words.split(), "--port", "0", "--no-browser"]) == 2
        assert len(capsys.readouterr().err.splitlines()) == 1


def test_the_command_goes_on_after_a_kill_and_stops_on_ctrl_c(tmp_path):
    with command(tmp_path, "pubeval", "--jacoby") as (_, client):
        client.act("hint")
        client.act("follow-hint", rank=0)
        state = client.act("confirm")
    assert (state["opponent"], state["rules"]) == ("pubeval", "Money, Jacoby")
    (game,) = read_match(tmp_path / "runs" / "games-1.mat").games
    assert [str(turn.play) for turn in game.turns] == [turn["choice"] for turn in state["log"]]
    with command(tmp_path) as (server, client):
        assert client.state == state
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0


@pytest.mark.parametrize(
    ("words", "rules"),
    [
        ([], "Money, beavers"),
        (["--new"], "Match to 7"),
        (["--length", "25"], "Match to 25"),
        (["--length", "0"], "Money"),
        (["--cubeless"], "Money, no cube"),
    ],
)
def test_the_options_choose_the_match(words, rules, tmp_path, monkeypatch):
    shown = []

    def make_server(session, _):
        shown.append(view(session)["rules"])
        return SimpleNamespace(run=lambda _: None)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tdlab.board.server.make_server", make_server)
    monkeypatch.setattr("tdlab.commands.play._rehearse", lambda _: None)
    for each in ["--beavers"], words:
        assert run(["play", *each, "--port", "0", "--no-browser"]) == 0
    assert shown == ["Money, beavers", rules]
