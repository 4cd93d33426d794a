"""The page in real Chromium, with a real mouse, against the real server."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

import tdagents
from board_server import BLUNDERS, START, make_session, serving, xgid
from tdenvs.backgammon import MatchState, Position, read_match

expect.set_options(timeout=15_000)
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    CHROMIUM is None and not os.environ.get("CI"), reason="Chromium is not installed"
)
HALF_SCREEN = {"viewport": {"width": 768, "height": 730}}
CLIPBOARD = {"permissions": ["clipboard-read", "clipboard-write"]}
PHONE = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}


class Table:
    """What a person can do and see."""

    def __init__(self, page, folder):
        self.page, self.folder, self.server = page, folder, ExitStack()
        self.port = 0

    def start_server(self):
        self.session = make_session("scripted", seed=1)
        self.address = self.server.enter_context(serving(self.session, self.folder, self.port))
        self.port = int(self.address.rpartition(":")[2])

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

    def play_dice(self):
        while sources := self.points("source"):
            self.click(sources[-1], sources[-1])
        self.page.click("#confirm")
        self.settle()

    def roll(self):
        if self.page.is_visible("#roll"):
            self.press("Roll")

    def reach_cube(self):
        while self.page.is_visible("#confirm"):
            self.play_dice()

    def new_match(self, length):
        self.press("New match")
        self.page.select_option("#length", length)
        self.page.uncheck("#cubeless")
        self.press("Start")

    def resign(self, offer):
        self.press("Resign")
        self.press(offer)

    def copy(self):
        self.page.click("#copy")
        return self.page.evaluate("navigator.clipboard.readText()")

    def focus(self):
        return self.page.evaluate(
            "document.activeElement.dataset.point ?? document.activeElement.id"
        )

    def reload(self):
        self.page.reload()
        self.settle()

    def numbers(self, selector, key):
        return self.page.eval_on_selector_all(selector, f"all => all.map(e => +e.dataset.{key})")

    def points(self, kind):
        return sorted(self.numbers(f".slot.{kind}", "point"))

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
    trouble = []
    with browser.new_context(**options) as context:
        table = Table(page := context.new_page(), tmp_path / "runs")
        table.start_server()
        address = table.address
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda sent: sent.url.startswith(address) or trouble.append(sent.url))
        with table.server:
            page.goto(address)
            table.settle()
            yield table
    assert not trouble


def test_a_whole_game(table, tmp_path):
    centres = {point: table.centre(point) for point in range(26)}
    table.centre = centres.get
    player = tdagents.load("td-gammon-2.1")
    made = []
    while turn := table.session.match.turn:
        made.append(player.choose(turn.position, turn.dice))
        for step in made[-1].steps:
            table.click(step.source, step.target)
        table.page.keyboard.press("Space")
        table.settle()
        expect(table.page.locator("#log .near")).to_have_count(len(made))
    with table.page.expect_download() as download:
        table.page.get_by_text("Download").click()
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
    assert table.text("status") == "Your opponent holds the 12-point."
    table.drag(8, 5)
    halfway = START | {8: 2, 5: 1}
    assert (table.checkers(), table.text("pips-0")) == (halfway, "164 pips")
    expect(table.page.locator("#confirm")).to_be_disabled()
    assert table.text("status") == "You have a 1 left to play."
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
    table.click(13)
    assert table.text("status") == "You must enter from the bar first."
    table.click(25)
    assert table.points("target") == [16, 22]
    table.click(22, 13, 7)
    assert table.checkers(1)[25] == 1
    table.press("Confirm")
    reply = table.session.practice.referee.turns[-1]
    assert "Opponent rolled {}-{}: {}".format(*reply.dice, reply.play) in table.text("status")
    pips = table.page.locator('.die[data-side="1"] circle')
    expect(pips).to_have_count(sum(reply.dice))


def test_a_stuck_turn(table):
    table.load(xgid({25: 1, 6: 2}, {6: 2, 5: 2, 13: 2}, 65))
    assert "You cannot move with 6-5" in table.text("status")
    assert table.points("source") == []
    table.press("Continue")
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


@pytest.mark.parametrize("table", [PHONE], indirect=True)
@pytest.mark.parametrize("slip", [8, 20])
def test_a_tap_that_slips_still_moves(table, slip):
    table.load(xgid(START, START, 52))
    table.click(13)
    (x, y), touches = table.centre(8), table.page.context.new_cdp_session(table.page)
    for kind, points in ("Start", [y]), ("Move", [y + slip]), ("End", []):
        points = [{"x": x, "y": down} for down in points]
        touches.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    expect(table.page.locator("#undo")).to_be_enabled()
    assert table.checkers() == START | {13: 4, 8: 4}


def test_a_match_through_doubles_passes_and_the_crawford_game(table):
    opponent = table.session.opponents["scripted"]
    table.new_match("4-point match")
    table.reach_cube()
    opponent.answer = "pass"
    table.press("Double")
    assert table.text("result-text") == "You win 1 point: opponent passed."

    opponent.before_roll = "double"
    for answer in "Pass", "Take":
        table.press("Next game")
        table.roll()
        table.play_dice()
        assert table.text("status").splitlines() == [
            "Opponent doubles.",
            "Do you take the cube on 2?",
        ]
        table.press(answer)
    expect(table.page.get_by_label("Cube on 2, yours")).to_be_visible()
    table.page.click("#cube")
    table.settle()
    assert (table.text("score-0"), table.text("score-1")) == ("3 / 4", "1 / 4")

    table.press("Next game")
    assert table.text("rules") == "Crawford game"
    for _ in range(2):  # the opponent would double if it could
        table.play_dice()
    expect(table.page.locator("#cube")).to_be_hidden()
    table.resign("A gammon: 2 points")
    table.press("Next game")
    assert table.text("rules") == "Post-Crawford"
    table.resign("A single game: 1 point")
    assert table.text("result-text").endswith("You lose the match, 3–4.")
    games = read_match(table.folder / "games-1.mat").games
    assert [game.score for game in games] == [(0, 0), (1, 0), (1, 1), (3, 1), (3, 3)]
    with table.page.expect_popup() as review:
        table.page.get_by_text("Open the review").click()
    expect(review.value.get_by_role("rowheader", name="scripted").first).to_be_visible()
    table.page.click("#result-quiz")
    expect(table.page.locator("#quiz-text")).to_contain_text("You went wrong here")


def test_the_server_restarts_under_an_open_page(table):
    table.new_match("5-point match")
    table.resign("A gammon: 2 points")
    table.press("Next game")
    table.roll()
    table.click(*table.points("source")[-1:] * 2)
    halfway = table.checkers()
    table.server.close()
    table.page.click("#hint")
    expect(table.page.locator("#offline")).to_contain_text("does not answer")
    table.start_server()
    table.settle()
    assert (table.checkers(), table.text("score-1")) == (halfway, "2 / 5")
    table.server.close()
    table.start_server()
    table.play_dice()
    expect(table.page.locator("[role=alert]:visible")).to_have_count(0)
    games = table.page.request.get(f"{table.address}/games.mat").body()
    assert games == (table.folder / "games-1.mat").read_bytes()
    assert b"Game 2" in games


def test_the_page_says_that_the_server_fails_hangs_or_cannot_save(table):
    page, offline = table.page, table.page.locator("#offline")
    page.route("**/api/state", lambda route: route.abort())
    page.reload()
    expect(offline).to_contain_text("does not answer")
    page.unroute("**/api/state")
    table.settle()
    expect(offline).to_be_hidden()

    page.clock.install()
    page.route("**/api/*", lambda _: None)
    with page.expect_request("**/api/hint"):
        page.click("#hint")
    page.clock.fast_forward(6000)
    expect(offline).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")
    table.reload()

    table.folder.rename(table.folder.with_name("moved"))
    table.folder.touch()
    table.press("Hint")
    assert "not being saved" in table.text("warning")


def test_a_double_click_does_not_reach_what_comes_next(table):
    table.session.match.referee.set_up(Position({1: 1}, {1: 1}), MatchState(dice=(2, 1)))
    table.session.match._open_turn()
    table.reload()
    assert table.text("pips-0") == "1 pip"
    table.click(1, 0)
    table.page.dblclick("#confirm", delay=150)
    table.settle()
    assert table.text("result-text") == "You win 1 point."
    table.load(xgid(START, START, 21, cube=1))
    table.click(24, 21)
    table.page.dblclick("#confirm", delay=150)
    table.settle()
    expect(table.page.locator("#double")).to_be_visible()


@pytest.mark.parametrize("table", [HALF_SCREEN | CLIPBOARD, PHONE | CLIPBOARD], indirect=True)
def test_hints_and_blunders_are_in_view(table):
    def is_in_view(*names):
        for name in names:
            expect(table.page.locator(f"#{name}")).to_be_in_viewport(ratio=0.99)

    table.load(text := xgid(START, START, 31))
    table.press("Hint")
    is_in_view("board", "hints")
    best = table.session.hints[0]
    first = table.page.locator("#hints tbody tr").first
    assert f"{best.probabilities.win:.1%}" in first.inner_text()
    table.press("8/5 6/5")
    table.press("Confirm")
    expect(table.page.locator("#blunder")).to_be_hidden()

    table.load(text)
    table.click(6, 2)
    table.press("Confirm")
    is_in_view("board", "blunder")
    assert "Better was 8/5 6/5" in table.text("blunder-text")
    now = table.checkers()
    table.press("Show the better play")
    assert (table.checkers(), table.copy()) == (START, text)
    table.press("Back to the game")
    assert table.checkers() == now
    assert Position.parse(table.copy()) == table.session.practice.referee.position


def test_a_zero_has_no_sign(table):
    signed = "async x => (await import('./words.js')).signed(x)"
    assert [table.page.evaluate(signed, x) for x in (-0.0004, -0.25)] == ["0.000", "−0.250"]


@pytest.mark.parametrize("table", [CLIPBOARD], indirect=True)
def test_position_ids(table):
    table.play_dice()
    in_the_match = table.checkers()
    table.load("<img src=x>")
    assert "'<img src=x>' is neither" in table.text("error")
    assert (table.checkers(), table.text("game-title")) == (in_the_match, "GAME 1")
    table.load("4HPwATDgc/ABMA:cAkLAAAAAAAE")
    assert "You have 6-2" in table.text("status")
    table.load(text := "XGID=-b----E-C---eE---c-e----B-:1:-1:-1:53:2:4:0:7:10")
    assert table.copy() == text
    table.press("Back to your match")
    assert table.checkers() == in_the_match


def test_what_is_chosen_or_typed_during_a_reply_holds(table):
    page, held = table.page, []
    table.load(xgid(START, START, 65))
    table.click(24, 13)
    page.route("**/api/confirm", lambda route: held.append(route))
    page.click("#confirm")
    page.select_option("#opponent", "best")
    page.fill("#position", "XGID=-b--")
    held.pop().continue_()
    table.settle()
    assert (table.session.opponent, page.input_value("#position")) == ("best", "XGID=-b--")
    for name, choice in ("ply", "3"), ("opponent", "pubeval"), ("opponent", "best"):
        page.select_option(f"#{name}", choice)
        table.settle()
        assert page.is_disabled("#ply") == (choice == "pubeval")
    assert (table.text("opponent-name"), page.input_value("#ply")) == ("best, 3-ply", "3")


def test_the_keyboard_goes_from_a_checker_to_its_targets_and_on(table):
    def after(*keys):
        for key in keys:
            table.page.keyboard.press(key)
            table.settle()
        return table.focus()

    table.load(xgid(START, START, 62, cube=1))
    table.page.focus('[data-point="24"]')
    assert [after("Enter", "Tab"), after("Tab"), after("Tab")] == ["22", "18", "16"]
    assert after("Enter") == "confirm"
    assert after("Enter") == "roll"
    assert int(after("Enter")) == table.points("source")[-1]


def test_a_stale_page_catches_up(table):
    table.load(xgid(START, START, 31))
    other = table.page.context.new_page()
    other.goto(table.page.url)
    for point in 8, 5:
        other.locator(f'[data-point="{point}"][tabindex="0"]').press("Enter")
    expect(other.locator("#undo")).to_be_enabled()
    table.click(24, 23)
    assert "another tab" in table.text("error")
    assert table.checkers() == START | {8: 2, 5: 1}


def test_a_dropped_file_gives_a_review_and_a_quiz_and_its_names_stay_text(table):
    page, name = table.page, "<img src=x onerror=boom()>"
    table.session.opponents[name] = table.session.opponents["random"]
    table.session.set_opponent(name)
    table.reload()
    assert table.text("opponent-name") == name
    make = """([text, name]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
    }"""
    transfer = page.evaluate_handle(make, [BLUNDERS.format(name), f"{name}.mat"])
    page.dispatch_event("#board", "drop", {"dataTransfer": transfer})
    expect(page.locator("#upload-players b").first).to_have_text(name)
    assert table.text("upload-name") == f"{name}.mat"

    complaints = []
    page.context.on("console", lambda message: complaints.append(message.text))
    with page.expect_popup() as review:
        page.get_by_text("Open its review").click()
    expect(review.value.get_by_role("rowheader", name=name).first).to_be_visible()
    expect(review.value.locator("img")).to_have_count(0)
    review.value.close()
    assert not [text for text in complaints if "Content Security Policy" in text]

    table.press(f"Quiz for {name}")
    assert table.text("quiz-text").startswith(f"{name} went wrong here")
    table.press("Take")
    assert table.text("quiz-text").startswith("Take is best. In the match: pass.")
    table.press("Next question")
    table.click(6, 2)
    table.press("Confirm")
    assert "6/2 loses" in table.text("quiz-text")
    table.press("Try again")
    assert table.checkers() == START
    expect(page.locator("img")).to_have_count(0)


@pytest.mark.parametrize("table", [PHONE], indirect=True)
def test_a_file_is_chosen_on_a_phone(table):
    for content, shown in (
        (b"RGMH", "#error"),
        (BLUNDERS.format("A" * 99).encode(), "#upload-review"),
    ):
        with table.page.expect_file_chooser() as chooser:
            table.page.tap("#open")
        chooser.value.set_files({"name": "a.mat", "mimeType": "text/plain", "buffer": content})
        expect(table.page.locator(shown)).to_be_in_viewport()
    assert table.page.evaluate("document.documentElement.scrollWidth") <= 360
