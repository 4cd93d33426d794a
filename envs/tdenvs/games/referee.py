"""The referee of a game's environments: settings, resets, opponents, rewards and frames."""

from abc import ABC, abstractmethod
from copy import deepcopy
from functools import cached_property
from operator import index
from typing import Any, Self

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from tdenvs.arrays import Array, Floats, Ints
from tdenvs.compiled.direct import Direct
from tdenvs.errors import InputError, flag, one_of, unknown_action, whole_number
from tdenvs.games import boards
from tdenvs.games.boards import DRAWN, NO_ACTION, PLAYING, SET_UP, UNSET
from tdenvs.games.checks import tried
from tdenvs.games.display import Display
from tdenvs.games.drawing import Picture
from tdenvs.games.game import UNFINISHED, Game, find_game
from tdenvs.games.observations import dice_of, observation_size, observation_space
from tdenvs.games.opponents import as_player
from tdenvs.games.players import BenchmarkPlayer, RandomPlayer, turn_taker
from tdenvs.games.states import new_states, outcomes
from tdenvs.window import Window

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 2}
_BUILT_IN: dict[type, int] = {RandomPlayer: boards.RANDOM, BenchmarkPlayer: boards.BENCHMARK}
_NO_LIMIT = 2**62


def count_actions(game: Game) -> int:
    if not game.n_actions:
        raise InputError(f"{game.name} has no actions, which an environment needs")
    return game.n_actions


class EnvReferee(ABC):
    """All that an environment asks of what runs its game, with the checks and the frames."""

    name: str
    n_actions: int
    opponent: Any = None

    def __init__(
        self, game: Game, wins_only: bool, on_illegal: str, render_mode: str | None
    ) -> None:
        self.game, self.wins_only = game, flag("wins_only", wins_only)
        self.forfeits = one_of("on_illegal", on_illegal, ["forfeit", "raise"]) == "forfeit"
        self.render_mode = render_mode and one_of(
            "render_mode", render_mode, METADATA["render_modes"]
        )
        self._window = Window(game.name, METADATA["render_fps"])
        self._is_playing = False

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy plays the same opponent, which may be large, or hold pipes to other processes."""
        twin = memo[id(self)] = object.__new__(type(self))
        memo[id(self.opponent)] = self.opponent
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    @abstractmethod
    def observation_space(self) -> spaces.Box: ...

    @property
    @abstractmethod
    def status(self) -> int: ...

    @property
    @abstractmethod
    def mover(self) -> int:
        """The side that must act."""

    @property
    @abstractmethod
    def mask(self) -> Array:
        """Not a copy. It is all zeros once the game has ended."""

    @abstractmethod
    def reset(self, keys: Any, options: dict[str, Any] | None) -> None: ...

    @abstractmethod
    def step_one(self, action: Any) -> int:
        """Check an action and apply it. Says whether the game has ended."""

    @abstractmethod
    def step_seat(self, action: int, key: int = 0) -> tuple[Floats, Array, int, int]:
        """After a checked action, NO_ACTION or RESTART: observation, mask, status and points."""

    @abstractmethod
    def observation(self, side: int) -> Floats: ...

    @abstractmethod
    def reward(self, side: int) -> float: ...

    @abstractmethod
    def legal_actions(self, i: int = 0) -> Array:
        """A mask, even after a forfeit."""

    @abstractmethod
    def position(self) -> Any: ...

    @abstractmethod
    def dice(self) -> tuple[int, ...]: ...

    @abstractmethod
    def _has_started(self) -> bool: ...

    @abstractmethod
    def _text(self, i: int) -> str: ...

    @abstractmethod
    def _picture(self, i: int) -> Picture: ...

    def checked(self, action: Any) -> int:
        """The action as a number, if a single game can take it."""
        try:
            number = index(action)
        except TypeError:
            number = -1
        if not 0 <= number < self.n_actions:
            raise unknown_action(action, self.n_actions)
        if not self._is_playing:
            self.check_started("step()")
            raise ResetNeeded("the game is over: call reset() before step()")
        if not self.forfeits and not self.mask[number]:
            raise InputError(self.why_illegal(0, number))
        return number

    def why_illegal(self, i: int, action: int) -> str:
        legal = np.flatnonzero(self.legal_actions(i)).tolist()
        return f"action {action} is illegal here: the mask allows {legal}"

    def check_started(self, what: str) -> None:
        if not self._has_started():
            raise ResetNeeded(f"call reset() before {what}")

    @property
    def display(self) -> Display:
        if self.game.display is None:
            raise InputError(f"{self.game.name} has no display, to show or read positions with")
        return self.game.display

    def render(self, i: int = 0) -> str | Array | None:
        if self.render_mode is None:
            return None
        self.check_started("render()")
        if self.render_mode == "ansi":
            return f"{self._text(i)}\n"
        frame = self._picture(i).pixels()
        if self.render_mode == "rgb_array":
            return frame
        self._window.show(frame)
        return None

    def close(self) -> None:
        self._window.close()


class Referee(EnvReferee):
    """Runs n games at once. With an opponent, the caller has one seat at each; else both."""

    def __init__(
        self,
        game: Game | str,
        n: int = 1,
        *,
        opponent: Any = None,
        seat: int | None = None,
        wins_only: bool = False,
        on_illegal: str = "forfeit",
        max_turns: int | None = None,
        max_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        game = tried(find_game(game))
        super().__init__(game, wins_only, on_illegal, render_mode)
        self.name, self.n_actions = game.name, count_actions(game)
        self.opponent = None if opponent is None else as_player(game, opponent)
        self._rival = _BUILT_IN.get(type(self.opponent), boards.CALLER)
        if opponent is None:
            self._rival = boards.NOBODY
        self.boards = boards.new_boards(game, n)
        self.boards["wanted_seat"] = DRAWN if seat is None else whole_number("seat", seat, 0, 1)
        self.boards["max_turns"] = _limit("max_turns", max_turns, game.max_turns)
        self.boards["max_steps"] = _limit("max_episode_steps", max_steps, _NO_LIMIT)
        self._results = np.zeros_like(new_states(game.max_results))
        self._no_actions, self._one_action = np.full(n, NO_ACTION), np.zeros(1, np.int64)
        self._observations_shape = n, observation_size(game)

    def observation_space(self) -> spaces.Box:
        return observation_space(self.game)

    @property
    def status(self) -> int:
        return int(self.boards["status"].item())

    @property
    def mover(self) -> int:
        return int(self.boards["mover"].item())

    @property
    def mask(self) -> Array:
        mask: Array = self.boards["mask"][0]
        return mask

    def reset(self, keys: Any, options: dict[str, Any] | None, which: Any = slice(None)) -> None:
        """Start new games, each with the random numbers of its key. Unknown options are ignored."""
        state, mover, roll, seat = self.game.start, 0, DRAWN, self.boards["wanted_seat"][0]
        position, dice = (options.get(k) if options else None for k in ("position", "dice"))
        if position is not None:
            state, mover = self.display.read(position)
            if outcomes(self.game, state[None])[0] != UNFINISHED:
                raise InputError("the game is over in that position")
        if dice is not None:
            roll = self.game.roll_of(dice)
        if position is not None or dice is not None:
            seat = mover
        fresh = {"state": state, "mover": mover, "roll": roll, "seat": seat, "status": SET_UP}
        for name, value in fresh.items():
            self.boards[name][which] = value
        self.boards["stream"][which, 0] = keys
        self.step(self._no_actions)

    def step(self, actions: Ints) -> int:
        """Apply actions from the space, play the replies, and count the games that have ended."""
        waiting, ended = boards.advance(self.game, self.boards, actions, self._rival, self._results)
        if waiting:
            self._reply(waiting)
            return self.step(self._no_actions)
        self._is_playing = not ended
        return ended

    def step_one(self, action: Any) -> int:
        self._one_action[0] = self.checked(action)
        return self.step(self._one_action)

    def step_seat(self, action: int, key: int = 0) -> tuple[Floats, Array, int, int]:
        observation = np.zeros(self._observations_shape[1], np.float32)
        mask = np.empty(self.game.n_actions, np.int8)
        waits, status, points = self._advance_seat(action, key, observation, mask)
        if waits:
            self._reply(1)
            return self.step_seat(NO_ACTION)
        self._is_playing = status == PLAYING
        return observation, mask, status, points

    def observe(self, side: int = DRAWN) -> Floats:
        """Each game as this side sees it. By default, as the caller's seat does."""
        observations = np.zeros(self._observations_shape, np.float32)
        boards.observe_boards(self.game, self.boards, side, self._results, observations)
        return observations

    def rewards(self, side: Any) -> Floats:
        points = self.boards["points"] * np.where(self.boards["mover"] == side, 1, -1)
        return np.asarray(np.sign(points) if self.wins_only else points, float)

    def observation(self, side: int) -> Floats:
        seen: Floats = self.observe(side)[0]
        return seen

    def reward(self, side: int) -> float:
        return float(self.rewards(side).item())

    def legal_actions(self, i: int = 0) -> Array:
        board, mask = self.boards[i], np.zeros(self.n_actions, np.int8)
        boards.list_legal(self.game, board["state"], board["left"], mask)
        return mask

    def position(self, i: int = 0) -> Any:
        self.check_started("asking for the position")
        return self.display.position(self.boards["turn_began"][i], int(self.boards["mover"][i]))

    def dice(self, i: int = 0) -> tuple[int, ...]:
        return dice_of(self.boards["left"][i]) if self.game.has_dice else ()

    def _has_started(self) -> bool:
        return bool(self.boards["status"].all())

    def _colour(self, i: int) -> int:
        """The mover's. With dice either colour may start, so the caller keeps the first."""
        is_relative = self.game.has_dice and self.opponent is not None
        return int(self.boards["mover"][i] ^ self.boards["seat"][i] * is_relative)

    def _text(self, i: int) -> str:
        dice = None if self.boards["status"][i] == boards.FINISHED else self.dice(i)
        return self.display.text(self.boards["state"][i], self._colour(i), dice)

    def _picture(self, i: int) -> Picture:
        return self.display.picture(self.boards["state"][i], self._colour(i), self.dice(i))

    @cached_property
    def _advance_seat(self) -> Direct:
        fixed = self.game, self.boards, self._rival, self._results
        examples = 0, np.uint64(0), np.zeros(1, np.float32), np.zeros(1, np.int8)
        return Direct(boards.advance_seat, *fixed, examples=examples)

    def _reply(self, n: int) -> None:
        assert self.opponent is not None
        states, rolls, draws = new_states(n), np.empty(n, np.int64), np.empty(n)
        boards.list_waiting(self.boards, states, rolls, draws)
        try:
            plays = turn_taker(self.game, self.opponent)(states, rolls, draws)
            if not boards.accept_plays(self.game, self.boards, plays, self._results):
                raise InputError(f"{type(self.opponent).__name__} made an illegal play")
        except BaseException:
            # Otherwise the next step would play the opponent's side.
            self.boards["status"], self._is_playing = UNSET, False
            raise


class OneGame:
    """What an environment of a single game shows of it."""

    _referee: EnvReferee

    @property
    def position(self) -> Any:
        """Where the turn began, or the final position."""
        return self._referee.position()

    @property
    def dice(self) -> tuple[int, ...]:
        """The dice left to play."""
        return self._referee.dice()

    def render(self) -> Any:
        return self._referee.render()

    def close(self) -> None:
        self._referee.close()


def _limit(name: str, given: int | None, default: int) -> int:
    return default if given is None else whole_number(name, given, 1, _NO_LIMIT)
