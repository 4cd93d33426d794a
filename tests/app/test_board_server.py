import base64
import hashlib
import json
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

import tdagents
from board_server import BLUNDERS, MONEY, START, make_session, reach_cube, serving, take_turn, xgid
from tdagents.games.review import Review
from tdenvs.backgammon import Position, read_match
from tdenvs.backgammon.formats.reading import LARGEST_FILE, parse_match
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

    def upload(self, content, name="a.mat"):
        return self.http.post("/api/upload", params={"name": name}, content=content)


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
        ("quiz", {"review": ["none"], "player": 0}),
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


def test_a_quiz_sets_the_worst_decisions_again_and_the_match_waits(client):
    before = client.state
    upload = client.upload(BLUNDERS.format("Ann")).json()
    assert [(p["name"], p["questions"]) for p in upload["players"]] == [("Ann", 2), ("Bob", 1)]
    state = client.act("quiz", review=upload["key"], player=0)
    assert (list(state["choices"]), state["rules"]) == (["take", "pass"], "Match to 7")
    assert client.post("hint").is_client_error
    answer = client.act("cube", choice="pass")["quiz"]["answer"]
    review = Review(tdagents.load("best"))
    review.add(parse_match(BLUNDERS.format("Ann").encode()))
    worst = review.players[0].worst_decisions[0]
    assert answer["loss"] == pytest.approx(worst.loss, abs=1e-4)
    assert (answer["chosen"], answer["is_right"]) == ("pass", False)
    client.act("question", number=0)
    quiz = client.act("cube", choice="take")["quiz"]
    assert (quiz["answer"]["is_right"], quiz["right"]) == (True, 0)  # it is a second try

    assert [die["value"] for die in client.act("question", number=1)["dice"]] == [3, 1]
    for source in 8, 6:
        client.act("move", source=source, target=5)
    quiz = client.act("confirm")["quiz"]
    assert (quiz["answer"]["chosen"], quiz["right"], quiz["answered"]) == ("6/2", 1, 2)
    assert client.act("back") | {"version": 0} == before | {"version": 0}


def test_an_upload_is_never_given_a_path(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.mat").write_text(BLUNDERS.format("Secret"))
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.mat")}, [*tmp_path.rglob("*")]
    for name in "mine.mat", str(tmp_path / "mine.mat"), "runs/../new.mat":
        assert client.upload(b"", name).status_code == 400
        assert client.upload(str(tmp_path / "mine.mat"), name).status_code == 400
        assert client.upload(BLUNDERS.format("Ann"), name).json()["players"][0]["name"] == "Ann"
    after = {path: path.read_bytes() for path in tmp_path.rglob("*.mat")}, [*tmp_path.rglob("*")]
    assert after == before


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b" " * (LARGEST_FILE + 1), "over 20 MB"),
        (lambda: b" " * (LARGEST_FILE + 2), "too large"),
        (lambda: b"RGMH\x01\x00", "Export"),
        (lambda: BLUNDERS.format("Ann").replace(" 7 ", " 99 "), "ends at 25 points"),
    ],
)
def test_a_file_that_cannot_be_reviewed_is_refused(client, content, message):
    answer = client.upload(content())
    assert answer.status_code == 400
    assert message in answer.json()["error"]


def test_the_faults_of_an_upload_are_told(client):
    second = " Game 2\n Ann : 0      Bob : 1\n  1) 31: nonsense\n"
    (note,) = client.upload(BLUNDERS.format("Ann") + second).json()["notes"]
    assert "game 2" in note


def test_the_game_goes_on_during_a_review_which_stops_if_nobody_waits(client, monkeypatch):
    started, stopped = threading.Event(), threading.Event()

    def add(review, *_):
        started.set()
        if review.cancel.wait(30):
            stopped.set()
        raise CancelledError

    monkeypatch.setattr(Review, "add", add)
    waiting = HTTPConnection(client.http.base_url.host, client.http.base_url.port)
    waiting.request("POST", "/api/upload", BLUNDERS.format("Ann"))
    assert started.wait(30)
    assert client.act("hint")["hints"]
    assert not stopped.is_set()
    waiting.close()
    assert stopped.wait(30)


def test_a_review_may_run_only_its_own_script(client):
    assert client.http.get("/review").status_code == 404
    assert client.http.get("/review/unknown").status_code == 404
    take_turn(client.session)
    answer = client.http.get("/review")
    (script,) = re.findall(r"<script[^>]*>(.*?)</script>", answer.text, re.DOTALL)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = answer.headers["Content-Security-Policy"]
    assert re.findall("script-src [^;]*", policy) == [f"script-src 'sha256-{digest}'"]
    assert "frame-ancestors 'none'" in policy


def test_games_of_the_first_release_open_as_cubeless(client):
    content = (Path(__file__).parents[1] / "data" / "board-0.1.0.mat").read_bytes()
    upload = client.upload(content).json()
    assert (sorted(p["name"] for p in upload["players"]), upload["notes"]) == (
        ["You", "pubeval"],
        [],
    )
    assert client.act("quiz", review=upload["key"], player=0)["rules"] == "Money, no cube"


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
    with command(tmp_path, "pubeval", "--jacoby", "--seed", "0") as (_, client):
        if client.state["choices"]:
            client.act("cube", choice="roll")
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
