"""The window of `render_mode="human"`."""

from typing import Any

from gymnasium.error import DependencyNotInstalled

from tdenvs.arrays import Array


class Window:
    """Shows RGB frames at a steady rate. It opens at the first frame, and a copy starts closed."""

    def __init__(self, title: str, fps: float) -> None:
        self._title, self._fps = title, fps
        self._pygame: Any = None

    def show(self, frame: Array) -> None:
        if self._pygame is None:
            self._open()
        pygame = self._pygame
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        screen = pygame.display.get_surface()
        if screen is None or screen.get_size() != picture.get_size():
            screen = pygame.display.set_mode(picture.get_size())
            pygame.display.set_caption(self._title)
        screen.blit(picture, (0, 0))
        pygame.event.pump()
        pygame.display.flip()
        self._clock.tick(self._fps)

    def close(self) -> None:
        if self._pygame is not None:
            self._pygame.display.quit()
            self._pygame = None

    def _open(self) -> None:
        try:
            import pygame
        except ImportError as error:
            raise DependencyNotInstalled(
                'render_mode="human" needs pygame: pip install "tdlab[render]"'
            ) from error
        self._pygame, self._clock = pygame, pygame.time.Clock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Window, (self._title, self._fps)
