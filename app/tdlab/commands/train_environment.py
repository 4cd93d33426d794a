"""The agent that `tdlab train` makes or resumes for a Gymnasium environment."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import gymnasium as gym

import tdagents
from tdagents.approximate.memory import TRACE_UNITS
from tdagents.core.agent import GymAgent
from tdagents.core.file_format import read_record
from tdagents.core.model import setting_names
from tdagents.training.control import ControlTask
from tdagents.training.registry import find_spec, make
from tdagents.training.video import Video
from tdenvs.errors import InputError, UnknownNameError, one_of
from tdenvs.games.game import game_names
from tdenvs.games.python import OPENSPIEL

AGENTS = (
    "ActorCritic",
    "QLambda",
    "SarsaLambda",
    "QLearning",
    "Sarsa",
    "ExpectedSarsa",
    "DoubleQLearning",
)


class EnvironmentSetup(ExitStack):
    """It closes the environments that it makes."""

    length = None

    def __init__(self, name: str, agent: str | None, given: dict[str, Any]) -> None:
        super().__init__()
        try:
            self._spec = find_spec(name, game_names())
        except UnknownNameError as error:
            if re.search(r":|-v\d+$", name):
                raise
            raise InputError(
                f"{error}: the games are {', '.join(game_names())}, "
                f"and for a game of OpenSpiel write {OPENSPIEL}{name}"
            ) from None
        self._agent = None if agent is None else one_of("agent", agent, AGENTS)
        self.settings = given | ({"memory": TRACE_UNITS} if "memory" in given else {})

    def fresh(self) -> ControlTask:
        kind = self._kind(self._agent or AGENTS[0])
        return self._task(kind(self._new_env(), **self.settings))

    def resumed(self, path: Path, changes: dict[str, Any]) -> ControlTask:
        name, saved = self._spec.id, read_record(path).kind
        if saved not in AGENTS:
            raise InputError(f"{path} holds a {saved}, so it cannot be resumed on {name}")
        if self._agent not in (None, saved):
            raise InputError(
                f"{path} was trained with --agent {saved}, not {self._agent}: "
                "leave that option out, or choose another --out"
            )
        agent = self._kind(saved).load(path, env=self._new_env(), **changes)
        if (learnt := agent.notes.get("env", name)) != name:
            raise InputError(f"{path} is a run on {learnt}, so it cannot be resumed on {name}")
        return self._task(agent)

    def options(self, agent: GymAgent) -> dict[str, Any]:
        """Those that a command needs to repeat the run, besides the settings that were given."""
        return {"agent": type(agent).__name__}

    def video(self, path: Path) -> Video:
        if "rgb_array" not in self._new_env().metadata.get("render_modes", ()):
            raise InputError(f"{self._spec.id} draws no pictures: leave out --video")
        return Video(self._new_env(render_mode="rgb_array"), path)

    def _kind(self, name: str) -> Any:
        kind = getattr(tdagents, name)
        for setting in self.settings.keys() - setting_names(kind):
            raise InputError(f"{name} has no --{setting.replace('_', '-')}: leave it out")
        return kind

    def _task(self, agent: GymAgent) -> ControlTask:
        return ControlTask(agent, self._spec.id, self._new_env())

    def _new_env(self, **settings: Any) -> gym.Env[Any, Any]:
        return self.enter_context(make(self._spec, **settings))
