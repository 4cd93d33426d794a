"""What the user can do at the board, and the computer's replies."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict, replace

import numpy as np

from tdagents.games.backgammon.ratings import BLUNDER
from tdagents.games.player import NetworkPlayer
from tdagents.games.search.expectimax import check_ply
from tdenvs.backgammon import MatchState, Play, Position
from tdenvs.backgammon.dice import DICE, roll_of
from tdenvs.backgammon.match_players import CubelessPlayer, MatchPlayer, as_match_player
from tdenvs.backgammon.rules import BAR
from tdenvs.errors import InputError, one_of, whole_number
from tdenvs.games.players import Player
from tdlab.board.coach import Coach, Hint
from tdlab.board.live_match import Choice, Event, Json, LiveMatch, written
from tdlab.board.quiz import Quiz
from tdlab.board.turn import OpenTurn
from tdlab.board.wording import KINDS, in_words


def match_rules(length: object, jacoby: object, beavers: object, cubeless: object) -> MatchState:
    """A length of 0 is a money session."""
    if cubeless and (jacoby or beavers):
        raise InputError("the Jacoby rule and beavers need a cube")
    rules = MatchState(whole_number("length", length), jacoby=bool(jacoby), beavers=bool(beavers))
    return replace(rules, max_cube=1) if cubeless else rules


class Session:
    """Owns the dice and the players. An action that raises InputError has changed nothing."""

    def __init__(
        self,
        opponents: Mapping[str, Player],
        opponent: str,
        ply: int,
        coach: NetworkPlayer,
        rules: MatchState,
        seed: int | None = None,
    ) -> None:
        self.opponents, self.coach = opponents, Coach(coach)
        self.set_opponent(opponent)
        self.set_ply(ply)
        self._seed, self._throws = secrets.randbits(64) if seed is None else seed, 0
        self.version = 1 + secrets.randbits(48)
        """Each request names the one that it saw. A page left from another match has another."""
        self.practice: LiveMatch | None = None
        """A game from a position, which is not scored. The match waits for it."""
        self.quiz: Quiz | None = None
        self.hints: list[Hint] = []
        self._begin(rules)

    @property
    def shown(self) -> LiveMatch:
        return self.practice or self.match

    @property
    def can_search(self) -> bool:
        return isinstance(self.opponents[self.opponent], NetworkPlayer)

    def set_opponent(self, name: object) -> None:
        self.opponent = one_of("opponent", name, self.opponents)

    def set_ply(self, ply: int) -> None:
        self.ply = check_ply(ply)

    def new_match(self, length: object, jacoby: object, beavers: object, cubeless: object) -> None:
        self._begin(match_rules(length, jacoby, beavers, cubeless))

    def next_game(self) -> None:
        """Each side throws one die, and the higher plays both."""
        if self.shown.goes_on or self.practice or self.match.referee.phase == "match over":
            raise InputError("there is no next game yet: finish this one, or start a new match")
        dice, side = self._throw(is_opening=True), int(self._generator(1).integers(2))
        self._go_on(Event(side, "open", dice, self._opponent_name if side else ""))

    def set_position(self, text: str) -> None:
        self._show(LiveMatch.set_up(text))

    def back_to_match(self) -> None:
        self._show(None)

    def start_quiz(self, quiz: Quiz) -> None:
        self._show(LiveMatch.set_up(quiz.question.xgid), quiz)

    def ask(self, number: object) -> None:
        """Set a question of the quiz, or set it again."""
        if self.quiz is None:
            raise InputError("there is no quiz: open a match file first")
        number = whole_number("number", number, 0, len(self.quiz.questions) - 1)
        self.start_quiz(replace(self.quiz, number=number, answer=None))

    def move(self, source: object, target: object) -> None:
        turn = self._open_turn()
        start = whole_number("source", source, 1, BAR)
        end = None if target is None else whole_number("target", target, 0, BAR)
        if end is None or (start, end) not in turn.options:
            raise InputError(turn.why_not(start, end))
        self.shown.turn = turn.after(turn.options[start, end])

    def undo(self) -> None:
        turn = self._open_turn()
        if not turn.moves:
            raise InputError("there is nothing to undo")
        self.shown.turn = replace(turn, moves=turn.moves[:-1])

    def confirm(self) -> None:
        turn = self._open_turn()
        if turn.options:
            raise InputError("the turn is not finished: play the rest of the roll")
        self._decide(turn.play())

    def use_cube(self, choice: object) -> None:
        """Roll or double; or take, pass or beaver."""
        self._check_awaited()
        if not (choices := self.shown.referee.choices):
            raise InputError("the dice are thrown: play them")
        self._decide(one_of("choice", choice, choices))

    def resign(self, kind: object) -> None:
        self._check_awaited()
        match, kind = self.shown, whole_number("kind", kind, 1, len(KINDS))
        if self.quiz or match.referee.phase == "answer":
            raise InputError("answer first: you cannot resign now")
        if not self.coach.accepts_resignation(match.referee, kind):
            raise InputError(f"your opponent refuses {KINDS[kind - 1]}, and plays on for more")
        self._go_on(Event(match.user, "resign", str(kind), self._opponent_name))

    def hint(self) -> None:
        self._check_awaited()
        if self.quiz:
            raise InputError("answer the question first")
        self.hints = self.coach.hints(self.shown.referee)

    def follow_hint(self, rank: object) -> None:
        """Make a hinted play in place of the moves so far. It is not yet confirmed."""
        turn = self.shown.turn
        if turn is None or not self.hints:
            raise InputError("ask for a hint on a play first")
        play = self.hints[whole_number("rank", rank, 0, len(self.hints) - 1)].choice
        assert isinstance(play, Play)
        self.shown.turn = replace(turn, moves=tuple((step,) for step in play.steps))

    def saved(self) -> Json:
        return {
            "opponent": self.opponent,
            "ply": self.ply,
            "dice": (self._seed, self._throws),
            "version": self.version,
            "match": self.match.saved(),
            "practice": self.practice and self.practice.saved(),
            "quiz": self.quiz and asdict(self.quiz),
            "has_hints": bool(self.hints),
        }

    def restore(self, saved: Json) -> None:
        """An opponent from a file that this server has not loaded gives way to the present one."""
        match, ply = LiveMatch.restored(saved["match"]), check_ply(saved["ply"])
        practice = saved["practice"] and LiveMatch.restored(saved["practice"])
        self._show(practice, saved["quiz"] and Quiz.restored(saved["quiz"]))
        self.match, self.version, (self._seed, self._throws) = (
            match,
            saved["version"],
            saved["dice"],
        )
        if saved["opponent"] in self.opponents:
            self.opponent, self.ply = saved["opponent"], ply
        if saved["has_hints"]:
            self.hints = self.coach.hints(self.shown.referee)

    def _begin(self, rules: MatchState) -> None:
        self.match = LiveMatch(rules)
        self._show(None)
        self.next_game()

    def _show(self, practice: LiveMatch | None, quiz: Quiz | None = None) -> None:
        self.practice, self.quiz, self.hints = practice, quiz, []

    def _check_awaited(self) -> None:
        if not self.shown.goes_on:
            raise InputError("the game is over")
        if self.quiz and self.quiz.answer:
            raise InputError("the question is answered: try it again, or go on to the next")

    def _open_turn(self) -> OpenTurn:
        self._check_awaited()
        if self.shown.turn is None:
            raise InputError("you have no dice to play yet")
        return self.shown.turn

    def _decide(self, choice: Choice) -> None:
        referee = self.shown.referee
        hints = self.hints or self.coach.hints(referee)
        loss = self.coach.loss(referee, hints, choice)
        if self.quiz:
            self.hints = hints
            self.quiz.mark(in_words(choice, referee.state), loss)
        elif loss >= BLUNDER:
            self._go_on(self._event(choice)._replace(loss=loss, better=written(hints[0].choice)))
        else:
            self._go_on(self._event(choice))

    def _go_on(self, event: Event) -> None:
        """Apply the event, and all that follows until the user has something to decide."""
        match, referee, self.hints = self.shown, self.shown.referee, []
        match.apply(event)
        while match.goes_on:
            if referee.choices == ("roll",):
                match.apply(self._event("roll"))
            elif referee.state.decider == match.user:
                break
            else:
                match.apply(self._event(self._reply())._replace(opponent=self._opponent_name))

    def _event(self, choice: Choice) -> Event:
        side = self.shown.referee.state.decider
        if isinstance(choice, Play):
            return Event(side, "play", written(choice))
        return Event(side, choice, self._throw() if choice == "roll" else "")

    def _reply(self) -> Choice:
        position, state = self.shown.referee.position, self.shown.referee.state
        boards, player = position.state[None], self._player
        if state.dice is None:
            return player.cube_choices(boards, [state])[0]
        (result,) = player.match_plays(boards, [state], self._generator(2).random(1))
        return position.play_to(result, roll_of(state.dice))

    @property
    def _player(self) -> MatchPlayer:
        player = self.opponents[self.opponent]
        if not isinstance(player, NetworkPlayer):
            return as_match_player(player)
        # The cube and the score cannot be judged without the chances of a gammon.
        wrap = CubelessPlayer if player.outputs == "win" else as_match_player
        return wrap(player.at_ply(self.ply))

    @property
    def _opponent_name(self) -> str:
        return f"{self.opponent}@{self.ply}" if self.can_search else self.opponent

    def _throw(self, is_opening: bool = False) -> str:
        self._throws += 1
        rolls = Position.game.opening_rolls if is_opening else Position.game.rolls
        return "{}{}".format(*DICE[self._generator(0).choice(rolls)])

    def _generator(self, purpose: int) -> np.random.Generator:
        """Each throw has its own, so neither a restart nor an opponent can alter the dice."""
        seeds = np.random.SeedSequence(self._seed, spawn_key=(self._throws, purpose))
        return np.random.default_rng(seeds)
