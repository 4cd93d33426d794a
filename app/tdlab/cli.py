"""The `tdlab` command. It imports little until it is ready for Ctrl-C."""

import gc
import io
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Any


def _commands() -> Callable[..., Any]:
    import typer

    from tdlab.commands.hint import hint
    from tdlab.commands.imitate import imitate
    from tdlab.commands.match import match
    from tdlab.commands.play import play
    from tdlab.commands.review import review
    from tdlab.commands.rollout import rollout
    from tdlab.commands.serve import serve
    from tdlab.commands.sweep import sweep
    from tdlab.commands.train import train

    app = typer.Typer(
        help="Temporal-difference learning: train agents and game players, measure them, "
        "and play and analyse backgammon.",
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.command()(train)
    app.command()(match)
    # An XGID without its label begins with a dash.
    app.command(context_settings={"ignore_unknown_options": True})(hint)
    app.command(context_settings={"ignore_unknown_options": True})(rollout)
    app.command()(review)
    app.command()(imitate)
    app.command()(play)
    app.command()(serve)
    app.command()(sweep)
    return app


def run(arguments: Sequence[str]) -> int:
    """The exit status: 2 after a user's mistake, 1 after any other failure and 130 after Ctrl-C."""
    import typer

    from tdagents.errors import DivergenceError, EngineError

    try:
        app = _commands()
        return int(app(list(arguments) or ["--help"], "tdlab", standalone_mode=False) or 0)
    except typer.TyperException as error:
        return _fail(f"{error.format_message()} See tdlab --help.", 2)
    except (typer.Abort, KeyboardInterrupt):
        return 130
    except (DivergenceError, EngineError) as error:
        return _fail(error, 1)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else error, 2)
    except MemoryError as error:
        return _fail(f"out of memory. {error}", 2)
    except ValueError as error:
        from tdenvs.errors import InputError  # importing tdenvs would slow --help

        if not isinstance(error, InputError):
            raise
        return _fail(error, 2)


def _fail(message: object, status: int) -> int:
    from tdlab.terminal import say

    say(f"tdlab: {message}")
    return status


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    # Loading Numba makes many lasting objects. Searching them for cycles, then and on the way out,
    # would take a sixth of a short command's time.
    gc.set_threshold(100_000)
    try:
        from tdagents.runtime.interrupts import AfterImports

        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, AfterImports())
        status = run(sys.argv[1:])
    except KeyboardInterrupt:
        status = 130
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # on the way out, it would print a traceback
    gc.freeze()
    sys.exit(status)
