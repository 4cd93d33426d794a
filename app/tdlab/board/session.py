"""A run of games between the user, who is side 0, and the computer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from tdagents.games.backgammon.cubeless_analysis import judge
from tdagents.games.player import NetworkPlayer, RankedPlay
from tdagents.games.review import BLUNDER
from tdagents.games.search.expectimax import check_ply
from tdenvs.backgammon import Match, Play, Position, RecordedGame, Turn, Turns
from tdenvs.backgammon.dice import DICE, Dice, roll_of
from tdenvs.backgammon.formats import ids
from tdenvs.errors import InputError, one_of, whole_number
from tdenvs.games.players import Player
from tdlab.board.turn import OpenTurn

USER, COMPUTER = 0, 1
_COACH_PLY = 2
_HINTS = 5


class Blunder(NamedTuple):
    better: Play
    loss: float


@dataclass
class LiveGame:
    is_practice: bool = False
    """It began from a pasted position, so it is neither scored nor saved."""
    turns: list[Turn] = field(default_factory=list)
    blunders: dict[int, Blunder] = field(default_factory=dict)
    """By their place among the turns."""

    @property
    def is_worth_saving(self) -> bool:
        return not self.is_practice and any(turn.side == USER for turn in self.turns)

    @property
    def result(self) -> tuple[int, int] | None:
        """The winner and the points, once the game is over."""
        outcome = self.turns[-1].play.result.outcome if self.turns else None
        return None if outcome is None else (self.turns[-1].side, -outcome)


class Session:
    """Owns the rules and the dice. An action that raises InputError has changed nothing."""

    def __init__(
        self,
        opponents: Mapping[str, Player],
        opponent: str,
        ply: int,
        coach: NetworkPlayer,
        seed: int | None = None,
    ) -> None:
        self.opponents, self.coach = opponents, coach
        self.set_opponent(opponent, ply)
        # The dice have a generator of their own, so that no choice of opponent can alter them.
        self._dice, self._draws = np.random.default_rng(seed).spawn(2)
        self.keep: Callable[[Match], object] = lambda games: None
        """Gets the games after every turn, so that it does not matter how the program ends."""
        self._earlier: list[RecordedGame] = []
        self._earlier_score = 0, 0
        self.game = LiveGame()
        self.turn: OpenTurn | None = None
        """None once the game is over."""
        self.hints: list[RankedPlay] = []
        self.new_game()

    @property
    def can_search(self) -> bool:
        return isinstance(self.opponents[self.opponent], NetworkPlayer)

    @property
    def game_number(self) -> int:
        return len(self._earlier) + 1

    @property
    def score(self) -> tuple[int, int]:
        score = list(self._earlier_score)
        if self.game.result and not self.game.is_practice:
            winner, points = self.game.result
            score[winner] += points
        return score[USER], score[COMPUTER]

    def record(self) -> Match:
        """Every game so far, finished or not, apart from practice."""
        if not self.game.is_worth_saving:
            return Match(self._earlier.copy(), tags={"Site": "tdlab"})
        players = "You", f"{self.opponent}@{self.ply}" if self.can_search else self.opponent
        turns, (winner, points) = Turns.of(self.game.turns), self.game.result or (None, 0)
        game = RecordedGame(
            self.game_number, players, self._earlier_score, turns, (), winner, points
        )
        return Match([*self._earlier, game], tags={"Site": "tdlab"})

    def set_opponent(self, name: object, ply: int) -> None:
        self.opponent, self.ply = one_of("opponent", name, self.opponents), check_ply(ply)

    def new_game(self) -> None:
        """Each side throws one die, and the higher plays both."""
        self._begin(LiveGame())
        dice = DICE[self._dice.choice(Position.game.opening_rolls)]
        if self._dice.integers(2) == USER:
            self.turn = OpenTurn(Position.start(), dice)
        else:
            self._reply(Position.start(), dice)

    def set_position(self, text: str) -> None:
        """Practise from a position, with the user on roll and its dice if it has any."""
        position = Position.parse(text)
        position.check_turn(DICE[0])
        self._begin(LiveGame(is_practice=True))
        self.turn = OpenTurn(position, ids.read_id(text).state.get("dice") or self._roll())

    def move(self, source: object, target: object) -> None:
        turn = self._open_turn()
        route = whole_number("source", source), whole_number("target", target)
        if route not in turn.options:
            raise InputError("{}/{} is not a legal move".format(*route))
        self.turn = turn.after(turn.options[route])

    def undo(self) -> None:
        turn = self._open_turn()
        if not turn.moves:
            raise InputError("there is nothing to undo")
        self.turn = replace(turn, moves=turn.moves[:-1])

    def hint(self) -> None:
        turn = self._open_turn()
        self.hints = self.coach.rank(turn.position, turn.dice, _COACH_PLY)[:_HINTS]

    def follow_hint(self, rank: object) -> None:
        """Make a hinted play in place of the moves so far. It can still be undone."""
        turn = self._open_turn()
        if not self.hints:
            raise InputError("ask for a hint first")
        play = self.hints[whole_number("rank", rank, 0, len(self.hints) - 1)].play
        self.turn = replace(turn, moves=tuple((step,) for step in play.steps))

    def confirm(self) -> None:
        turn = self._open_turn()
        if turn.options:
            raise InputError("the turn is not finished: play the rest of the roll")
        play = turn.play()
        if blunder := self._blunder(play):
            self.game.blunders[len(self.game.turns)] = blunder
        self.game.turns.append(Turn(USER, play))
        self.turn, self.hints = None, []
        if not play.result.is_over:
            self._reply(play.result, self._roll())
        if self.game.is_worth_saving:
            self.keep(self.record())

    def _begin(self, game: LiveGame) -> None:
        self._earlier, self._earlier_score = list(self.record().games), self.score
        self.game, self.turn, self.hints = game, None, []

    def _open_turn(self) -> OpenTurn:
        if self.turn is None:
            raise InputError("the game is over: start a new one")
        return self.turn

    def _roll(self) -> Dice:
        return DICE[int(self._dice.choice(Position.game.rolls))]

    def _reply(self, position: Position, dice: Dice) -> None:
        opponent, roll = self.opponents[self.opponent], roll_of(dice)
        if isinstance(opponent, NetworkPlayer):
            opponent = opponent.at_ply(self.ply)
        (result,) = opponent.play(position.state[None], np.array([roll]), self._draws.random(1))
        play = position.play_to(result, roll)
        self.game.turns.append(Turn(COMPUTER, play))
        if not play.result.is_over:
            self.turn = OpenTurn(play.result, self._roll())

    def _blunder(self, play: Play) -> Blunder | None:
        turn = Turns.of([Turn(USER, play)])
        _, (best,), (loss,) = judge(
            self.coach.search, turn.states, turn.rolls, turn.results, _COACH_PLY
        )
        better = play.position.play_to(best, turn.rolls[0])
        return Blunder(better, float(loss)) if loss >= BLUNDER else None
