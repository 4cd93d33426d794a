"""A backgammon board as shapes."""

from collections.abc import Iterator, Sequence

from tdenvs.backgammon.render.geometry import HEIGHT, LAYOUT, WIDTH
from tdenvs.backgammon.render.text_board import pips_text
from tdenvs.backgammon.rules import OFF
from tdenvs.games.drawing import Box, Disc, Label, Picture, Polygon, Shape

_COLOURS, _CHECKER, _DICE = LAYOUT["colours"], LAYOUT["checker"], LAYOUT["dice"]


def picture(
    near: Sequence[int], far: Sequence[int], dice: Sequence[int] = (), mover: int = 0
) -> Picture:
    """Each side is 26 counts, like `Position.on_roll`. The dice are the near side's by default."""
    pieces = [*_side(0, near), *_side(1, far), *_dice(mover, dice)]
    return Picture(WIDTH, HEIGHT, _BOARD, pieces)


def _board() -> Iterator[Shape]:
    yield Box(0, 0, WIDTH, HEIGHT, _COLOURS["frame"])
    for field in LAYOUT["fields"]:
        yield Box(**field, fill=_COLOURS["field"])
    for slots in LAYOUT["slots"]:
        tray = slots[OFF]
        yield Box(tray["x"], tray["y"], tray["width"], tray["height"], _COLOURS["tray"], 4)
    for point in LAYOUT["points"]:
        x, y = point["label"]
        yield Polygon(tuple(map(tuple, point["corners"])), _COLOURS["points"][point["number"] % 2])
        yield Label(x, y, str(point["number"]), 15, _COLOURS["label"])


def _side(side: int, counts: Sequence[int]) -> Iterator[Shape]:
    colours, slots = _COLOURS["sides"][side], LAYOUT["slots"][side]
    width, height = _CHECKER["off_width"], _CHECKER["off_height"]
    for k in range(counts[OFF]):
        left, top = (
            slots[OFF]["cx"] - width / 2,
            slots[OFF]["cy"] + k * slots[OFF]["dy"] - height / 2,
        )
        yield Box(left, top, width, height, colours["ring"], 4)
        yield Box(left + 2, top + 2, width - 4, height - 4, colours["face"], 3)
    for slot, n in zip(slots[1:], counts[1:], strict=True):
        for k in range(min(n, _CHECKER["stack"])):
            x, y = slot["cx"], slot["cy"] + k * slot["dy"]
            for inset, part in (0, "edge"), (1.5, "face"), (6, "ring"), (8, "face"):
                yield Disc(x, y, _CHECKER["radius"] - inset, colours[part])
        if n > _CHECKER["stack"]:
            yield Label(x, y, str(n), 20, colours["ink"])
    x, y = LAYOUT["pip_counts"][side]
    yield Label(x, y, pips_text(counts), 14, _COLOURS["label"])


def _dice(side: int, dice: Sequence[int]) -> Iterator[Shape]:
    colours, size = _COLOURS["sides"][side], _DICE["size"]
    centre, y = _DICE["centres"][side]
    for k, die in enumerate(dice):
        x = centre + (k - (len(dice) - 1) / 2) * _DICE["spacing"]
        yield Box(x - size / 2, y - size / 2, size, size, colours["face"], 8)
        for right, down in _DICE["pips"][die - 1]:
            yield Disc(x + right * size / 4, y + down * size / 4, 4, colours["ink"])


_BOARD = tuple(_board())
