"""A game player that is a network with search, however it was trained."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tdagents.core.agent import Agent
from tdagents.core.file_format import Record
from tdagents.core.settings import Setting
from tdagents.games.acting import best_actions, cubeful_actions, shows_the_cube
from tdagents.games.backgammon.cube_decision import CubeDecision
from tdagents.games.backgammon.cubeful_rollouts import Start, roll_out_cubeful
from tdagents.games.backgammon.cubeful_search import EQUITY, CubefulSearch
from tdagents.games.backgammon.strategy import CubefulStrategy
from tdagents.games.plays import DEFAULT_FILTER, PlayFilter, check_filter
from tdagents.games.probabilities import Probabilities, equity
from tdagents.games.search.evaluator import NetworkEvaluator
from tdagents.games.search.expectimax import Search, check_ply
from tdagents.games.search.rollouts import RolloutResult, roll_out
from tdagents.games.searching_player import BackgammonPlayer, SearchingPlayer
from tdagents.networks.network import hidden_sizes, new_network
from tdenvs.arrays import Array, Floats, Ints
from tdenvs.backgammon.dice import DICE
from tdenvs.backgammon.match_state import MatchState, check_state
from tdenvs.backgammon.position import Play, Position
from tdenvs.errors import InputError, flag, one_of, real_number, whole_number
from tdenvs.games.game import Game
from tdenvs.games.moves import Board, Move
from tdenvs.games.opponents import ModelPlayer
from tdenvs.games.players import Player, overrides


class RankedPlay(NamedTuple):
    """A play and its worth, as `rank` lists it."""

    play: Any
    """A `Play` in backgammon, and otherwise a `Move`."""
    equity: float
    """The points that the mover expects in a cubeless game, or else its normalised equity."""
    probabilities: Probabilities
    ply: int
    """How deep this play was searched. Clearly weak plays stay shallow."""


class NetworkPlayer(Agent):
    """Scores the afterstate of each play with a network, and takes the best."""

    _learns_in_rounds = True
    game: Any = Setting()
    outputs: str | None
    computed_inputs: bool | None

    def __init__(self, game: Any, hidden: int | Iterable[int], activation: str, seed: int | None):
        super().__init__(seed)
        self.game, self.hidden, self.activation = game, hidden_sizes(hidden), activation
        self._key = 0
        self.cpu_seconds = 0.0
        """The processor time spent learning, over all threads."""
        self.notes: dict[str, Any] = {}
        """JSON values that are saved with the player, such as the command that trained it."""

    def _make_network(self, outputs: str, computed_inputs: bool) -> None:
        """For a compiled game."""
        self.outputs = one_of("outputs", outputs, ("points", "win"))
        self.computed_inputs = flag("computed_inputs", computed_inputs)
        if computed_inputs and not self.game.n_computed_inputs:
            raise InputError(f"{self.game.name} has no computed inputs")
        n_inputs = self.game.n_inputs + self.computed_inputs * self.game.n_computed_inputs
        n_outputs = 2 * self.game.max_points - 1 if outputs == "points" else 1
        self.network = new_network(n_inputs, self.hidden, n_outputs, self.rng, self.activation)
        if self.activation == "sigmoid":
            # Units that all start half on would make the first steps overshoot.
            for _, biases in self.network.layers()[:-1]:
                biases[:] = -0.5 * np.log(len(biases))
        self._key = int(self.rng.integers(2**63))

    @cached_property
    def evaluator(self) -> NetworkEvaluator:
        if not isinstance(self.game, Game):
            raise InputError(
                f"{self.game.name} has Python rules, so use choose, rank, value or at_ply"
            )
        return NetworkEvaluator(self.game, self.network)

    @cached_property
    def search(self) -> Search:
        return Search(self.game, self.evaluator)

    def cubeful_search(
        self, threads: int | None = 1, cancel: threading.Event | None = None
    ) -> CubefulSearch:
        """For arrays of backgammon states, each with its cube and score."""
        return CubefulSearch(self.evaluator, threads, cancel)

    def choose(
        self,
        position: Any,
        dice: Any = None,
        ply: int = 1,
        state: MatchState | None = None,
        **options: Any,
    ) -> Any:
        """The best play: a `Play` in backgammon, and otherwise a `Move`.

        A position is a backgammon `Position`, what another game's display reads, or 64 cells.
        `state` gives backgammon's cube and score, and the dice unless you do. With one, the
        options are `threads` and `cancel`.
        """
        board = self._read(position)
        if state is None and not options:
            roll = board.check_turn(dice)
            ply = ply if type(ply) is int and ply == 1 else check_ply(ply)
            result = self.search.unchecked.best_result(board.state, roll, ply)
        else:
            search, (state, roll) = self.cubeful_search(**options), _rolled(board, dice, state)
            if state.is_cubeless_money:
                return self.choose(position, state.dice, ply)
            (result,) = search.best(board.state[None], [state], check_ply(ply))
        if isinstance(board, Board):
            return board.moves(roll)[result.tobytes()]
        return board.play_to(result, roll)

    def rank(
        self,
        position: Any,
        dice: Any = None,
        ply: int = 1,
        keep: PlayFilter = DEFAULT_FILTER,
        state: MatchState | None = None,
        **options: Any,
    ) -> list[RankedPlay]:
        """Every legal play, best first."""
        board, keep = self._read(position), check_filter(keep)
        if state is None and not options:
            roll = board.check_turn(dice)
            plays, depths = self.search.unchecked.ranked(board.state, roll, check_ply(ply), keep)
            rows, equities = plays.probabilities, plays.equities
        else:
            search, (state, roll) = self.cubeful_search(**options), _rolled(board, dice, state)
            if state.is_cubeless_money:
                return self.rank(position, state.dice, ply, keep)
            plays, depths = search.ranked(board.state, state, check_ply(ply), keep)
            rows, equities = plays.probabilities[:, :EQUITY], plays.probabilities[:, EQUITY]
        if isinstance(board, Board):
            moves = board.moves(roll)
            named: list[Any] = [moves[result.tobytes()] for result in plays.results]
        else:
            named = [board.play_to(result, roll) for result in plays.results]
        probabilities = map(Probabilities.of, rows)
        return list(map(RankedPlay, named, equities.tolist(), probabilities, depths.tolist()))

    def value(
        self, position: Any, state: MatchState | None = None, ply: int = 1, **options: Any
    ) -> float:
        """The equity of the player on roll, before rolling. With a state it is cubeful."""
        board = self._read(position).state[None]
        if (state is None and not options) or check_state(state).is_cubeless_money:
            probabilities = self.search.unchecked.probabilities(board, check_ply(ply) - 1)
            return float(equity(probabilities[0]))
        state, ply = check_state(state), check_ply(ply)
        (decision,) = self.cubeful_search(**options).cube_decisions(board, [state], ply)
        return decision.no_double if state.why_no_double else decision.equity

    def cube(
        self,
        position: Position,
        state: MatchState | None = None,
        ply: int = 3,
        keep: PlayFilter = DEFAULT_FILTER,
        **options: Any,
    ) -> CubeDecision:
        """Whether the player on roll should double, and the other take. By default, for money."""
        search, board = self.cubeful_search(**options), self._read(position)
        state, ply = _before_a_double(position, state), check_ply(ply)
        return search.cube_decisions(board.state[None], [state], ply, check_filter(keep))[0]

    def rollout(
        self, subject: Any, games: int = 1296, state: MatchState | None = None, **options: Any
    ) -> RolloutResult:
        """Play out a position for the player on roll, or a play for the one who makes it.

        The options are `ply`, `reduce_variance`, `seed` and `threads`.
        """
        if isinstance(subject, Play | Move):
            return self.rollouts([subject], games, state, **options)[0]
        board = self._read(subject)
        if state is None or check_state(state).is_cubeless_money:
            return roll_out(self.search, board.state[None], games, **options)[0]
        start = Start(subject, state.unchecked(dice=None, offered=0))
        return roll_out_cubeful(self.cubeful_search(), state, [start], games, **options)[0]

    def rollouts(
        self,
        plays: Iterable[Play | Move],
        games: int = 1296,
        state: MatchState | None = None,
        **options: Any,
    ) -> list[RolloutResult]:
        """Roll out several plays on the same dice. `state` is the one in which they are made."""
        plays = list(plays) if isinstance(plays, Iterable) else [plays]
        if not all(isinstance(play, Play | Move) for play in plays):
            raise InputError("each must be a play, such as the .play of an entry from rank")
        results: list[Any] = [self._read(play.result) for play in plays]
        if not plays:
            return []
        if state is None or check_state(state).is_cubeless_money:
            states = np.array([result.state for result in results])
            return roll_out(self.search, states, games, after_a_play=True, **options)
        starts = [Start(result, state.turned().unchecked(offered=0)) for result in results]
        return roll_out_cubeful(self.cubeful_search(), state, starts, games, **options)

    def cube_rollouts(
        self, position: Position, state: MatchState | None = None, games: int = 1296, **options: Any
    ) -> list[RolloutResult]:
        """Roll out "no double" and "double, take", on the same dice."""
        search, _ = self.cubeful_search(), self._read(position)
        state = _before_a_double(position, state)
        starts = [Start(position, state, may_double=False), Start(position, state.taken())]
        return roll_out_cubeful(search, state, starts, games, **options)

    def play(self, states: Any, rolls: Any, draws: Any = None) -> Array:
        """The `Player` protocol, at 1-ply."""
        return SearchingPlayer(self.search, 1).play(states, rolls, draws)

    def at_ply(self, ply: int) -> Any:
        """This player for matches and environments, searching deeper."""
        if method := self.own_way_to_play():
            raise InputError(f"at_ply would pass over this player's own {method}: leave it out")
        return self._at_ply(check_ply(ply))

    def own_way_to_play(self) -> str | None:
        """The first of play, choose and predict that a user has overridden."""
        ours = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("tdagents."))
        return next((m for m in ("play", "choose", "predict") if overrides(self, ours, m)), None)

    def as_player(self) -> Player:
        """What plays for it in matches and environments: its override, or only its network."""
        match self.own_way_to_play():
            case "play":
                return self
            case "choose":
                return _ChoosingPlayer(self)
            case "predict":
                return ModelPlayer(self.game, self)
        player: Player = self._at_ply(1)
        return player

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """The next action of the best play, in any of the game's environments."""
        if shows_the_cube(self.game, observation):
            strategy = CubefulStrategy(self.cubeful_search(), 1)
            return cubeful_actions(strategy, observation, action_masks), None
        return best_actions(self.search.unchecked, 1, observation, action_masks), None

    def _at_ply(self, ply: int) -> Any:
        if self.game is Position.game:
            return BackgammonPlayer(self.search, ply, self.evaluator)
        return SearchingPlayer(self.search, ply)

    def _learn_in_rounds(self, learn: Callable[[int, int], None], turns: int, games: int) -> None:
        """For 100 ms at most, call `learn` with the turns and games that are left."""
        last_turn, last_game = self.num_timesteps + turns, self.num_episodes + games
        deadline = time.monotonic() + 0.1
        while self.num_timesteps < last_turn and self.num_episodes < last_game:
            learn(last_turn - self.num_timesteps, last_game - self.num_episodes)
            if time.monotonic() > deadline or self._should_pause():
                break

    def _read(self, position: Any) -> Position | Board:
        if isinstance(position, Position):
            if position.game is not self.game:
                raise InputError(f"this player plays {self.game.name}, not {position.game.name}")
            return position
        if self.game is Position.game:
            raise InputError(
                f"expected a Position, as from Position.parse(...), not {position!r:.60}"
            )
        return Board.read(self.search.game, position)

    def _arrays(self) -> dict[str, Array]:
        return self.network.arrays()

    def _saved_settings(self) -> dict[str, Any]:
        return {"env": self.game.name} | super()._saved_settings()

    def _state(self) -> dict[str, Any]:
        mine = {"key": self._key, "cpu_seconds": self.cpu_seconds, "notes": self.notes}
        return super()._state() | mine

    def _restore(self, record: Record) -> None:
        super()._restore(record)
        self._key = whole_number("key", record.state["key"], 0, 2**63 - 1)
        self.cpu_seconds = real_number("cpu_seconds", record.state["cpu_seconds"])
        self.notes = dict(record.state["notes"])
        if not all(np.isfinite(array).all() for array in self._arrays().values()):
            raise InputError("some of its weights are not numbers")


def _rolled(board: Position | Board, dice: Any, state: MatchState | None) -> tuple[MatchState, int]:
    """The state with its dice, and their roll."""
    if state is None:
        raise InputError("threads and cancel are for a cubeful search: give a state too")
    if check_state(state).offered:
        raise InputError("a double awaits its answer: ask about the cube, or use state.taken()")
    dice = state.dice if dice is None else dice
    roll = board.check_turn(dice)
    return state.unchecked(dice=DICE[roll]), roll


def _before_a_double(position: Position, state: MatchState | None) -> MatchState:
    position.check_goes_on()
    state = MatchState() if state is None else check_state(state)
    if not state.offered and (reason := state.why_no_double):
        raise InputError(f"no double is allowed: {reason}")
    return state.unchecked(dice=None, offered=0)


class _ChoosingPlayer:
    """Asks a subclass's own `choose`, a turn at a time."""

    def __init__(self, player: NetworkPlayer) -> None:
        self.game, self._player = player.game, player
        if self.game is not Position.game:
            raise InputError(f"in {self.game.name}, override play or predict, and not choose")

    def play(self, states: Array, rolls: Ints, draws: Floats) -> Array:
        turns = zip(map(Position.unchecked, states), rolls, strict=True)
        plays = [self._player.choose(position, DICE[roll]) for position, roll in turns]
        if not all(isinstance(play, Play) for play in plays):
            raise InputError("choose must return a Play, as from position.plays(dice)")
        return np.array([play.result.state for play in plays])
