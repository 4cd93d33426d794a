import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

import tdagents
from match_files import refereed_match
from tdagents.games.review import ERROR, Review
from tdenvs.backgammon import MatchState, Position
from tdlab.reports.html import html_report
from tdlab.reports.summary import Summary

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    CHROMIUM is None and not os.environ.get("CI"), reason="Chromium is not installed"
)
NAMES = "</script><img src=x onerror=alert(1)>", '"><b>Bob'


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def open_report(browser, tmp_path):
    def open_report(**options):
        review = Review(tdagents.load("td-gammon-2.1"), ply=1, **options)
        for state in MatchState(3), MatchState(beavers=True):
            match = refereed_match(state, games=2)[0]
            games = [replace(game, players=NAMES) for game in match.games]
            review.add(replace(match, games=games), f"<i>{state.length}.mat")
        (file := tmp_path / "report.html").write_text(html_report(Summary(review)), "utf-8")
        page.goto(file.as_uri())
        return page, review

    trouble, permissions = [], ["clipboard-read", "clipboard-write"]
    size = {"width": 360, "height": 700}
    with browser.new_context(viewport=size, permissions=permissions) as context:
        page = context.new_page()
        for event in "pageerror", "console", "dialog":  # a breach of the policy is logged
            page.on(event, lambda what: trouble.append(what))
        yield open_report
        assert page.locator("img, h2 b, h2 i").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert trouble == []


def test_a_match_is_replayed_from_error_to_error_on_a_phone(open_report):
    page, review = open_report()
    replay = page.locator("#replay")
    for number, match in enumerate(review.by_match):
        page.locator(f'[data-opens="{number}"]').first.click()
        expect(replay.locator("h2")).to_have_text(match.source)
        verdicts = [each for game in match.games for each in game.verdicts]
        errors = [each for each in verdicts if each.loss >= ERROR]
        expect(replay.locator(".graph circle")).to_have_count(len(errors))
        for verdict in [each for each in errors if each is not verdicts[0]][:4]:
            page.click("#next-error")
            position, state = verdict.decision[:2]
            expect(replay.locator("code")).to_have_text(state.xgid(position))
            expect(replay.locator(".played td").first).to_have_text(f"{verdict.loss:.3f}")
            expect(replay.locator(".question b")).to_contain_text(NAMES[state.decider])
            for side, pips in zip((state.turn, 1 - state.turn), position.pips, strict=True):
                expect(replay.locator(f".side-{side} + span")).to_contain_text(f" {pips} pip")
    replay.get_by_text("Copy XGID").click()
    expect(replay.get_by_text("Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert (Position.parse(copied), MatchState.parse(copied)) == (position, state)
    page.select_option("#game", index=1)
    page.click("#next")
    page.keyboard.press("ArrowLeft")
    first = match.games[1].verdicts[0].decision
    expect(replay.locator("code")).to_have_text(first.state.xgid(first.position))
    assert "−0.000" not in page.inner_text("body")


def test_a_cubeless_report_draws_the_worst_plays(open_report):
    page, review = open_report(cubeless=True)
    worst, card = review.players[0].worst[0], page.locator("article").first
    expect(card.locator(".candidates tbody th")).to_have_text(
        [str(worst.better), f"{worst.played} chosen"]
    )
    before = card.locator("svg").inner_html()
    card.get_by_role("button", name=str(worst.better)).first.click()
    assert card.locator("svg").inner_html() != before
