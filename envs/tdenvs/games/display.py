"""A game as people see and type it."""

from typing import Any, Protocol

from tdenvs.arrays import Array
from tdenvs.games.drawing import Picture


class Display(Protocol):
    """A state has no colours, so `mover` says which side is to move: 0 for the one that starts."""

    def read(self, position: Any) -> tuple[Array, int]:
        """The state and the mover of a user's position, if it is possible."""
        ...

    def position(self, state: Array, mover: int) -> Any:
        """An object that prints, draws itself in a notebook, and is accepted by `read`."""
        ...

    def text(self, state: Array, mover: int, dice: tuple[int, ...] | None) -> str:
        """`dice` are those left to play, or None once the game is over."""
        ...

    def picture(self, state: Array, mover: int, dice: tuple[int, ...]) -> Picture: ...
