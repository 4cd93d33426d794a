"""A session as the page sees it. There the user is always side 0."""

from tdagents.games.backgammon.match_equity import LONGEST_MATCH
from tdagents.games.backgammon.ratings import ERROR
from tdagents.games.search.expectimax import MAX_PLY
from tdenvs.backgammon import MatchState, Play, Position
from tdenvs.backgammon.formats.reading import LARGEST_FILE
from tdenvs.backgammon.rules import sides
from tdenvs.backgammon.steps import dice_to_play
from tdlab.board.coach import COACH_PLY
from tdlab.board.live_match import Choice, Entry, Json, LiveMatch
from tdlab.board.quiz import Quiz
from tdlab.board.session import Session
from tdlab.board.turn import OpenTurn, states_along
from tdlab.board.wording import KINDS, in_words, rules_in_words


def view(session: Session) -> Json:
    match, quiz = session.shown, session.quiz
    referee, state = match.referee, match.referee.state
    is_awaited = match.goes_on and not (quiz and quiz.answer)
    may_resign = is_awaited and not quiz and referee.phase != "answer"
    return {
        **_scene(match, referee.position, state),
        **_turn(match.turn, is_awaited),
        **_settings(session),
        "version": session.version,
        "mode": "quiz" if quiz else "practice" if session.practice else "match",
        "phase": referee.phase,
        "game": referee.game_number,
        "rules": rules_in_words(state),
        "length": state.length,
        "score": referee.score[:: -1 if match.user else 1],
        "has_record": session.match.has_record,
        "is_match_over": session.match.referee.phase == "match over",
        "choices": {c: in_words(c, state) for c in referee.choices if is_awaited},
        "resignations": [state.points_for(kind) for kind in (1, 2, 3) if may_resign],
        "result": _result(match),
        "reply": _reply(match),
        "blunder": _blunder(match),
        "hints": _hints(session),
        "quiz": quiz and _quiz(quiz),
        "log": [
            _entry(match, entry)
            for entry in match.log
            if entry.event.verb != "roll" or entry.event.better
        ],
    } | ({"position": match.set_up_id} if match.set_up_id and not match.events else {})


def _scene(match: LiveMatch, position: Position, state: MatchState) -> Json:
    """The checkers and the cube, and the ID that says the same."""
    owner = 1 - state.turn if state.offered > 1 else state.owner
    cube = {
        "value": state.cube << state.offered,
        "owner": None if owner is None else owner ^ match.user,
        "offered_to": state.decider ^ match.user if state.offered else None,
    }
    return {
        "position": state.xgid(position),
        "checkers": sides(position.state, state.turn ^ match.user),
        "cube": None if state.max_cube == 1 or state.crawford or state.length == 1 else cube,
    }


def _turn(turn: OpenTurn | None, is_awaited: bool) -> Json:
    if turn is None:
        return {"dice": [], "moves": {}, "can_undo": False, "can_confirm": False}
    moves: dict[int, list[int]] = {}
    for source, target in turn.options:
        moves.setdefault(source, []).append(target)
    dice, left = dice_to_play(turn.dice), turn.dice_left if turn.options else []
    return {
        "checkers": sides(turn.state),
        "dice": [
            {"value": die, "used": dice[k:].count(die) > left.count(die)}
            for k, die in enumerate(dice)
        ],
        "moves": moves,
        "can_undo": is_awaited and bool(turn.moves),
        "can_confirm": is_awaited and not moves,
    }


def _settings(session: Session) -> Json:
    rules = session.match.rules
    return {
        "opponents": list(session.opponents),
        "opponent": session.opponent,
        "plies": list(range(1, MAX_PLY + 1)) if session.can_search else [1],
        "ply": session.ply,
        "coach_ply": COACH_PLY,
        "largest_file": LARGEST_FILE,
        "longest_match": LONGEST_MATCH,
        "match_rules": {
            "length": rules.length,
            "jacoby": rules.jacoby,
            "beavers": rules.beavers,
            "cubeless": rules.max_cube == 1,
        },
    }


def _result(match: LiveMatch) -> Json | None:
    if (result := match.referee.result) is None:
        return None
    return result._asdict() | {"winner": result.winner ^ match.user}


def _reply(match: LiveMatch) -> Json | None:
    """The opponent's latest decision. A play has the board before it and after each step."""
    entries = [entry for entry in match.log if entry.event.verb != "roll"]
    if not entries or entries[-1].event.side == match.user:
        return None
    entry = entries[-1]
    reply = _entry(match, entry)
    if isinstance(play := entry.choice, Play):
        boards = [sides(state, 1) for state in states_along(play.position, play.steps)]
        reply |= {"steps": _steps(play), "checkers": boards}
    return reply


def _blunder(match: LiveMatch) -> Json | None:
    """The user's latest decision, if it was one."""
    own = [entry for entry in match.log if entry.event.side == match.user and entry.is_decision]
    if not own or not (entry := own[-1]).event.better:
        return None
    return {
        **_entry(match, entry),
        **_scene(match, entry.position, entry.state),
        "loss": entry.event.loss,
        "better": in_words(entry.better, entry.state),
        "steps": _steps(entry.better),
    }


def _hints(session: Session) -> list[Json]:
    return [
        {
            "choice": in_words(hint.choice, session.shown.referee.state),
            "equity": hint.equity,
            "loss": session.hints[0].equity - hint.equity,
            **hint.probabilities._asdict(),
        }
        for hint in session.hints
    ]


def _quiz(quiz: Quiz) -> Json:
    answer = None
    if quiz.answer:
        choice, loss = quiz.answer
        answer = {"choice": choice, "loss": loss, "is_right": loss < ERROR}
        answer["chosen"] = quiz.question.chosen
    return {
        "player": quiz.player,
        "number": quiz.number,
        "questions": len(quiz.questions),
        "game": quiz.question.game,
        "answered": len(quiz.first_losses),
        "right": quiz.right,
        "answer": answer,
    }


def _entry(match: LiveMatch, entry: Entry) -> Json:
    event = entry.event
    if event.verb == "resign":
        choice = f"resign {KINDS[int(event.detail) - 1]}"
    else:
        choice = in_words(entry.choice, entry.state)
    return {
        "side": event.side ^ match.user,
        "dice": entry.state.dice if event.verb == "play" else (),
        "choice": choice,
        "is_blunder": bool(event.better),
    }


def _steps(choice: Choice) -> list[tuple[int, int]]:
    return [(step.source, step.target) for step in choice.steps] if isinstance(choice, Play) else []
