"""The board's real server, on a thread, and players for it that do not depend on a network."""

import threading
from contextlib import contextmanager
from functools import cache

from tdenvs.backgammon import MatchState, Position
from tdenvs.backgammon.match_players import CubelessPlayer
from tdlab.board.server import listen, make_server
from tdlab.board.session import Session
from tdlab.board.storage import Command, Storage
from tdlab.commands.play import new_session

START = {24: 2, 13: 5, 8: 3, 6: 5}
MONEY, CUBELESS = MatchState(), MatchState(max_cube=1)

# Ann's opening is an error. So are Bob's double at once, and most of all her pass.
BLUNDERS = """ 7 point match

 Game 1
 {} : 0                               Bob : 0
  1) 31: 6/3 3/2                       Doubles => 2
  2)  Drops                            Wins 1 point
"""


class Scripted(CubelessPlayer):
    """Plays as pubeval, and uses the cube as it is told."""

    def __init__(self, before_roll="roll", answer="take"):
        super().__init__(_loaded().opponents["pubeval"])
        self.before_roll, self.answer = before_roll, answer

    def cube_choices(self, boards, states):
        (state,) = states
        if not state.offered:
            return [self.before_roll]
        return ["take" if self.answer == "beaver" and not state.may_beaver else self.answer]


@cache
def _loaded():
    return new_session("best")


def make_session(opponent="pubeval", rules=CUBELESS, seed=0, ply=1):
    opponents = _loaded().opponents | {"scripted": Scripted()}
    return Session(opponents, opponent, ply, opponents["best"], rules, seed)


@contextmanager
def serving(session, folder, port=0):
    """Gives the address. The socket already listens, so there is nothing to wait for."""
    with listen(port) as listener, Storage(folder, Command(listener.getsockname()[1])) as storage:
        storage.resume(session)
        storage.save(session)
        server = make_server(session, storage)
        thread = threading.Thread(target=server.run, args=[[listener]])
        address = "http://{}:{}".format(*listener.getsockname())
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def xgid(mine, theirs, dice=None, **state):
    """By default, of a cubeless game."""
    state = state or {"max_cube": 1}
    return MatchState(dice=dice and str(dice), **state).xgid(Position(mine, theirs))


def play_dice(session):
    """With the rearmost checker, whatever the network thinks."""
    while options := session.shown.turn.options:
        session.move(*max(options))
    session.confirm()


def take_turn(session):
    """Never doubles, and always takes."""
    while choices := session.shown.referee.choices:
        session.use_cube(choices[0])
    if session.shown.goes_on:
        play_dice(session)


def reach_cube(session):
    """Go on until the user may double, or is doubled."""
    while session.shown.turn:
        play_dice(session)
