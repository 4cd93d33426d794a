"""tdlab hint"""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tdlab.commands import advice
from tdlab.commands.options import AsJson, Threads
from tdlab.terminal import show

if TYPE_CHECKING:
    from tdagents.games.player import RankedPlay


def hint(
    words: advice.PositionAndDice,
    player: advice.PlayerName = "best",
    ply: advice.Ply = None,
    top: Annotated[int, Option(min=1, help="How many plays to show.")] = 8,
    cubeless: advice.Cubeless = False,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Rank the plays of a backgammon roll. With no dice, give the cube decision."""
    from tdenvs.errors import InputError

    question = advice.read_question(words, cubeless)
    position, dice, state, _ = question
    if dice is None and state is None:
        raise InputError(
            f"the ID holds no dice, so add them: tdlab hint {position.id} 41. "
            "A cube decision needs an XGID or a Match ID, and no --cubeless"
        )
    adviser, depth = advice.find_adviser(player, ply, usual_ply=3 if state else 2)
    # Below 4-ply, starting the threads would take longer than the search.
    options: dict[str, Any] = {"state": state, "threads": threads or (1 if depth < 4 else None)}
    if dice:
        ranking = adviser.rank(position, dice, depth, **options if state else {})
        facts, lines = _plays(ranking, top)
    elif reason := question.why_no_double:
        equity = adviser.value(position, ply=depth, **options)
        facts = {"should_double": False, "why_no_double": reason, "no_double": equity}
        lines = [f"No double is allowed: {reason}. X's equity is {equity:+z.3f}."]
    else:
        assert state
        facts, lines = advice.cube_answer(adviser.cube(position, ply=depth, **options), state)
    about = question.facts() | {"player": player, "ply": depth}
    show(about | facts, [*question.heading(), "", *lines], as_json)


def _plays(ranking: "list[RankedPlay]", top: int) -> tuple[dict[str, Any], list[str]]:
    names = [advice.play_text(entry.play) for entry in ranking[:top]]
    width = max(map(len, [*names, "play"]))
    lines = [f"    {'play':<{width}}  ply  equity    loss  {advice.CHANCES_HEADING}"]
    for number, (name, entry) in enumerate(zip(names, ranking, strict=False), 1):
        loss = f"{ranking[0].equity - entry.equity:.3f}" if number > 1 else ""
        lines.append(
            f"{number:>2}. {name:<{width}}  {entry.ply:>3}  {entry.equity:+z.3f}  {loss:>6}  "
            + advice.probabilities_text(entry.probabilities)
        )
    if len(ranking) > top:
        lines.append(f"    and {len(ranking) - top} more; --top shows them")
    plays = [
        {
            "play": str(entry.play),
            "result": entry.play.result.id,
            "ply": entry.ply,
            "equity": entry.equity,
            "probabilities": entry.probabilities._asdict(),
        }
        for entry in ranking[:top]
    ]
    return {"legal_plays": len(ranking), "plays": plays}, lines
