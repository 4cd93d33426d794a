"""Many sine-amplitude episodes at once, for `gym.make_vec`."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from tdenvs.arrays import Array
from tdenvs.errors import InputError, one_of, whole_number
from tdenvs.sine.picture import draw_frame
from tdenvs.sine.wave import (
    MAX_SAMPLES,
    Wave,
    action_box,
    as_actions,
    bad_action,
    to_action,
    to_amplitude,
)


class SineAmplitudeVectorEnv(VectorEnv[Array, Array, Array]):
    """The episodes run in step. The step after their end starts new ones, and has no target."""

    metadata: dict[str, Any] = {  # noqa: RUF012
        "autoreset_mode": AutoresetMode.NEXT_STEP,
        "render_modes": ["rgb_array"],
        "render_fps": 15,
    }

    def __init__(self, num_envs: int = 1, render_mode: str | None = None, **options: Any) -> None:
        if render_mode is not None:
            self.render_mode = one_of("render_mode", render_mode, self.metadata["render_modes"])
        self.wave = Wave(**options)
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_SAMPLES // self.wave.steps)
        self.single_observation_space = self.wave.observation_box()
        self.single_action_space = action_box()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._estimates = np.zeros((self.wave.steps, self.num_envs))
        self._t: int | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if not np.all((options or {}).get("reset_mask", True)):
            raise InputError('to reset only some episodes, use vectorization_mode="sync"')
        super().reset(seed=seed)
        self._samples, self._amplitudes = self.wave.draw(self.np_random, self.num_envs)
        self._t = 0
        return self._samples[0, :, None].copy(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        t, n = self._t, self.num_envs
        if t is None:
            raise gym.error.ResetNeeded("no episode is in progress: call reset()")
        if t == self.wave.steps:
            return self.reset()[0], np.zeros(n), np.zeros(n, bool), np.zeros(n, bool), {}
        answers = as_actions(actions, n)
        if not np.isfinite(answers).all():
            raise bad_action(actions, n)
        self._estimates[t] = to_amplitude(answers.clip(-1, 1))
        self._t = t + 1
        rewards = -((self._estimates[t] - self._amplitudes[t]) ** 2)
        targets = to_action(self._amplitudes[t, :, None]).astype(np.float32)
        info = {"target": targets, "_target": np.ones(n, bool)}
        ended = np.full(n, self._t == self.wave.steps)
        return self._samples[t + 1, :, None].copy(), rewards, ended, np.zeros(n, bool), info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        episodes = zip(
            self._samples.T, self._amplitudes.T, self._estimates[: self._t].T, strict=True
        )
        return tuple(draw_frame(self.wave, *episode) for episode in episodes)
