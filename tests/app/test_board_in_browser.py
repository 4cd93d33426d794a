"""The page in real Chromium, with a real mouse, against the real server."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import tdagents
from board_server import serving, xgid
from tdenvs.backgammon import Position, read_match
from tdlab.cli import run
from tdlab.commands.play import new_session

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    CHROMIUM is None and not os.environ.get("CI"), reason="Chromium is not installed"
)
START = {24: 2, 13: 5, 8: 3, 6: 5}
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


class Table:
    """What a person can do and see."""

    def __init__(self, page, session):
        self.page, self.session = page, session

    def settle(self):
        expect(self.page.locator("main")).to_have_attribute("aria-busy", "false")

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.settle()

    def centre(self, point):
        box = self.page.locator(f'[data-point="{point}"]').bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def click(self, *points):
        for point in points:
            self.page.mouse.click(*self.centre(point))
            self.settle()

    def drag(self, source, target):
        self.page.mouse.move(*self.centre(source))
        self.page.mouse.down()
        self.page.mouse.move(*self.centre(target), steps=3)
        self.page.mouse.up()
        self.settle()

    def load(self, text):
        self.page.fill("#position", text)
        self.press("Load")

    def reload(self):
        self.page.reload()
        self.settle()

    def numbers(self, selector, key):
        return self.page.eval_on_selector_all(selector, f"all => all.map(e => +e.dataset.{key})")

    def points(self, kind):
        return self.numbers(f".slot.{kind}", "point")

    def checkers(self, side=0):
        places = self.numbers(f'.checker[data-side="{side}"]', "at")
        return {point: places.count(point) for point in places}

    def text(self, name):
        return self.page.inner_text(f"#{name}")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def table(request, browser, tmp_path):
    options = {"reduced_motion": "reduce"} | getattr(request, "param", {})
    session, trouble = new_session("best@1", seed=1), []
    with serving(session) as address, browser.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: sent.url.startswith(address) or trouble.append(sent.url))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        table = Table(page, session)
        table.settle()
        yield table
    assert not trouble


def test_a_whole_game(table, tmp_path):
    centres = {point: table.centre(point) for point in range(26)}
    table.centre = centres.get
    player = tdagents.load("td-gammon-2.1")
    made = []
    while turn := table.session.turn:
        made.append(player.choose(turn.position, turn.dice))
        for step in made[-1].steps:
            table.click(step.source, step.target)
        table.page.keyboard.press("Space")
        table.settle()
        expect(table.page.locator("#log .near")).to_have_count(len(made))
    with table.page.expect_download() as download:
        table.page.get_by_text("Download games").click()
    download.value.save_as(tmp_path / "games.mat")
    (game,) = read_match(tmp_path / "games.mat").games
    assert [turn.play for turn in game.turns if turn.side == 0] == made
    assert table.checkers(game.winner) == {0: 15}
    assert table.text("status").startswith(f"You {('win', 'lose')[game.winner]} {game.points}")
    assert table.text(f"score-{game.winner}") == str(game.points)
    table.press("Next game")
    assert table.text("game-title").lower() == "game 2"


def test_targets_dragging_undo_and_reload(table):
    table.load(xgid(START, START, 31))
    assert table.points("source") == [6, 8, 13, 24]
    table.click(13)
    assert table.points("target") == [9, 10]
    table.drag(13, 12)
    assert table.checkers() == START
    table.drag(8, 5)
    halfway = START | {8: 2, 5: 1}
    assert (table.checkers(), table.text("pips-0")) == (halfway, "164")
    expect(table.page.locator("#confirm")).to_be_disabled()
    table.reload()
    assert table.checkers() == halfway
    expect(table.page.locator('.die.used[data-side="0"]')).to_have_count(1)
    table.click(6, 6)
    assert table.checkers() == START | {8: 2, 6: 4, 5: 2}
    table.press("Undo")
    table.press("Undo")
    assert table.checkers() == START
    expect(table.page.locator("#undo")).to_be_disabled()


@pytest.mark.parametrize("table", [{"reduced_motion": "no-preference"}], indirect=True)
def test_entering_from_the_bar_and_seeing_the_reply(table):
    table.load(xgid({25: 1, 13: 2}, {6: 2, 3: 1, 8: 2}, 63))
    assert table.points("source") == [25]
    table.click(25)
    assert table.points("target") == [16, 22]
    table.click(22, 13, 7)
    assert table.checkers(1)[25] == 1
    table.press("Confirm")
    reply = table.session.game.turns[-1]
    assert "Opponent rolled {}-{}: {}".format(*reply.dice, reply.play) in table.text("status")
    pips = table.page.locator('.die[data-side="1"] circle')
    expect(pips).to_have_count(sum(reply.dice))


def test_a_stuck_turn(table):
    table.load(xgid({25: 1, 6: 2}, {6: 2, 5: 2, 13: 2}, 65))
    assert "You cannot move with 6-5" in table.text("status")
    assert table.points("source") == []
    table.press("Pass")
    assert "cannot move" in table.page.locator("#log li").first.inner_text()


@pytest.mark.parametrize("table", [PHONE], indirect=True)
def test_bearing_off_on_a_phone(table):
    table.load(xgid({5: 1, 2: 1}, {6: 15}, 62))
    assert table.page.evaluate("document.documentElement.scrollWidth") <= 360
    for point in 5, 0, 2, 0:
        table.page.locator(f'[data-point="{point}"]').tap()
        table.settle()
    table.press("Confirm")
    assert table.text("status") == "You win 2 points by a gammon."


def test_hints_and_blunders(table):
    table.load(xgid(START, START, 31))
    table.press("Hint")
    best = tdagents.load("best").rank(Position.start(), (3, 1), ply=2)[0]
    assert (
        f"{best.probabilities.win:.1%}" in table.page.locator("#hints tbody tr").first.inner_text()
    )
    table.press("8/5 6/5")
    table.press("Confirm")
    expect(table.page.locator("#blunder")).to_be_hidden()

    table.load(xgid(START, START, 31))
    table.click(6, 2)
    table.press("Confirm")
    assert "Better was 8/5 6/5" in table.text("blunder-text")
    now = table.checkers()
    table.press("Show the better play")
    assert table.checkers() == START
    table.press("Back to the game")
    assert table.checkers() == now


@pytest.mark.parametrize(
    "table", [{"permissions": ["clipboard-read", "clipboard-write"]}], indirect=True
)
def test_settings_and_position_ids(table):
    table.page.select_option("#ply", "3")
    table.settle()
    table.reload()
    assert table.text("opponent-name") == "best, 3-ply"
    table.page.select_option("#opponent", "pubeval")
    expect(table.page.locator("#ply")).to_be_disabled()
    table.load("4HPwATDgc/ABMA:cAkLAAAAAAAE")
    assert "You have 6-2" in table.text("status")
    table.load("<img src=x>")
    assert "'<img src=x>' is neither" in table.text("error")
    table.press("Copy")
    assert table.page.evaluate("navigator.clipboard.readText()") == "4HPwATDgc/ABMA"


def test_the_keyboard_plays_and_a_stale_page_catches_up(table):
    table.load(xgid(START, START, 31))
    other = table.page.context.new_page()
    other.goto(table.page.url)
    for point in 8, 5:
        other.locator(f'[data-point="{point}"][tabindex="0"]').press("Enter")
    expect(other.locator("#undo")).to_be_enabled()
    table.click(24, 23)
    assert "another tab" in table.text("error")
    assert table.checkers() == START | {8: 2, 5: 1}


def test_names_stay_text(table, tmp_path):
    name = "<img src=x onerror=boom()>"
    table.session.opponents[name] = table.session.opponents["random"]
    table.session.set_opponent(name, 1)
    table.reload()
    assert table.text("opponent-name") == name
    table.press("Hint")
    table.page.locator("#hints button").last.click()
    table.settle()
    table.press("Confirm")
    (tmp_path / "a.mat").write_bytes(table.page.request.get(table.page.url + "games.mat").body())
    assert run(["review", str(tmp_path / "a.mat"), "--html", str(tmp_path / "a.html")]) == 0
    table.page.set_content((tmp_path / "a.html").read_text(encoding="utf-8"))
    expect(table.page.get_by_role("cell", name=name)).to_be_visible()
    expect(table.page.locator("img")).to_have_count(0)
