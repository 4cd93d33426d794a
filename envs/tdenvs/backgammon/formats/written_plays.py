"""From plays as they are written to the legal results that they name."""

import re
from functools import lru_cache
from itertools import pairwise

import numpy as np

from tdenvs.arrays import Array, Ints
from tdenvs.backgammon import rules
from tdenvs.backgammon.rules import BAR, HALF, OFF, POINTS
from tdenvs.compiled import cells, inline, kernel, subroutine
from tdenvs.errors import InputError
from tdenvs.games.game import UNFINISHED

MOST_HOPS = 4
NO_HOPS = bytes(2 * MOST_HOPS)
LEGAL, ILLEGAL, AMBIGUOUS, OUT_OF_TURN, AFTER_THE_END = range(5)

_POINTS = {str(point): point for point in range(BAR + 1)} | {"bar": BAR, "off": OFF}
_POINTS |= {f"0{point}": point for point in range(10)} | {"b": BAR, "o": OFF}
_ROUTE = re.compile(r"(\w+\*?(?:/\w+\*?)+)(?:\(([1-4])\)\*?)?")
_STUCK = re.compile(r"\(?(can ?not|can['’]?t|no( legal)?) moves?\)?\.?")


@lru_cache(maxsize=1 << 16)
def read_hops(play: str) -> bytes:
    """Each written "from/to" as two bytes, padded with zeros. A hop may use several dice."""
    words = play.lower().replace(",", " ").replace(" (", "(").split()
    if words and "/" not in words[0] and _STUCK.fullmatch(" ".join(words)):
        return NO_HOPS
    hops = b"".join(map(_read_route, words))
    if len(hops) > len(NO_HOPS):
        raise InputError("no roll moves more than four checkers")
    return hops.ljust(len(NO_HOPS), b"\0")


@lru_cache(maxsize=1 << 12)
def _read_route(word: str) -> bytes:
    if word in ("0/0", "off/off"):  # a die that was left over after the last checker
        return b""
    found = _ROUTE.fullmatch(word)
    names = found[1].replace("*", "").split("/") if found else []
    if not found or not set(names) <= _POINTS.keys():
        raise InputError(f"{word[:30]!r} is not a move such as 13/7, bar/22* or 6/off(2)")
    hops = []
    for source, target in pairwise(_POINTS[name] for name in names):
        if source <= target:
            raise InputError(f"{word!r} moves backwards: each player counts from 24 down to 1")
        hops += [source, target]
    return bytes(hops) * int(found[2] or 1)


@kernel
def replay(
    start: Array, sides: Ints, rolls: Ints, hops: Array, states: Array, results: Array, legal: Array
) -> tuple[int, int]:
    """Fill in each turn's state and result. Returns how many turns are sound, and what stops it."""
    for n in range(len(rolls)):
        state = states[n]
        cells.write(state, cells.read(results[n - 1] if n else start))
        if rules.outcome(state) != UNFINISHED:
            return n, AFTER_THE_END
        if n and sides[n] == sides[n - 1]:
            # Some programs write nothing for a player who cannot move whatever the roll.
            if _can_move(state):
                return n, OUT_OF_TURN
            rules.pass_turn(results[n - 1], state)
        _apply(state, hops[n], results[n])
        verdict = _settle(results[n], legal, rules.results(state, rolls[n], legal))
        if verdict != LEGAL:
            return n, verdict
    return len(rolls), LEGAL


@inline
def _can_move(state: Array) -> bool:
    board, sources = cells.halves_swapped(cells.read(state)), 0
    for die in range(1, 7):
        sources |= rules.sources(board, die)
    return sources != 0


@inline
def _apply(state: Array, hops: Array, written: Array) -> None:
    """Move the checkers as written, with no regard to the rules. Hits need no mark."""
    rules.pass_turn(state, written)
    for i in range(0, len(hops), 2):
        source, target = np.int64(hops[i]), np.int64(hops[i + 1])
        written[HALF + source] -= 1
        written[HALF + target] += 1
        if target != OFF and written[BAR - target] == 1:
            written[BAR - target] = 0
            written[BAR] += 1


@subroutine
def _settle(written: Array, legal: Array, n_legal: int) -> int:
    """Make the written result a legal one. A hit on the way may go unwritten if it is forced."""
    board, n_near, near = cells.read(written), 0, 0
    for k in range(n_legal):
        differing = cells.differing(board, cells.read(legal[k]))
        if differing == 0:
            return LEGAL
        unmade_hits = differing & POINTS & ~cells.at_least(board, 1)
        if differing >> HALF == 0 and unmade_hits == 0:
            n_near, near = n_near + 1, k
    if n_near != 1:
        return AMBIGUOUS if n_near else ILLEGAL
    cells.write(written, cells.read(legal[near]))
    return LEGAL
