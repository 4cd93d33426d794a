"""Pictures as lists of shapes, so that a board is drawn once for both SVG and pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from html import escape
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tdenvs.arrays import Array

_OVERSAMPLING = 3


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str
    rounding: float = 0


class Disc(NamedTuple):
    x: float
    y: float
    radius: float
    fill: str


class Polygon(NamedTuple):
    corners: tuple[tuple[float, float], ...]
    fill: str


class Label(NamedTuple):
    """Text, centred on x and y."""

    x: float
    y: float
    text: str
    size: int
    fill: str


Shape: TypeAlias = Box | Disc | Polygon | Label


@dataclass(frozen=True)
class Picture:
    """Later shapes cover earlier ones. It shows itself in a notebook."""

    width: int
    height: int
    board: tuple[Shape, ...]
    """What is the same in every position."""
    pieces: Sequence[Shape]

    def svg(self) -> str:
        """An element with no ids or styles, so that a page can hold many."""
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {self.width} {self.height}" '
            f'width="{self.width * 0.6:g}" role="img" text-anchor="middle" '
            'font-family="system-ui,sans-serif" font-weight="600">'
            f"{''.join(map(_element, (*self.board, *self.pieces)))}</svg>"
        )

    def pixels(self) -> Array:
        """Height × width × RGB."""
        image = _painted_board(self.width, self.height, self.board).copy()
        for shape in self.pieces:
            _paint(image, shape)
        return np.array(image)

    def _repr_svg_(self) -> str:
        return self.svg()


def _element(shape: Shape) -> str:
    match shape:
        case Box(x, y, width, height, fill, rounding):
            place = f'x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}"'
            return f'<rect {place} rx="{rounding:g}" fill="{fill}"/>'
        case Disc(x, y, radius, fill):
            return f'<circle cx="{x:g}" cy="{y:g}" r="{radius:g}" fill="{fill}"/>'
        case Polygon(corners, fill):
            points = " ".join(f"{x:g},{y:g}" for x, y in corners)
            return f'<polygon points="{points}" fill="{fill}"/>'
        case Label(x, y, text, size, fill):
            place = f'x="{x:g}" y="{y + 0.35 * size:g}" font-size="{size}"'
            return f'<text {place} fill="{fill}">{escape(text)}</text>'


@cache
def _painted_board(width: int, height: int, board: tuple[Shape, ...]) -> Any:
    from PIL import Image

    image = Image.new("RGB", (width, height), "white")
    for shape in board:
        _paint(image, shape)
    return image


def _paint(image: Any, shape: Shape) -> None:
    image.paste(shape.fill, *_stencil(shape))


@lru_cache(maxsize=4096)
def _stencil(shape: Shape) -> tuple[tuple[int, int], Any]:
    """Where a shape starts, and how much of each pixel it covers. Pillow's edges are not smooth."""
    from PIL import Image, ImageDraw, ImageFont

    match shape:
        case Box(x, y, width, height):
            outline = np.array([(x, y), (x + width, y + height)])
        case Disc(x, y, radius):
            outline = np.array([(x - radius, y - radius), (x + radius, y + radius)])
        case Polygon(corners):
            outline = np.array(corners)
        case Label(x, y, text, size):
            reach = size * np.array([len(text) / 2, 1])
            outline = np.array([x, y]) + np.outer([-1, 1], reach)
    left, top = start = np.floor(outline.min(axis=0)).astype(int)
    width, height = (np.ceil(outline.max(axis=0)).astype(int) - start) * _OVERSAMPLING
    stencil = Image.new("L", (int(width), int(height)))
    pen, fine = ImageDraw.Draw(stencil), (outline - start) * _OVERSAMPLING
    match shape:
        case Box():
            pen.rounded_rectangle(fine.ravel().tolist(), shape.rounding * _OVERSAMPLING, 255)
        case Disc():
            pen.ellipse(fine.ravel().tolist(), 255)
        case Polygon():
            pen.polygon(fine.ravel().tolist(), 255)
        case Label():
            font = ImageFont.load_default(shape.size * _OVERSAMPLING)
            pen.text(tuple(fine.mean(axis=0)), shape.text, 255, font, "mm", stroke_width=1)
    return (int(left), int(top)), stencil.reduce(_OVERSAMPLING)
