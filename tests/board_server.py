"""The board's real server, on a thread."""

import threading
from contextlib import contextmanager

from tdenvs.backgammon import Position
from tdlab.board.server import listen, make_server


@contextmanager
def serving(session):
    """Gives the address. The socket already listens, so there is nothing to wait for."""
    with listen(0) as listener:
        server = make_server(session)
        thread = threading.Thread(target=server.run, args=[[listener]])
        address = "http://{}:{}".format(*listener.getsockname())
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def xgid(mine, theirs, dice):
    return Position(mine, theirs).xgid.replace(":00:", f":{dice}:")
