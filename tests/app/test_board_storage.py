"""A match outlives its server, and no file is lost to another."""

import pytest

from board_server import MONEY, START, make_session, take_turn, xgid
from tdenvs.backgammon import MatchState, read_match
from tdlab.board.quiz import Question, Quiz
from tdlab.board.storage import Command, Storage
from tdlab.board.view import view


def sitting(folder, command, turns=1, seed=0):
    """A server's life. Gives its session, and whether it went on with a saved match."""
    session = make_session(command.player or "pubeval", MONEY, seed)
    with Storage(folder, command) as storage:
        resumed = storage.resume(session)
        for _ in range(turns):
            take_turn(session)
        storage.save(session)
    return session, resumed


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_restart_at_any_point_changes_nothing(tmp_path):
    def half_a_turn(session):
        while choices := session.shown.referee.choices:
            session.use_cube(choices[0])
        session.move(*max(session.shown.turn.options))

    questions = [Question(xgid(START, START, dice), 1, "24/20") for dice in (31, 42)]
    steps = [
        lambda session: session.set_opponent("random"),
        take_turn,
        lambda session: session.use_cube("double"),
        half_a_turn,
        lambda session: session.hint(),
        lambda session: session.set_position(xgid(START, START, 65, turn=1)),
        take_turn,
        lambda session: session.start_quiz(Quiz("Ann", questions)),
        take_turn,
        lambda session: session.ask(1),
        lambda session: session.back_to_match(),
        lambda session: session.resign(2),
        lambda session: session.next_game(),
        take_turn,
    ]
    unbroken = make_session(rules=MatchState(5))
    with Storage(tmp_path, Command(1)) as storage:
        storage.save(unbroken)
    for step in steps:
        session = make_session(seed=99)
        with Storage(tmp_path, Command(1)) as storage:
            assert storage.resume(session)
            assert view(session) == view(unbroken)
            step(session)
            storage.save(session)
        step(unbroken)
    assert view(session)["rules"] == "Crawford game"
    assert sorted(files(tmp_path)) == ["board-1.json", "games-1.mat"]
    assert read_match(tmp_path / "games-1.mat").games == unbroken.match.record().games


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[: len(text) // 2],
        lambda text: text.replace(b'"ply": 1', b'"ply": 2'),
        lambda text: text.replace(b'"format": 1', b'"format": 2'),
        lambda _: b"",
        lambda _: b"[]",
        lambda _: b"\xff\x00",
        lambda _: b"[" * 100_000,
    ],
)
def test_a_damaged_match_is_set_aside(tmp_path, damage, capsys):
    sitting(tmp_path, Command(1))
    (tmp_path / "damaged-board-1.json").write_text("from an earlier day")
    (tmp_path / "board-1.json").write_bytes(damage((tmp_path / "board-1.json").read_bytes()))
    before, session = files(tmp_path), make_session()
    with Storage(tmp_path, Command(1)) as storage:
        assert not storage.resume(session)
        take_turn(session)
        storage.save(session)
    assert "damaged-board-2.json" in storage.warning
    assert storage.warning in capsys.readouterr().err
    before["damaged-board-2.json"] = before.pop("board-1.json")
    assert before.items() < files(tmp_path).items()


def test_a_match_that_the_referee_refuses_is_set_aside(tmp_path):
    session = make_session()
    session.match.events.append(session.match.events[0]._replace(verb="take"))
    with Storage(tmp_path, Command(1)) as storage:
        storage.save(session)
    before = files(tmp_path)["board-1.json"]
    assert not sitting(tmp_path, Command(1))[1]
    assert files(tmp_path)["damaged-board-1.json"] == before


def test_two_servers_keep_a_match_each_and_find_their_own_again(tmp_path):
    first, _ = sitting(tmp_path, Command(1))
    with Storage(tmp_path, Command(1)) as storage:
        storage.resume(first)
        second, resumed = sitting(tmp_path, Command(2), turns=2, seed=1)
        assert not resumed
        take_turn(first)
        storage.save(first)
    for port, session in (2, second), (1, first), (3, first):
        assert view(sitting(tmp_path, Command(port), turns=0)[0]) == view(session)
    for n, session in enumerate((first, second), 1):
        assert read_match(tmp_path / f"games-{n}.mat").games == session.match.record().games


def test_other_rules_or_dice_start_another_match_and_keep_the_first(tmp_path):
    first, _ = sitting(tmp_path, Command(1, rules="money", seed=4))
    assert not sitting(tmp_path, Command(1, rules="7 points"))[1]
    assert not sitting(tmp_path, Command(1, seed=5))[1]
    assert view(sitting(tmp_path, Command(1, rules="money"), turns=0)[0]) == view(first)


def test_only_a_newly_named_player_replaces_the_one_chosen_on_the_page(tmp_path):
    session = make_session()
    session.set_opponent("random")
    with Storage(tmp_path, Command(1, "pubeval")) as storage:
        storage.save(session)
    for player, opponent in (None, "random"), ("pubeval", "random"), ("best", "best"):
        assert sitting(tmp_path, Command(1, player), turns=0)[0].opponent == opponent


def test_each_match_has_a_file_and_one_that_was_edited_is_left(tmp_path):
    session = make_session()
    with Storage(tmp_path, Command(1)) as storage:
        storage.save(session)
        assert not list(tmp_path.glob("*.mat"))
        take_turn(session)
        storage.save(session)
        (tmp_path / "games-1.mat").write_text("my notes")
        take_turn(session)
        storage.save(session)
        first = session.match.record()
        session.new_match(3, False, False, False)
        take_turn(session)
        storage.save(session)
    assert (tmp_path / "games-1.mat").read_text() == "my notes"
    assert read_match(tmp_path / "games-2.mat").games == first.games
    assert read_match(tmp_path / "games-3.mat").length == 3


def test_saving_starts_again_once_it_can(tmp_path, capsys):
    (folder := tmp_path / "runs").touch()
    session = make_session()
    with Storage(folder, Command(1)) as storage:
        assert not storage.resume(session)
        for _ in range(2):
            take_turn(session)
            storage.save(session)
        assert "not being saved" in storage.warning
        assert capsys.readouterr().err.count("not being saved") == 1
        folder.unlink()
        storage.save(session)
        assert storage.warning is None
    assert read_match(folder / "games-1.mat").games == session.match.record().games
