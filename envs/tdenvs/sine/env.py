"""The Gymnasium environment `TDSineAmplitude-v0`."""

import inspect
import math
from typing import Any

import gymnasium as gym
import numpy as np
from numpy import ndarray

from tdenvs.arrays import Array
from tdenvs.errors import one_of
from tdenvs.sine.picture import draw_frame
from tdenvs.sine.wave import Wave, action_box, as_actions, bad_action, to_action, to_amplitude
from tdenvs.window import Window


class SineAmplitudeEnv(gym.Env[Array, Array]):
    """`TDSineAmplitude-v0`: tell the amplitude of a sine wave, which needs memory.

    See one sample, answer with the amplitude, and earn minus the squared error.

    `info["target"]` is the right action for the step just taken. The options are `Wave`'s.
    """

    metadata: dict[str, Any] = {"render_modes": ["rgb_array", "human"], "render_fps": 15}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        if render_mode is not None:
            self.render_mode = one_of("render_mode", render_mode, self.metadata["render_modes"])
        for name in options:
            one_of("option", name, inspect.signature(Wave).parameters)
        self.wave = Wave(**options)
        self.observation_space = self.wave.observation_box()
        self.action_space = action_box()
        self._window = Window("Sine amplitude", self.metadata["render_fps"])
        self._amplitudes: list[float] = []
        self._estimates: list[float] = []
        self._t = 0  # an agent tells by a changed attribute that someone else has stepped

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._samples, amplitudes = self.wave.draw(self.np_random, 1)
        # Each row is handed out once and never read again, so a step need not copy it.
        self._observations = self._samples.copy()
        self._targets = to_action(amplitudes).astype(np.float32)
        self._amplitudes, self._estimates, self._t = amplitudes[:-1, 0].tolist(), [], 0
        if self.render_mode == "human":
            self.render()
        return self._observations[0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        t, steps = self._t, len(self._amplitudes)
        if t == steps:
            raise gym.error.ResetNeeded("no episode is in progress: call reset()")
        is_plain = type(action) is ndarray and action.size == 1 and action.dtype.kind == "f"
        answer: float = (action if is_plain else as_actions(action, 1)).item()
        if not -1 <= answer <= 1:
            if not math.isfinite(answer):
                raise bad_action(action, 1)
            answer = math.copysign(1, answer)  # as in Gymnasium's own continuous tasks
        estimate = to_amplitude(answer)
        self._estimates.append(estimate)
        self._t = t + 1
        if self.render_mode == "human":
            self.render()
        reward = -((estimate - self._amplitudes[t]) ** 2)
        info = {"target": self._targets[t]}
        return self._observations[t + 1], reward, t + 1 == steps, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        if not self._amplitudes:
            raise gym.error.ResetNeeded("call reset() before render()")
        frame = draw_frame(self.wave, self._samples[:, 0], self._amplitudes, self._estimates)
        if self.render_mode == "rgb_array":
            return frame
        self._window.show(frame)
        return None

    def close(self) -> None:
        self._window.close()
