"""The agent interface, and its learning loop."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, ClassVar, Self

import gymnasium as gym

from tdagents.core.file_format import Record
from tdagents.core.model import Model
from tdagents.core.schedules import Linear, build_schedule, describe_schedule
from tdagents.core.spaces import Spaces, build_space, describe_space
from tdagents.runtime import progress
from tdagents.runtime.interrupts import installed_shield
from tdenvs.errors import InputError, whole_number

UNLIMITED = 2**62
_STEPS_PER_CALLBACK = 1_000
_SCHEDULABLE = ("exploration", "learning_rate")


class Agent(Model):
    """Something that learns from experience and acts, with Stable-Baselines3's conventions."""

    _learns_in_rounds: ClassVar[bool] = False
    """Whether cutting a round short would change what is learnt. A callback then waits for it."""
    _pause_at = UNLIMITED, UNLIMITED
    """The step and the episode at which a callback or a schedule is next due."""

    def __init__(self, seed: int | None = None) -> None:
        super().__init__(seed)
        self.num_timesteps = 0
        self.num_episodes = 0

    def learn(
        self,
        total_timesteps: int | None = None,
        *,
        episodes: int | None = None,
        callback: Callable[[Self], bool | None] | None = None,
        every: int | None = None,
        progress_bar: bool = False,
    ) -> Self:
        """Learn for so many more steps or episodes, whichever ends first.

        A second call carries on. After Ctrl-C the agent can be saved or go on learning.

        The callback gets the agent whenever its count reaches a multiple of `every`, and at the
        end. It stops the run by returning False. `every` counts steps if they are given (by
        default 1,000), and otherwise episodes (by default 1).
        """
        if total_timesteps is None and episodes is None:
            raise InputError("say how long to learn: learn(total_timesteps) or learn(episodes=...)")
        if not (callback is None or callable(callback)):
            raise InputError(f"callback must be a function of the agent, not {callback!r:.60}")
        in_steps = total_timesteps is not None
        step_gap, episode_gap = self._intervals(callback is not None, every, in_steps)
        steps, episodes = _budget("total_timesteps", total_timesteps), _budget("episodes", episodes)
        steps_left, episodes_left, goes_on = steps, episodes, steps > 0 and episodes > 0
        with (
            progress.progress_bar(progress_bar) as show,
            installed_shield() as uninterrupted,
            self._learning(),
        ):
            while goes_on:
                with self._lock.held, uninterrupted:  # threads take turns, each with its budget
                    step, episode = self.num_timesteps, self.num_episodes
                    due_step = step + step_gap - step % step_gap
                    due_episode = episode + episode_gap - episode % episode_gap
                    self._learn_until(due_step, due_episode, steps_left, episodes_left)
                    steps_left -= self.num_timesteps - step
                    episodes_left -= self.num_episodes - episode
                    is_due = self.num_timesteps >= due_step or self.num_episodes >= due_episode
                goes_on = steps_left > 0 and episodes_left > 0
                if progress_bar:
                    share_left = min(steps_left / steps, episodes_left / episodes)
                    show(1 - share_left, f"{self.num_timesteps:,} steps")
                if callback is not None and (is_due or not goes_on):
                    verdict = callback(self)
                    if verdict is not None and not verdict:
                        break
        return self

    @abstractmethod
    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The action for one observation or a batch, and the agent's next recurrent state."""

    @abstractmethod
    def _learn_a_while(self, max_steps: int, max_episodes: int) -> None:
        """Learn for about 100 ms within these limits, and advance the two counters.

        What is learnt must not depend on where these calls divide the run.
        """

    def _learning(self) -> AbstractContextManager[object]:
        """Surrounds a call of `learn`, for work too slow to repeat after every callback."""
        return nullcontext()

    def _value_now(self, name: str) -> Any:
        """A setting's value at this step. It holds until `_learn_a_while` returns."""
        setting = getattr(self, name)
        return setting(self.num_timesteps) if isinstance(setting, Linear) else setting

    def _learn_until(self, step: int, episode: int, max_steps: int, max_episodes: int) -> None:
        """Learn for a while, and pause on reaching either count or a schedule's next stage."""
        for name in _SCHEDULABLE:
            if isinstance(setting := getattr(self, name, None), Linear):
                step = min(step, setting.next_change(self.num_timesteps) or UNLIMITED)
        self._pause_at = step, episode
        if not self._learns_in_rounds:
            max_steps = min(max_steps, step - self.num_timesteps)
            max_episodes = min(max_episodes, episode - self.num_episodes)
        self._learn_a_while(max_steps, max_episodes)

    def _should_pause(self) -> bool:
        """For an agent that learns in rounds to ask after each."""
        return self.num_timesteps >= self._pause_at[0] or self.num_episodes >= self._pause_at[1]

    def _intervals(self, has_callback: bool, every: int | None, in_steps: bool) -> tuple[int, int]:
        """The steps and the episodes from one callback to the next."""
        if not has_callback:
            if every is not None:
                raise InputError("every= says how often to call back: give callback= too")
            return UNLIMITED, UNLIMITED
        if every is None and self._learns_in_rounds:
            return 1, 1
        usual = _STEPS_PER_CALLBACK if in_steps else 1
        every = usual if every is None else whole_number("every", every, 1, UNLIMITED)
        return (every, UNLIMITED) if in_steps else (UNLIMITED, every)

    def _saved_settings(self) -> dict[str, Any]:
        return {name: describe_schedule(each) for name, each in super()._saved_settings().items()}

    @classmethod
    def _blank(cls, record: Record, **given: Any) -> Self:
        settings = {name: build_schedule(each) for name, each in record.settings.items()}
        return super()._blank(replace(record, settings=settings), **given)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"timesteps": self.num_timesteps, "episodes": self.num_episodes}

    def _restore(self, record: Record) -> None:
        super()._restore(record)
        self.num_timesteps = whole_number("timesteps", record.state["timesteps"])
        self.num_episodes = whole_number("episodes", record.state["episodes"])


class GymAgent(Agent):
    """An agent for a Gymnasium environment. Its file holds the spaces, not the environment."""

    def __init__(self, env: gym.Env[Any, Any] | Spaces, seed: int | None = None) -> None:
        super().__init__(seed)
        if not isinstance(env, gym.Env | Spaces):
            raise InputError(
                f"{type(self).__name__} needs one Gymnasium environment, as from gym.make(...), "
                f"not a {type(env).__name__}"
            )
        self._env = env if isinstance(env, gym.Env) else None
        self.observation_space = env.observation_space
        self.action_space = env.action_space
        self.notes: dict[str, Any] = {}
        """JSON values that are saved with the agent, such as the command that trained it."""

    @property
    def env(self) -> gym.Env[Any, Any]:
        """The environment that it learns in."""
        if self._env is None:
            raise InputError("to go on learning, load the agent with tdagents.load(path, env=env)")
        return self._env

    def _discrete_actions(self) -> gym.spaces.Discrete[Any]:
        if not isinstance(self.action_space, gym.spaces.Discrete):
            raise InputError(
                f"{type(self).__name__} needs Discrete actions, not {self.action_space}: "
                "for a Box, use ActorCritic or gymnasium.wrappers.DiscretizeAction"
            )
        return self.action_space

    def _state(self) -> dict[str, Any]:
        spaces = [describe_space(self.observation_space), describe_space(self.action_space)]
        return super()._state() | {"spaces": spaces, "run_notes": self.notes}

    def _restore(self, record: Record) -> None:
        super()._restore(record)
        self.notes = dict(record.state.get("run_notes", {}))

    @classmethod
    def _blank(cls, record: Record, **given: Any) -> Self:
        saved = Spaces(*map(build_space, record.state["spaces"]))
        env = given.pop("env", None) or saved
        if not isinstance(env, gym.Env | Spaces):
            raise InputError(f"env must be an environment, as from gym.make(...), not {env!r:.60}")
        offered = Spaces(env.observation_space, env.action_space)
        if offered != saved:
            raise InputError(f"it learnt on {saved}, but this environment has {offered}")
        return super()._blank(record, env=env, **given)


def _budget(name: str, amount: int | None) -> int:
    return UNLIMITED if amount is None else whole_number(name, amount, 0, UNLIMITED)
