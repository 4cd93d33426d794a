"""A position as text, from the side of the player on roll."""

from collections.abc import Sequence

from tdenvs.backgammon.rules import BAR, OFF, pip_count

_HEIGHT = 5


def pips_text(side: Sequence[int]) -> str:
    pips = pip_count(side)
    return f"{pips} pip{'s' * (pips != 1)}"


def text_board(on_roll: Sequence[int], opponent: Sequence[int]) -> str:
    """Each side is 26 counts: off, its own points 1 to 24, and its bar. X is on roll."""

    def cell(point: int, row: int) -> str:
        mark, n = ("X", on_roll[point]) if on_roll[point] else ("O", opponent[BAR - point])
        if row == _HEIGHT - 1 and n > _HEIGHT:
            return str(n)
        return mark if n > row else "." if row == 0 else ""

    def line(edge: str, labels: Sequence[object]) -> str:
        left, right = ("".join(f"{x:>2} " for x in half) for half in (labels[:6], labels[6:]))
        return f"{edge}{left}{edge}{right}{edge}".rstrip()

    def summary(name: str, side: Sequence[int]) -> str:
        return f"{name}: {pips_text(side)}, {side[BAR]} on the bar, {side[OFF]} off"

    top, bottom, border = range(13, 25), range(12, 0, -1), f"+{'-' * 18}+{'-' * 18}+"
    return "\n".join(
        [
            line(" ", top),
            f"{border}  {summary('O', opponent)}",
            *(line("|", [cell(point, row) for point in top]) for row in range(_HEIGHT)),
            line("|", [""] * 12),
            *(line("|", [cell(point, row) for point in bottom]) for row in range(_HEIGHT)[::-1]),
            f"{border}  {summary('X (on roll)', on_roll)}",
            line(" ", bottom),
        ]
    )
